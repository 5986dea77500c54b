// How a family of kernels finds its version for the active instruction set.
#pragma once

namespace pixfeed::simd {

enum class Isa { scalar, avx2, avx512, neon };

Isa active_isa();

}  // namespace pixfeed::simd

// Declares `scalar::kKernels` and its vector twins, all of type Table, and `active_kernels()` to pick one.
#define PIXFEED_DECLARE_KERNELS(Table) \
  namespace scalar {                   \
  extern const Table kKernels;         \
  }                                    \
  namespace avx2 {                     \
  extern const Table kKernels;         \
  }                                    \
  namespace avx512 {                   \
  extern const Table kKernels;         \
  }                                    \
  namespace neon {                     \
  extern const Table kKernels;         \
  }                                    \
  static inline const Table& active_kernels() { return PIXFEED_PICK_KERNELS(::pixfeed::simd::active_isa()); }

#if defined(PIXFEED_X86)
#define PIXFEED_PICK_KERNELS(isa) \
  (isa == ::pixfeed::simd::Isa::avx2 ? avx2::kKernels : isa == ::pixfeed::simd::Isa::avx512 ? avx512::kKernels : scalar::kKernels)
#elif defined(PIXFEED_ARM)
#define PIXFEED_PICK_KERNELS(isa) (isa == ::pixfeed::simd::Isa::neon ? neon::kKernels : scalar::kKernels)
#else
#define PIXFEED_PICK_KERNELS(isa) scalar::kKernels
#endif
