// Rearranging and compositing a row of interleaved pixels, for every decoder.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/simd/isa.h"

namespace pixfeed::interleaved {

constexpr int kReadSlack = 512;

// Which byte of a stored pixel each byte of a written pixel is.
struct Arrangement {
  static constexpr uint8_t kOpaque = 0x80;  // stands for the value 255

  int from, to;  // the bytes in each, 1 to 8
  uint8_t picks[8];
};

struct Kernels {
  void (*to_pixels)(const Arrangement& arrangement, const uint8_t* stored, size_t count, uint8_t* pixels);

  // May read kReadSlack bytes past the pixels, and write 64 past each plane. It takes no kOpaque.
  void (*to_planes)(const Arrangement& arrangement, const uint8_t* stored, size_t count, uint8_t* const* planes);

  // Puts RGBA pixels over an RGB colour, in place, rounding as Pillow does. Their alpha is left as it was.
  void (*composite)(uint8_t* rgba, size_t count, const uint8_t* colour);
};

PIXFEED_DECLARE_KERNELS(Kernels)

}  // namespace pixfeed::interleaved
