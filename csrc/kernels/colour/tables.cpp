#include "kernels/colour/tables.h"

#include <algorithm>
#include <cmath>
#include <numeric>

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

void apply_curve(const Curve& curve, float* values, int64_t count) {
  const float a = curve.a, b = curve.b, least = curve.levels.least, most = curve.levels.most;
  const auto loop = [=](auto function) {
    for (int64_t x = 0; x < count; ++x) values[x] = std::min(std::max(function(values[x]), least), most);
  };
  switch (curve.kind) {
    case Curve::Kind::line: loop([=](float x) { return x * a + b; }); break;
    case Curve::Kind::stretch: loop([=](float x) { return (x - b) / a; }); break;
    case Curve::Kind::power: loop([=](float x) { return std::pow(x, a); }); break;
    case Curve::Kind::solarize: loop([=](float x) { return x >= a ? b - x : x; }); break;
    case Curve::Kind::posterize: loop([=](float x) { return float(int(std::min(std::max(0.f, x * (a / b)), a - 1))) * (b / a); }); break;
  }
  if (curve.levels.whole) loop([](float x) { return float(int(x)); });
}

Table curve_table(const Curve& curve) {
  float values[256];
  std::iota(values, values + 256, 0.f);
  apply_curve(curve, values, 256);
  return tabulate([&](int value) { return values[value]; });
}

}  // namespace pixfeed::colour
