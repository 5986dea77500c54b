#include "codecs/jpeg/kernels/kernels.h"

#include "base/simd/isa.h"

namespace pixfeed::jpeg {

const Kernels& active_kernels() {
  static constexpr Kernels kScalar{scalar::unstuff,
                                   scalar::run_lanes,
                                   scalar::scatter,
                                   scalar::add_dcs,
                                   scalar::decode_band,
                                   scalar::inverse_dct,
                                   scalar::double_by_repeating,
                                   scalar::double_across,
                                   scalar::double_across_and_down,
                                   scalar::to_rgb_planes,
                                   scalar::to_rgb_pixels};
#if defined(PIXFEED_X86)
  static constexpr Kernels kAvx512{avx512::unstuff,
                                   avx512::run_lanes,
                                   avx512::scatter,
                                   avx2::add_dcs,
                                   avx2::decode_band,
                                   avx512::inverse_dct,
                                   avx2::double_by_repeating,
                                   avx2::double_across,
                                   avx2::double_across_and_down,
                                   avx512::to_rgb_planes,
                                   avx2::to_rgb_pixels};
  if (simd::active_isa() == simd::Isa::avx512) return kAvx512;
  static constexpr Kernels kVector{avx2::unstuff,
                                   avx2::run_lanes,
                                   scalar::scatter,
                                   avx2::add_dcs,
                                   avx2::decode_band,
                                   avx2::inverse_dct,
                                   avx2::double_by_repeating,
                                   avx2::double_across,
                                   avx2::double_across_and_down,
                                   avx2::to_rgb_planes,
                                   avx2::to_rgb_pixels};
#elif defined(PIXFEED_ARM)
  // Huffman decoding stays in plain code: a NEON register holds the bits of only two streams, and cannot gather.
  static constexpr Kernels kVector{neon::unstuff,
                                   scalar::run_lanes,
                                   scalar::scatter,
                                   neon::add_dcs,
                                   scalar::decode_band,
                                   neon::inverse_dct,
                                   neon::double_by_repeating,
                                   neon::double_across,
                                   neon::double_across_and_down,
                                   neon::to_rgb_planes,
                                   neon::to_rgb_pixels};
#else
  static constexpr Kernels kVector = kScalar;
#endif
  return simd::active_isa() == simd::Isa::scalar ? kScalar : kVector;
}

}  // namespace pixfeed::jpeg
