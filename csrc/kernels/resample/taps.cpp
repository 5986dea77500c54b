// Each library's rule for one output pixel. Where a rule says float, the library computes in single precision, and
// on a large image that moves the sample enough to matter.
#include "kernels/resample/taps.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "kernels/resample/filters.h"

namespace pixfeed::resample {
namespace {

constexpr int64_t kMostWeights = int64_t{1} << 27;

int64_t floor_int(double x) { return static_cast<int64_t>(std::floor(x)); }
int64_t ceil_int(double x) { return static_cast<int64_t>(std::ceil(x)); }

// Lanczos' two sines take a tenth of the time of making a thumbnail, and the same distances recur: the curve is even,
// outputs repeat their phases, and photos share their sizes. So each thread remembers recent values.
double remembered_response(Filter filter, double x) {
  const double distance = std::fabs(x);
  if (filter != Filter::lanczos3 || !(distance < 3)) return response(filter, x);
  struct Entry {
    double distance = -1, value = 0;
  };
  constexpr int kBits = 14;
  thread_local std::vector<Entry> entries(1 << kBits);
  uint64_t bits;
  std::memcpy(&bits, &distance, sizeof bits);
  Entry& entry = entries[bits * 0x9E3779B97F4A7C15 >> (64 - kBits)];
  if (entry.distance != distance) entry = {distance, response(filter, distance)};
  return entry.value;
}

// Collects one output's taps, in ascending order. Taps outside the source add their weight to the edge pixel.
struct Row {
  int64_t length;
  double* weights;
  int64_t first = 0, size = 0;

  void add(int64_t j, double weight) {
    j = std::clamp<int64_t>(j, 0, length - 1);
    if (size == 0) first = j;
    if (size > 0 && j == first + size - 1) {
      weights[size - 1] += weight;
    } else {
      weights[size++] = weight;
    }
  }

  void normalise() {
    double sum = 0;
    for (int64_t t = 0; t < size; ++t) sum += weights[t];
    if (sum != 0)
      for (int64_t t = 0; t < size; ++t) weights[t] /= sum;
  }
};

class Sampler {
 public:
  Sampler(const Method& method, const Axis& axis, bool vertical)
      : method_(method), axis_(axis), vertical_(vertical), n_(axis.length), m_(static_cast<double>(axis.resized)), scale_(axis.extent / m_),
        shift_(axis.origin / scale_), single_scale_(static_cast<float>(axis.extent) / static_cast<float>(m_)),
        opencv_scale_(1 / (m_ / axis.extent)), pillow_scale_(static_cast<float>(axis.extent) / m_), pillow_position_(0.5 * pillow_scale_) {}

  int64_t most_taps() const {
    if (method_.arithmetic == Arithmetic::pick) return 1;
    const double reach = 2 * std::max(radius(method_.filter), 2.0) * std::max(scale_, 1.0) + 4;
    switch (method_.sampling) {
      case Sampling::pillow_window: return std::min(ceil_int(2 * radius(method_.filter) * std::max(pillow_scale_, 1.0)) + 1, n_);
      case Sampling::torch_window_single:
      case Sampling::tensorflow_window:
      case Sampling::opencv_area:
      case Sampling::opencv_area_blocks:
      case Sampling::tensorflow_area:
      // Single precision cannot place a sample exactly on a very long axis.
      case Sampling::stb: return std::min(ceil_int(reach) + (n_ >> 21), n_ + 1);
      default: return 8;
    }
  }

  // Outputs must be asked for in ascending order.
  void sample(int64_t i, Row& row) {
    const double centre = static_cast<double>(i) + 0.5 + shift_;
    const float index = static_cast<float>(i), single_centre = static_cast<float>(centre);
    switch (method_.sampling) {
      case Sampling::identity: return row.add(i, 1);
      case Sampling::pillow_nearest:
        // Pillow adds the step up, and its rounding errors decide the ties.
        for (; pillow_index_ < i; ++pillow_index_) pillow_position_ += pillow_scale_;
        return row.add(floor_int(pillow_position_), 1);
      case Sampling::pillow_nearest_16bit: return row.add(floor_int(centre * pillow_scale_), 1);
      case Sampling::pillow_window: return window(row, centre * pillow_scale_, pillow_scale_);
      case Sampling::torch_nearest: return row.add(floor_int(index * single_scale_), 1);
      case Sampling::torch_nearest_exact: return row.add(floor_int(single_centre * single_scale_), 1);
      case Sampling::torch_window_single: return window(row, single_centre * single_scale_, single_scale_);
      case Sampling::torch_point: return point(row, centre * scale_ - 0.5);
      case Sampling::torch_point_single: return point(row, static_cast<float>(centre * single_scale_ - 0.5));
      case Sampling::opencv_nearest: return row.add(floor_int(static_cast<double>(i) * opencv_scale_), 1);
      case Sampling::opencv_point:
        if (method_.filter == Filter::lanczos4) return opencv_lanczos(row, static_cast<float>(centre * opencv_scale_ - 0.5));
        return point(row, centre * opencv_scale_ - 0.5);
      case Sampling::opencv_linear: {
        const float x = static_cast<float>(centre * opencv_scale_ - 0.5);
        return opencv_pair(row, floor_int(x), x - std::floor(x));
      }
      case Sampling::opencv_linear_exact: {
        const double x = centre * opencv_scale_ - 0.5, far = std::nearbyint((x - std::floor(x)) * 256) / 256;
        row.add(floor_int(x), 1 - far);
        return row.add(floor_int(x) + 1, far);
      }
      case Sampling::opencv_area: return opencv_area(row, static_cast<double>(i) * opencv_scale_);
      case Sampling::opencv_area_blocks:
        for (int64_t block = std::llround(scale_), j = i * block; j < (i + 1) * block; ++j) row.add(j, 1);
        return;
      case Sampling::opencv_area_enlarging: {
        const int64_t j = floor_int(static_cast<double>(i) * opencv_scale_);
        const float t = static_cast<float>(double(i + 1) - double(j + 1) * (m_ / axis_.extent));
        return opencv_pair(row, j, t <= 0 ? 0 : t - std::floor(t));
      }
      case Sampling::tensorflow_linear: {
        const float x = single_centre * single_scale_ - 0.5f, fraction = x - std::floor(x);
        row.add(floor_int(x), 1 - fraction);
        return row.add(ceil_int(x), fraction);
      }
      case Sampling::tensorflow_cubic: return tensorflow_cubic(row, single_centre * single_scale_ - 0.5f);
      case Sampling::tensorflow_area: return overlap(row, index * single_scale_, (index + 1) * single_scale_);
      case Sampling::tensorflow_window:
      case Sampling::tensorflow_point: {
        const float step = 1 / (static_cast<float>(m_) / static_cast<float>(axis_.extent));
        return window(row, single_centre * step, method_.sampling == Sampling::tensorflow_window ? step : 1);
      }
      case Sampling::stb: return stb(row, centre);
      case Sampling::hasktorch_nearest: return row.add(i * std::llround(axis_.extent) / axis_.resized, 1);
    }
  }

 private:
  // The filter, widened when shrinking. Taps outside the source are dropped and the rest renormalised.
  void window(Row& row, double centre, double scale) const {
    const double width = std::max(scale, 1.0), reach = radius(method_.filter) * width, inverse = 1 / width;
    const int64_t begin = std::clamp<int64_t>(static_cast<int64_t>(centre - reach + 0.5), 0, n_ - 1);
    const int64_t end = std::clamp<int64_t>(static_cast<int64_t>(centre + reach + 0.5), begin + 1, n_);
    row.first = begin;
    const auto fill = [&, weights = row.weights](auto curve) {
      for (int64_t j = begin; j < end; ++j) weights[j - begin] = curve((static_cast<double>(j) - centre + 0.5) * inverse);
    };
    // The usual curves are named, so that each is inlined.
    if (method_.filter == Filter::linear) fill([](double x) { return response(Filter::linear, x); });
    else if (method_.filter == Filter::cubic) fill([](double x) { return response(Filter::cubic, x); });
    else fill([&](double x) { return remembered_response(method_.filter, x); });
    row.size = end - begin;
    row.normalise();
  }

  // The filter at its own width, centred on x.
  void point(Row& row, double x) const {
    const int64_t reach = ceil_int(radius(method_.filter)), below = floor_int(x);
    for (int64_t j = below - reach + 1; j <= below + reach; ++j) row.add(j, response(method_.filter, static_cast<double>(j) - x));
  }

  // For bytes, each weight is rounded to 11 bits.
  void opencv_lanczos(Row& row, float x) const {
    const int64_t first = floor_int(x) - 3;
    double weights[8], sum = 0;
    for (int t = 0; t < 8; ++t) sum += weights[t] = response(Filter::lanczos4, static_cast<double>(first + t) - x);
    for (int t = 0; t < 8; ++t)
      row.add(first + t, method_.rounding == Rounding::none ? weights[t] / sum : std::nearbyint(weights[t] / sum * 2048) / 2048);
  }

  void opencv_pair(Row& row, int64_t j, float t) const {
    if (method_.arithmetic != Arithmetic::opencv_linear) {
      row.add(j, 1 - t);
      return row.add(j + 1, t);
    }
    j = std::min(j, n_ - 1);
    if (!vertical_ && (j < 0 || j >= n_ - 1)) return row.add(j, 2048);
    // Vertically the two products are truncated apart even where both read the edge row, so they are not merged.
    row.first = j;
    row.weights[row.size++] = std::nearbyint((1 - t) * 2048);
    if (const double weight = std::nearbyint(t * 2048); weight != 0) row.weights[row.size++] = weight;
  }

  void opencv_area(Row& row, double begin) const {
    const double end = begin + opencv_scale_, cell = std::min(opencv_scale_, static_cast<double>(n_) - begin);
    const int64_t last = std::min(floor_int(end), n_ - 1), whole = std::min(ceil_int(begin), last);
    const double before = static_cast<double>(whole) - begin, after = end - static_cast<double>(last);
    if (before > 1e-3) row.add(whole - 1, before / cell);
    for (int64_t j = whole; j < last; ++j) row.add(j, 1 / cell);
    if (after > 1e-3) row.add(last, std::min({after, 1.0, cell}) / cell);
  }

  void tensorflow_cubic(Row& row, float x) const {
    const double fraction = std::nearbyint((x - std::floor(x)) * 1024) / 1024;
    for (int64_t t = -1; t <= 2; ++t)
      if (const int64_t j = floor_int(x) + t; j >= 0 && j < n_) row.add(j, response(Filter::cubic, static_cast<double>(t) - fraction));
    row.normalise();
  }

  void overlap(Row& row, double begin, double end) const {
    if (std::floor(begin) < begin && end < std::floor(begin) + 1) return row.add(floor_int(begin), 1);
    for (int64_t j = floor_int(begin); j < ceil_int(end); ++j)
      row.add(j, (std::min<double>(double(j + 1), end) - std::max<double>(double(j), begin)) / single_scale_);
  }

  void stb(Row& row, double centre) const {
    const Filter filter = scale_ < 1 ? Filter::cubic : Filter::mitchell;
    const double width = std::max(scale_, 1.0), x = centre * scale_ - 0.5;
    for (int64_t j = floor_int(x - 2 * width) + 1; j < ceil_int(x + 2 * width); ++j)
      row.add(j, response(filter, (static_cast<double>(j) - x) / width));
    row.normalise();
  }

  const Method& method_;
  const Axis& axis_;
  const bool vertical_;
  const int64_t n_;
  const double m_, scale_, shift_;
  const float single_scale_;
  const double opencv_scale_, pillow_scale_;
  double pillow_position_;
  int64_t pillow_index_ = 0;
};

}  // namespace

Taps make_taps(const Method& method, const Axis& axis, bool vertical) {
  Sampler sampler(method, axis, vertical);
  Taps taps;
  taps.stride = sampler.most_taps();
  if (taps.stride > kMostWeights / axis.count) throw std::length_error("the filter's weights would take over 1 GiB");
  taps.first.resize(axis.count);
  if (method.sampling == Sampling::identity) {  // at once, since a crop has little else to do
    std::iota(taps.first.begin(), taps.first.end(), static_cast<int32_t>(axis.first));
    taps.size.assign(axis.count, 1), taps.weights.assign(axis.count * taps.stride, 1);
    return taps;
  }
  taps.size.resize(axis.count);
  taps.weights.resize(axis.count * taps.stride);
  for (int64_t i = 0; i < axis.count; ++i) {
    Row row{axis.length, taps.weight(i)};
    sampler.sample(axis.first + i, row);
    if (row.size == 0) row.add(axis.length - 1, 1);  // a reduced decode can leave an output just past the source
    taps.first[i] = static_cast<int32_t>(row.first);
    taps.size[i] = static_cast<int32_t>(row.size);
  }
  return taps;
}

int fraction_bits(const Method& method, const Axis& axis, const Taps& taps) {
  int bits = 22;
  if (method.arithmetic == Arithmetic::fixed22) return bits;
  // torch scales by the largest weight of the whole axis, wanted or not. No weight reaches 2, so 1 settles it.
  Sampler sampler(method, axis, false);
  std::vector<double> weights(sampler.most_taps());
  double largest = 0;
  for (int64_t i = 0; i < taps.count(); ++i) largest = std::max(largest, *std::max_element(taps.weight(i), taps.weight(i) + taps.size[i]));
  for (int64_t i = 0; i < axis.resized && largest < 1; ++i) {
    if (i >= axis.first && i < axis.first + axis.count) continue;  // it is among the taps
    Row row{axis.length, weights.data()};
    sampler.sample(i, row);
    for (int64_t t = 0; t < row.size; ++t) largest = std::max(largest, weights[t]);
  }
  while (0.5 + std::ldexp(largest, bits) >= 32768) --bits;
  return bits;
}

void mirror(Taps& taps, int64_t length) {
  std::reverse(taps.first.begin(), taps.first.end());
  std::reverse(taps.size.begin(), taps.size.end());
  std::reverse(taps.weights.begin(), taps.weights.end());
  for (int64_t i = 0; i < taps.count(); ++i) {
    taps.first[i] = static_cast<int32_t>(length - taps.first[i] - taps.size[i]);
    std::rotate(taps.weight(i), taps.weight(i + 1) - taps.size[i], taps.weight(i + 1));
  }
}

}  // namespace pixfeed::resample
