// Lanes with operators, for a kernel that is written once and compiled as both the scalar and the vector version.
// The rules of simd/vector.h apply.
#pragma once

#if defined(PIXFEED_ISA_AVX2) || defined(PIXFEED_ISA_AVX512) || defined(PIXFEED_ISA_NEON)
#include "base/simd/vector.h"
#else
#include "base/simd/scalar.h"
#endif

namespace pixfeed::simd {
namespace {  // each instruction set has its own types of these names

// A comparison gives an Int with all bits set in the lanes where it holds.
struct Int {
  Ints v;
  static Int of(Ints lanes) {
    Int result;
    result.v = lanes;
    return result;
  }
  Int() = default;
  Int(int x) : v(splat(x)) {}

  friend Int operator+(Int a, Int b) { return of(add(a.v, b.v)); }
  friend Int operator-(Int a, Int b) { return of(sub(a.v, b.v)); }
  friend Int operator*(Int a, Int b) { return of(mul(a.v, b.v)); }
  Int operator&(Int b) const { return of(bit_and(v, b.v)); }
  Int operator<<(int bits) const { return of(shift_left(v, bits)); }
  Int operator>>(int bits) const { return of(shift_right(v, bits)); }
  Int operator<(Int b) const { return (*this - b) >> 31; }
};

struct Float {
  Floats v;
  static Float of(Floats lanes) {
    Float result;
    result.v = lanes;
    return result;
  }
  Float() = default;
  Float(float x) : v(splat(x)) {}
  explicit Float(Int a) : v(to_floats(a.v)) {}

  friend Float operator+(Float a, Float b) { return of(add(a.v, b.v)); }
  friend Float operator-(Float a, Float b) { return of(sub(a.v, b.v)); }
  friend Float operator*(Float a, Float b) { return of(mul(a.v, b.v)); }
  Float operator/(Float b) const { return of(div(v, b.v)); }
  Int operator<(Float b) const { return Int::of(as_ints(sub(v, b.v))) >> 31; }
};

PIXFEED_INLINE Int min(Int a, Int b) { return Int::of(lesser(a.v, b.v)); }
PIXFEED_INLINE Int max(Int a, Int b) { return Int::of(greater(a.v, b.v)); }
PIXFEED_INLINE Float min(Float a, Float b) { return Float::of(lesser(a.v, b.v)); }
PIXFEED_INLINE Float max(Float a, Float b) { return Float::of(greater(a.v, b.v)); }
PIXFEED_INLINE Float where(Int mask, Float yes, Float no) { return Float::of(select(mask.v, yes.v, no.v)); }
PIXFEED_INLINE Int where(Int mask, Int yes, Int no) { return Int::of(as_ints(select(mask.v, as_floats(yes.v), as_floats(no.v)))); }
PIXFEED_INLINE bool any(Int mask) { return sign_bits(mask.v) != 0; }
PIXFEED_INLINE Int rounded(Float a) { return Int::of(round_to_even(a.v)); }
PIXFEED_INLINE Int truncated(Float a) { return Int::of(truncate(a.v)); }
PIXFEED_INLINE Int entry(const int32_t* table, Int index) { return Int::of(gather(table, (index << 2).v)); }

PIXFEED_INLINE Int read(const uint8_t* p) { return Int::of(load_widened(p)); }
PIXFEED_INLINE Int read(const int32_t* p) { return Int::of(load_ints(p)); }
PIXFEED_INLINE Float read(const float* p) { return Float::of(load_floats(p)); }
PIXFEED_INLINE void write(uint8_t* p, Int a) { store_narrowed(p, a.v); }  // clamps
PIXFEED_INLINE void write(int32_t* p, Int a) { store(p, a.v); }
PIXFEED_INLINE void write(float* p, Float a) { store(p, a.v); }

// sum + byte * weight, rounded once, as OpenCV's fused multiply-add gives it, though from plain operations.
PIXFEED_INLINE Float add_product_exactly(Float sum, Float byte, float weight) {
  const Float coarse = Float::of(as_floats(bit_and(as_ints(splat(weight)), splat(-256))));  // 16 bits: both products are exact
  const Float product = byte * coarse, total = sum + product, added = total - sum;
  const Float lost = (sum - (total - added)) + (product - added);  // Knuth's two-sum
  return total + (lost + byte * (weight - coarse));
}

}  // namespace
}  // namespace pixfeed::simd
