#include "kernels/remap/remap.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <optional>

#include "kernels/warp/matrix.h"

namespace pixfeed::remap {
namespace {

constexpr int kByteWeightOne = 1 << 15, kRowsAhead = 4;

std::array<float, 8> lanczos_weights(int step) {
  std::array<float, 8> weights;
  float sum = 0;
  for (size_t i = 0; i < 8; ++i) {
    const double angle = (step / 32.0 + 3 - double(i)) * warp::kPi;
    sum += weights[i] = step == 0 ? float(i == 3) : float(16 * std::sin(angle) * std::sin(angle / 4) / (angle * angle));
  }
  for (float& weight : weights) weight *= 1 / sum;
  return weights;
}

// For bytes, OpenCV rounds the weights to 15 bits, and mends their sum at one of four taps near the middle.
std::vector<float> lanczos_table(bool for_bytes) {
  std::array<float, 8> along[32];
  for (int step = 0; step < 32; ++step) along[step] = lanczos_weights(step);
  std::vector<float> table(32 * 32 * 64);
  for (size_t entry = 0; entry < 32 * 32; ++entry) {
    float* const weights = &table[entry * 64];
    for (size_t k = 0; k < 64; ++k) weights[k] = along[entry / 32][k / 8] * along[entry % 32][k % 8];
    if (!for_bytes) continue;
    for (size_t k = 0; k < 64; ++k)
      weights[k] = std::min(std::nearbyint(weights[k] * kByteWeightOne), kByteWeightOne - 1.f) / kByteWeightOne;
    const float excess = std::accumulate(weights, weights + 64, -1.f);
    size_t mended = 36;
    for (const size_t k : {37u, 44u, 45u})
      if (excess < 0 ? weights[k] > weights[mended] : weights[k] < weights[mended]) mended = k;
    weights[mended] -= excess;
  }
  return table;
}

const float* lanczos_weights_for(Dtype dtype) {
  static const std::vector<float> for_bytes = lanczos_table(true), for_floats = lanczos_table(false);
  return (dtype == Dtype::uint8 ? for_bytes : for_floats).data();
}

struct Bounds {
  double least = HUGE_VAL, most = -HUGE_VAL;

  void include(double value) { least = std::min(least, value), most = std::max(most, value); }
};

// Of the wanted outputs' positions, along x and y. Nothing where they are unknown, or not worth finding.
std::optional<std::array<Bounds, 2>> position_bounds(const Remap& remap) {
  const auto [top, left, height, width] = remap.wanted;
  std::array<Bounds, 2> bounds;
  if (remap.mapping.is_matrix()) {
    const Terms& m = remap.mapping.terms;
    const auto magnitude = [&](size_t row) {
      return std::abs(m[row]) * double(remap.output.width) + std::abs(m[row + 1]) * double(remap.output.height) + std::abs(m[row + 2]);
    };
    const double sign = std::copysign(1, m[6] * double(left) + m[7] * double(top) + m[8]);
    for (const int64_t x : {left, left + width - 1}) {
      for (const int64_t y : {top, top + height - 1}) {
        // Near the horizon, or where large terms cancel, float32 may stray by more than the pixel that is allowed for.
        const double divisor = sign * (m[6] * double(x) + m[7] * double(y) + m[8]);
        const Point point = mapped(m, {double(x), double(y)});
        if (!(magnitude(0) + magnitude(3) + magnitude(6) * (std::abs(point.x) + std::abs(point.y)) < 0x1p20 * divisor)) return {};
        bounds[0].include(point.x), bounds[1].include(point.y);
      }
    }
    return bounds;
  }
  if (2 * height * width > remap.source.height * remap.source.width) return {};
  const Locator locator = locator_of(remap.mapping, remap.arithmetic, true);
  RowPlaces row(width);
  for (int64_t y = top; y < top + height; ++y) {
    row.locate(locator, {int32_t(y), int32_t(left), 1, int(width), remap.output.width});
    for (size_t axis = 0; axis < 2; ++axis) {
      int32_t least = INT32_MAX, most = INT32_MIN;
      for (int64_t x = 0; x < width; ++x)
        least = std::min(least, row.places[axis].whole[x]), most = std::max(most, row.places[axis].whole[x]);
      bounds[axis].include(least), bounds[axis].include(most);
    }
  }
  return bounds;
}

// The first pixel that the taps read along an axis, and how many there are from it to the last.
std::pair<int64_t, int64_t> needed_span(Bounds bounds, int64_t length, const Remap& remap) {
  const int64_t reach = taps_of(remap.filter) / 2 + 2, low = int64_t(bounds.least) - reach, high = int64_t(bounds.most) + reach;
  if (high - low > 2 * length) return {0, length};
  int64_t first = length, last = 0;
  for (int64_t position = low; position <= high; ++position) {
    const int64_t copied = copied_position(position, length, remap.border);
    first = std::min(first, copied), last = std::max(last, copied);
  }
  return {first, last + 1 - first};
}

// For the channels from `channel` on that lie side by side.
Sampler sampler_of(const Remap& remap, const View& source, int channel) {
  const auto axis = [](int64_t length, int64_t first, int64_t count, ptrdiff_t step) {
    return SourceAxis{int32_t(length), int32_t(first), int32_t(first + count - 1), step};
  };
  Sampler sampler{};
  sampler.source = source.row(0, channel);
  sampler.x = axis(remap.source.width, remap.held.left, source.width, source.pixel_step);
  sampler.y = axis(remap.source.height, remap.held.top, source.height, source.row_step);
  const Terms& m = remap.mapping.terms;
  const auto ahead = [&](double step) { return int64_t(std::clamp(step, -8.0, 8.0) * (remap.upside_down ? -kRowsAhead : kRowsAhead)); };
  const bool is_matrix = remap.mapping.is_matrix();
  sampler.ahead = ahead(is_matrix ? m[1] : 0) * source.pixel_step + ahead(is_matrix ? m[4] : 1) * source.row_step;
  sampler.border = remap.border, sampler.filter = remap.filter;
  sampler.bytes = source.dtype == Dtype::uint8 ? int(source.pixel_step) : 0;
  const auto fill = [&](int c) { return float(remap.fill[size_t(channel + c) % remap.fill.size()]); };
  if (const float value = fill(0); !sampler.bytes) std::memcpy(&sampler.fill, &value, sizeof value);
  for (int c = 0; c < sampler.bytes; ++c) reinterpret_cast<uint8_t*>(&sampler.fill)[c] = uint8_t(fill(c));
  if (remap.filter == Filter::lanczos) sampler.lanczos = lanczos_weights_for(source.dtype);
  if (remap.arithmetic == Arithmetic::fixed_point) sampler.bias = 0.5f / kByteWeightOne;  // its sums are exact, and ties go up
  if (remap.outline == Outline::pillow) sampler.border = PadMode::edge, sampler.bias = -0.4999f;
  if (remap.outline == Outline::torchvision) sampler.fill = 0;
  // So they do in Intel's code for an upright picture with the edge border.
  if (remap.arithmetic == Arithmetic::doubles && remap.border == PadMode::edge && m[1] == 0 && m[3] == 0 && m[6] == 0 && m[7] == 0)
    sampler.bias = 0.5f / kByteWeightOne;
  if (remap.values == Dtype::uint16) sampler.most = 65535;
  if (remap.values == Dtype::int16) sampler.least = -32768, sampler.most = 32767;
  return sampler;
}

void blend_outline(const Remap& remap, const Places* places, int count, int channels, uint8_t* const* planes) {
  const int32_t lengths[] = {int32_t(remap.source.width), int32_t(remap.source.height)};
  const auto is_inside = [&](int axis, int64_t x) { return uint32_t(places[axis].whole[x]) < uint32_t(lengths[axis] - 1); };
  const auto share = [&](int axis, int64_t x) {
    const int32_t whole = places[axis].whole[x];
    const float fraction = places[axis].fraction[x];
    if (is_inside(axis, x) || (whole != -1 && whole != lengths[axis] - 1)) return float(is_inside(axis, x));
    return remap.outline == Outline::pillow ? float((fraction >= 0.5f) == (whole == -1)) : whole == -1 ? fraction : 1 - fraction;
  };
  for (int64_t x = 0; x < count; ++x) {
    if (is_inside(0, x) && is_inside(1, x)) continue;
    const float inside = share(0, x) * share(1, x);
    for (int c = 0; c < channels; ++c) {
      const float fill = float(remap.fill[size_t(c) % remap.fill.size()]);
      const auto blend = [&](auto& value, float half) {
        value = std::decay_t<decltype(value)>((float(value) - fill) * inside + fill + half);
      };
      float* const floats = reinterpret_cast<float*>(planes[c]);
      remap.values == Dtype::uint8 ? blend(planes[c][x], 0.5f) : blend(floats[x], 0);
      if (remap.values != Dtype::uint8 && remap.values != Dtype::float32) floats[x] = std::nearbyint(floats[x]);
    }
  }
}

}  // namespace

RowPlaces::RowPlaces(int64_t width) {
  const size_t room = size_t(width / kMostLanes + 1);
  wholes_.resize(2 * room), fractions_.resize(2 * room);
  for (size_t axis = 0; axis < 2; ++axis)
    places[axis] = {reinterpret_cast<int32_t*>(&wholes_[axis * room]), reinterpret_cast<float*>(&fractions_[axis * room])};
}

void RowPlaces::locate(const Locator& locator, const Run& run) {
  for (int axis = 0; axis < 2; ++axis) {
    if (has_row_ && locator.kind == Kind::affine && locator.terms[3 * axis + 1] == 0) continue;  // every row is the same
    active_kernels().locate(locator, axis, run, places[axis]);
    // So that the spare lanes are no nearer to an edge than the others.
    std::fill_n(places[axis].whole + run.count, -run.count & (kMostLanes - 1), places[axis].whole[run.count - 1]);
  }
  has_row_ = true;
}

Window needed_window(const Remap& remap) {
  const auto bounds = position_bounds(remap);
  if (!bounds) return {0, 0, remap.source.height, remap.source.width};
  const auto [left, width] = needed_span((*bounds)[0], remap.source.width, remap);
  const auto [top, height] = needed_span((*bounds)[1], remap.source.height, remap);
  return {top, left, height, width};
}

Warper::Warper(const Remap& remap, const View& source, int slack)
    : remap_(remap), channels_(source.channels), locator_(locator_of(remap.mapping, remap.arithmetic, remap.filter == Filter::nearest)),
      row_(remap.wanted.width) {
  const int64_t readable = (source.height - 1) * source.row_step + source.width * source.pixel_step + slack;
  kernels_ = readable >= 4 && readable < INT32_MAX ? &active_kernels() : &scalar::kKernels;  // lanes hold 32-bit offsets
  for (int c = 0; c < source.channels; c += takes_interleaved(source.channels, source.dtype) ? source.channels : 1)
    samplers_.emplace_back(sampler_of(remap, source, c)).readable = readable;
}

void Warper::start(const Window& window) {
  const int64_t x = remap_.wanted.left + (remap_.mirror ? remap_.wanted.width - 1 - window.left : window.left);
  run_ = {0, int32_t(x), remap_.mirror ? -1 : 1, int(window.width), remap_.output.width};
}

void Warper::read(int64_t y, uint8_t* const* planes) {
  run_.y = int32_t(remap_.wanted.top + (remap_.upside_down ? remap_.wanted.height - 1 - y : y));
  row_.locate(locator_, run_);
  for (size_t i = 0; i < samplers_.size(); ++i) kernels_->sample(samplers_[i], row_.places, run_.count, planes + i);
  if (remap_.outline != Outline::opencv) blend_outline(remap_, row_.places, run_.count, channels_, planes);
}

void Warper::write(const View& out) {
  start({0, 0, out.height, out.width});
  std::vector<uint8_t*> planes(size_t(out.channels));
  for (int64_t y = 0; y < out.height; ++y) {
    for (int c = 0; c < out.channels; ++c) planes[size_t(c)] = out.row(y, c);
    read(y, planes.data());
  }
}

}  // namespace pixfeed::remap
