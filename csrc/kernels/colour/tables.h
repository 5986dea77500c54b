// The colour operations that map each value on its own, as tables with Pillow's arithmetic unless they say otherwise.
#pragma once

#include <array>
#include <cstdint>

namespace pixfeed::colour {

using Table = std::array<uint8_t, 256>;
using Histogram = std::array<int64_t, 256>;

template <class Function> Table tabulate(Function function) {
  Table table;
  for (int value = 0; value < 256; ++value) {
    const int result = static_cast<int>(function(value));
    table[value] = static_cast<uint8_t>(result < 0 ? 0 : result > 255 ? 255 : result);
  }
  return table;
}

// To even, for less than 2**22. A sum of this size keeps no fraction.
inline float rounded(float value) { return value + 0x1.8p23f - 0x1.8p23f; }

// Pillow blends in float32. Every factor past 256 saturates alike, so it is capped to keep products small.
float blend_factor(double factor);

Table identity_table();
Table composed(const Table& first, const Table& second);

// Scales the distance from `base`: 0 for brightness, the mean grey for contrast.
Table blend_table(int base, double factor);
Table posterize_table(int bits);
Table autocontrast_table(int darkest, int lightest);

// Albumentations' mode "pil" differs from Pillow in counting each value's own bin.
enum class Equalization { pillow, albumentations_pil, opencv };
Table equalize_table(const Histogram& histogram, Equalization rule);

// The values that an image may hold. A result is clamped to them.
struct Levels {
  float least, most;
  bool whole;  // fractions are cut off
};

// A formula in float32, so that it serves bytes and floats alike.
struct Curve {
  enum class Kind {
    line,       // x * a + b
    stretch,    // (x - b) / a
    power,      // x ** a
    solarize,   // b - x from a upwards
    posterize,  // x rounded down to one of a steps from 0 to b
  };

  Kind kind;
  float a, b;
  Levels levels;
};

void apply_curve(const Curve& curve, float* values, int64_t count);
Table curve_table(const Curve& curve);

}  // namespace pixfeed::colour
