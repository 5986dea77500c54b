// The filter curves. Their order of operations is part of the result: a weight one bit off can change a pixel.
#pragma once

#include <cmath>

#include "kernels/resample/method.h"

namespace pixfeed::resample {

inline double radius(Filter filter) {
  switch (filter) {
    case Filter::box: return 0.5;
    case Filter::linear:
    case Filter::hamming: return 1;
    case Filter::lanczos3: return 3;
    case Filter::lanczos4: return 4;
    default: return 2;
  }
}

constexpr double kPi = 3.14159265358979323846;

inline double sinc(double x) { return x == 0 ? 1 : std::sin(x * kPi) / (x * kPi); }

inline double keys_cubic(double x, double a) {
  if (x < 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * a : 0;
}

inline double response(Filter filter, double x) {
  const double d = std::fabs(x);
  switch (filter) {
    case Filter::box: return x > -0.5 && x <= 0.5 ? 1 : 0;
    case Filter::linear: return d < 1 ? 1 - d : 0;
    // Pillow's constants are single precision.
    case Filter::hamming: return d == 0 ? 1 : d < 1 ? sinc(d) * (double{0.54f} + double{0.46f} * std::cos(d * kPi)) : 0;
    case Filter::cubic: return keys_cubic(d, -0.5);
    case Filter::sharp_cubic: return keys_cubic(d, -0.75);
    case Filter::lanczos3: return x >= -3 && x < 3 ? sinc(x) * sinc(x / 3) : 0;
    case Filter::lanczos4: return d < 4 ? sinc(x) * sinc(x / 4) : 0;
    case Filter::mitchell:
      if (d < 1) return ((7.0 / 6 * d - 2) * d * d) + 8.0 / 9;
      return d < 2 ? ((-7.0 / 18 * d + 2) * d - 10.0 / 3) * d + 16.0 / 9 : 0;
  }
  return 0;
}

}  // namespace pixfeed::resample
