// The thin vector layer, for files named *_vector.cpp. Every back end defines the same names; x86.h documents them.
//
// A register is kBlocks blocks of 16 bytes. Zips, packs and shuffles work inside each block, as on x86, so a kernel
// that zips and later packs gets its order back at any width.
//
// Those files are compiled with flags that other CPUs cannot run. The linker keeps one copy of each inline function,
// so they must not use any that portable code also uses (std::vector, std::min and the like).
#pragma once

#include <cstring>

#include "base/bits.h"

#define PIXFEED_INLINE static PIXFEED_FORCE_INLINE

#if defined(PIXFEED_ISA_AVX2) || defined(PIXFEED_ISA_AVX512)
#include "base/simd/x86.h"
#elif defined(PIXFEED_ISA_NEON)
#include "base/simd/neon.h"
#else
#error "simd/vector.h is for files named *_vector.cpp"
#endif

namespace pixfeed::simd {

constexpr int kLanes = 4 * kBlocks;
constexpr int kBytes = 16 * kBlocks;

// Transposes 4x4 lanes inside each block.
PIXFEED_INLINE void transpose_blocks(Ints& a, Ints& b, Ints& c, Ints& d) {
  const Ints ab_low = zip_low32(a, b), ab_high = zip_high32(a, b);
  const Ints cd_low = zip_low32(c, d), cd_high = zip_high32(c, d);
  a = zip_low64(ab_low, cd_low);
  b = zip_high64(ab_low, cd_low);
  c = zip_low64(ab_high, cd_high);
  d = zip_high64(ab_high, cd_high);
}

}  // namespace pixfeed::simd
