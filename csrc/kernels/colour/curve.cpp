#include "kernels/colour/curve.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pixfeed::colour {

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
