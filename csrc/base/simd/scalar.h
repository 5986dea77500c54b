// One lane, for simd/lanes.h. It has only the functions that treat every lane alike; x86.h documents them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

#define PIXFEED_ISA scalar
#define PIXFEED_INLINE static inline

namespace pixfeed::simd {

using Ints = int32_t;
using Floats = float;
constexpr int kLanes = 1;

template <class To, class From> PIXFEED_INLINE To same_bits(const From* from) {
  To to;
  std::memcpy(&to, from, sizeof to);
  return to;
}

PIXFEED_INLINE Ints load_ints(const void* p) { return same_bits<Ints>(p); }
PIXFEED_INLINE Floats load_floats(const float* p) { return *p; }
PIXFEED_INLINE Ints load_widened(const uint8_t* p) { return *p; }
PIXFEED_INLINE Ints gather(const void* base, Ints offset) { return load_ints(static_cast<const uint8_t*>(base) + offset); }
template <class Lane> PIXFEED_INLINE void store(void* p, Lane a) { std::memcpy(p, &a, sizeof a); }
PIXFEED_INLINE void store_narrowed(uint8_t* p, Ints a) { *p = static_cast<uint8_t>(std::clamp(a, 0, 255)); }

template <class Lane> PIXFEED_INLINE Lane splat(Lane a) { return a; }
template <class Lane> PIXFEED_INLINE Lane add(Lane a, Lane b) { return a + b; }
template <class Lane> PIXFEED_INLINE Lane sub(Lane a, Lane b) { return a - b; }
template <class Lane> PIXFEED_INLINE Lane mul(Lane a, Lane b) { return a * b; }
template <class Lane> PIXFEED_INLINE Lane lesser(Lane a, Lane b) { return a < b ? a : b; }
template <class Lane> PIXFEED_INLINE Lane greater(Lane a, Lane b) { return a > b ? a : b; }
PIXFEED_INLINE Floats div(Floats a, Floats b) { return a / b; }
PIXFEED_INLINE Ints bit_and(Ints a, Ints b) { return a & b; }
PIXFEED_INLINE Ints shift_left(Ints a, int bits) { return static_cast<Ints>(static_cast<uint32_t>(a) << bits); }
PIXFEED_INLINE Ints shift_right(Ints a, int bits) { return a >> bits; }
PIXFEED_INLINE unsigned sign_bits(Ints a) { return a < 0; }
PIXFEED_INLINE Floats to_floats(Ints a) { return static_cast<float>(a); }
PIXFEED_INLINE Ints truncate(Floats a) { return std::abs(a) < 0x1p31f ? static_cast<Ints>(a) : 0; }
PIXFEED_INLINE Ints round_to_even(Floats a) { return truncate(std::rint(a)); }
PIXFEED_INLINE Floats as_floats(Ints a) { return same_bits<Floats>(&a); }
PIXFEED_INLINE Ints as_ints(Floats a) { return same_bits<Ints>(&a); }
PIXFEED_INLINE Floats select(Ints mask, Floats yes, Floats no) { return mask ? yes : no; }

}  // namespace pixfeed::simd
