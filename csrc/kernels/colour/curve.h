// What maps each value on its own by a formula in float32, so that it serves bytes and floats alike.
#pragma once

#include "kernels/colour/tables.h"

namespace pixfeed::colour {

// The values that an image may hold. A result is clamped to them.
struct Levels {
  float least, most;
  bool whole;  // fractions are cut off
};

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
