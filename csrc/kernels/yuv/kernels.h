// The hot loop of the conversion from YUV 4:2:0 to RGB.
#pragma once

#include <cstdint>

#include "base/simd/isa.h"

namespace pixfeed::yuv {

// The arithmetic of FFmpeg on x86. Each sample, less its offset, is multiplied by 8 and by its factor, and shifted right
// by 16. A channel is the sum of those terms, clamped to a byte. Factors fit in 16 bits.
struct Matrix {
  int black;  // the offset of Y; that of U and V is 128
  int y, v_red, u_blue, u_green, v_green;
};

// Each U and V serves two pixels, starting with the first two.
struct Row {
  const uint8_t *y, *u, *v;
  int chroma_step;  // 1, or 2 where U and V are interleaved
};

struct Kernels {
  // Reads nothing past the samples of `count` pixels, at least one. It may write 64 bytes past the end of each plane.
  void (*to_rgb)(const Row& row, int64_t count, const Matrix& matrix, uint8_t* const* planes);
};

PIXFEED_DECLARE_KERNELS(Kernels)

}  // namespace pixfeed::yuv
