// Instructions and hints that compilers spell differently. These are static because vector code includes them too.
#pragma once

#include <cstddef>
#include <cstdint>

#if defined(_MSC_VER)
#include <intrin.h>
#define PIXFEED_FORCE_INLINE __forceinline
#define PIXFEED_RARELY(condition) (condition)
#else
#define PIXFEED_FORCE_INLINE inline __attribute__((always_inline))
#define PIXFEED_RARELY(condition) __builtin_expect((condition), 0)
#endif

namespace pixfeed {

// A hint to the cache. The address need not be valid.
static PIXFEED_FORCE_INLINE void prefetch(const void* base, ptrdiff_t offset = 0) {
  [[maybe_unused]] const auto address = reinterpret_cast<const char*>(reinterpret_cast<uintptr_t>(base) + static_cast<uintptr_t>(offset));
#if defined(__GNUC__)
  __builtin_prefetch(address);
#elif defined(_M_X64)
  _mm_prefetch(address, _MM_HINT_T0);
#endif
}

// The place of the lowest bit that is set, in a number that is not 0.
static inline int lowest_bit(uint64_t x) {
#if defined(_MSC_VER)
  unsigned long index;
  _BitScanForward64(&index, x);
  return int(index);
#else
  return __builtin_ctzll(x);
#endif
}

}  // namespace pixfeed
