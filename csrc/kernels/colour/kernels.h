// The hot loops. kernels_scalar.cpp states what each computes; kernels_vector.cpp gives the same bytes sooner.
#pragma once

#include "kernels/colour/planes.h"
#include "base/simd/isa.h"

namespace pixfeed::colour {

struct Extremes {
  int least, most;
};

struct Kernels {
  void (*apply_table)(const Planes&, int channel, const uint8_t* table, const Planes& out);
  void (*grayscale)(const Planes&, Luma);
  void (*saturate)(const Planes&, float factor);
  // Hues are in 255ths of a turn. `errors` is what to take from a hue that is a whole number.
  void (*shift_hue)(const Planes&, int shift, const uint8_t* errors);
  // `count` samples of a row, all eight neighbours of which can be read.
  void (*sharpen)(const uint8_t* in, ptrdiff_t row_step, int64_t count, float factor, uint8_t* out);
  // Of an RGB or a grey image.
  int64_t (*sum_grey)(const Planes&);
  Extremes (*extremes)(const Planes&, int channel);
};

PIXFEED_DECLARE_KERNELS(Kernels)

static inline int luma(int red, int green, int blue, Luma weights = kPillowLuma) {
  return (red * weights.red + green * weights.green + blue * weights.blue + 0x8000) >> 16;
}

// Image.blend, which truncates.
static inline uint8_t blended(int base, int value, float factor) {
  const int result = static_cast<int>(static_cast<float>(base) + factor * static_cast<float>(value - base));
  return static_cast<uint8_t>(result < 0 ? 0 : result > 255 ? 255 : result);
}

}  // namespace pixfeed::colour
