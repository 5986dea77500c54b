// The weights of one axis, for the wanted outputs only.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/resample/method.h"

namespace pixfeed::resample {

// Output i is the sum over t < size[i] of weight(i)[t] times source pixel first[i] + t.
// Only OpenCV's linear rule reaches outside the source, vertically; there the nearest row stands in.
struct Taps {
  std::vector<int32_t> first, size;
  std::vector<double> weights;
  int64_t stride = 0;

  int64_t count() const { return static_cast<int64_t>(first.size()); }
  double* weight(int64_t i) { return weights.data() + i * stride; }
  const double* weight(int64_t i) const { return weights.data() + i * stride; }
};

// Throws std::length_error where the weights alone would take more than 1 GiB.
Taps make_taps(const Method& method, const Axis& axis, bool vertical);

// The number of fraction bits that a fixed-point arithmetic gives this axis's weights.
int fraction_bits(const Method& method, const Axis& axis, const Taps& taps);

// The taps that give the same outputs, last to first, from a source stored back to front.
void mirror(Taps& taps, int64_t length);

}  // namespace pixfeed::resample
