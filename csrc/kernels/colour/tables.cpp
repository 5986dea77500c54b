#include "kernels/colour/tables.h"

#include <algorithm>

#include "kernels/colour/kernels.h"

namespace pixfeed::colour {

float blend_factor(double factor) { return static_cast<float>(std::clamp(factor, -1024.0, 1024.0)); }

Table identity_table() {
  return tabulate([](int value) { return value; });
}

Table composed(const Table& first, const Table& second) {
  return tabulate([&](int value) { return second[first[value]]; });
}

Table blend_table(int base, double factor) {
  const float single = blend_factor(factor);
  return tabulate([=](int value) { return blended(base, value, single); });
}

Table invert_table() {
  return tabulate([](int value) { return 255 - value; });
}

Table posterize_table(int bits) {
  return tabulate([=](int value) { return value & (0xff00 >> bits); });
}

Table solarize_table(double threshold) {
  return tabulate([=](int value) { return value < threshold ? value : 255 - value; });
}

Table solarize_add_table(int add, double threshold) {
  return tabulate([=](int value) { return value < threshold ? value + add : value; });
}

Table autocontrast_table(int darkest, int lightest) {
  if (lightest <= darkest) return identity_table();
  const double scale = 255.0 / (lightest - darkest), offset = -darkest * scale;
  return tabulate([=](int value) { return value * scale + offset; });
}

Table equalize_table(const Histogram& histogram) {
  int64_t total = 0, in_last_bin = 0;
  for (int64_t count : histogram) {
    total += count;
    if (count) in_last_bin = count;
  }
  const int64_t step = (total - in_last_bin) / 255;
  if (step == 0) return identity_table();
  int64_t below = step / 2;
  return tabulate([&](int value) {
    const int64_t level = below / step;
    below += histogram[value];
    return std::min<int64_t>(level, 255);
  });
}

}  // namespace pixfeed::colour
