#include "run/values.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/image/samples.h"

namespace pixfeed::run {
namespace {

using plan::Normalization;
using plan::of_channel;
using resample::Formula;
using Order = Normalization::Order;

// The mean and the deviation as float32 arithmetic uses them. "fused" and "reciprocal" fold the scale into both.
std::pair<float, float> statistics(const Normalization& rule, int channel) {
  const float factor = rule.order == Order::fused || rule.order == Order::reciprocal ? float(1 / rule.scale) : 1.f;
  return {float(of_channel(rule.mean, channel)) * factor, float(of_channel(rule.std, channel)) * factor};
}

void apply(const Normalization& rule, int channel, float* values, int64_t count) {
  const double scale = rule.scale;
  if (rule.order == Order::all_double) {
    const double mean = of_channel(rule.mean, channel), deviation = of_channel(rule.std, channel);
    for (int64_t x = 0; x < count; ++x) values[x] = float((values[x] * scale - mean) / deviation);
    return;
  }
  if (rule.order == Order::reciprocal) {
    const float mean = statistics(rule, channel).first, factor = 1 / statistics(rule, channel).second;
    for (int64_t x = 0; x < count; ++x) values[x] = (values[x] - mean) * factor;
    return;
  }
  const auto loop = [&, by = statistics(rule, channel)](auto scaled) {
    for (int64_t x = 0; x < count; ++x) values[x] = (scaled(values[x]) - by.first) / by.second;
  };
  if (rule.order == Order::divide) loop([divisor = float(1 / scale)](float value) { return value / divisor; });
  else if (rule.order == Order::multiply) loop([factor = float(scale)](float value) { return value * factor; });
  else if (rule.order == Order::double_scale) loop([=](float value) { return float(value * scale); });
  else loop([](float value) { return value; });
}

void apply(const plan::Rounded& range, int, float* values, int64_t count) {
  constexpr float kNoFraction = 0x1.8p23f;  // a sum of this size keeps no fraction, so adding it rounds to even
  const float least = range.least, most = range.most;
  for (int64_t x = 0; x < count; ++x) values[x] = std::min(std::max(values[x], least), most) + kNoFraction - kNoFraction;
}

// A guess, which the caller checks against every entry of the table.
Formula formula_for(const Normalization& rule, int channel) {
  const auto [mean, deviation] = statistics(rule, channel);
  if (rule.order == Order::reciprocal) return {1, 0, mean, 1, 1 / deviation};
  const double scale = rule.order == Order::multiply ? float(rule.scale) : rule.order == Order::fused ? 1 : rule.scale;
  // A byte times 16 bits is exact in float32, so the sum of the two products is rounded only once.
  int exponent;
  const double fraction = std::frexp(scale, &exponent);
  const double coarse = std::ldexp(std::floor(fraction * 0x1p16), exponent - 16);
  return {float(coarse), float(scale - coarse), mean, deviation};
}

bool gives(const Formula& formula, const float* table) {
  float values[256];
  for (int level = 0; level < 256; ++level)
    values[level] = (float(level) * formula.coarse + float(level) * formula.fine - formula.mean) / formula.deviation * formula.factor;
  return std::memcmp(values, table, sizeof values) == 0;
}

ValueTable make_table(const Maps& maps, int channels, Dtype dtype) {
  const Normalization unchanged{{0}, {1}, 1, Order::divide};
  const Normalization* rule = maps.empty() ? &unchanged : maps.size() == 1 ? std::get_if<Normalization>(&maps[0]) : nullptr;
  const size_t sample = size_t(size_of(dtype));
  ValueTable table{std::vector<uint8_t>(size_t(channels) * 256 * sample), {}};
  for (int c = 0; c < channels; ++c) {
    float values[256];
    std::iota(values, values + 256, 0.f);
    map_values(maps, 0, c, values, 256);
    store_samples(values, 256, dtype, &table.samples[size_t(c) * 256 * sample], ptrdiff_t(sample));
    if (rule && dtype == Dtype::float32 && gives(formula_for(*rule, c), values)) table.formulas.push_back(formula_for(*rule, c));
  }
  if (table.formulas.size() != size_t(channels)) table.formulas.clear();
  return table;
}

}  // namespace

void map_values(const Maps& maps, size_t first, int channel, float* values, int64_t count) {
  for (size_t i = first; i < maps.size(); ++i) std::visit([&](const auto& map) { apply(map, channel, values, count); }, maps[i]);
}

const ValueTable& value_table(const Maps& maps, int channels, Dtype dtype) {
  // Nearly every image of a pass wants the table that the one before it used.
  thread_local struct {
    Maps maps;
    int channels = 0;
    Dtype dtype = Dtype::uint8;
    ValueTable table;
  } last;
  if (last.channels != channels || last.dtype != dtype || !(last.maps == maps))
    last = {maps, channels, dtype, make_table(maps, channels, dtype)};
  return last.table;
}

}  // namespace pixfeed::run
