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

Table posterize_table(int bits) {
  return tabulate([=](int value) { return value & (0xff00 >> bits); });
}

Table autocontrast_table(int darkest, int lightest) {
  if (lightest <= darkest) return identity_table();
  const double scale = 255.0 / (lightest - darkest), offset = -darkest * scale;
  return tabulate([=](int value) { return value * scale + offset; });
}

Table equalize_table(const Histogram& histogram, Equalization rule) {
  int64_t total = 0, in_first_bin = 0, in_last_bin = 0, so_far = 0;
  for (int64_t count : histogram) {
    if (!total) in_first_bin = count;
    if (count) in_last_bin = count;
    total += count;
  }
  const int64_t step = (total - in_last_bin) / 255;
  if (rule == Equalization::opencv ? total == in_first_bin : step == 0) return identity_table();
  return tabulate([&](int value) -> int64_t {
    so_far += histogram[value];
    if (rule == Equalization::opencv)
      return so_far ? int64_t(rounded(float(so_far - in_first_bin) * (255.f / float(total - in_first_bin)))) : 0;
    return std::min<int64_t>((so_far - (rule == Equalization::pillow ? histogram[value] : 0) + step / 2) / step, 255);
  });
}

}  // namespace pixfeed::colour
