#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/remap/locate.h"

namespace pixfeed::remap::scalar {
namespace {

float value_at(const Sampler& job, int64_t y, int64_t x, int channel) {
  const auto offset = [&](const SourceAxis& axis, int64_t position) {
    return (std::clamp<int64_t>(copied_position(position, axis.length, job.border), axis.first, axis.last) - axis.first) * axis.step;
  };
  const bool filled = job.border == PadMode::constant && (x < 0 || x >= job.x.length || y < 0 || y >= job.y.length);
  const uint8_t* const pixel = filled ? reinterpret_cast<const uint8_t*>(&job.fill) : job.source + offset(job.y, y) + offset(job.x, x);
  if (job.bytes) return pixel[channel];
  float value;
  std::memcpy(&value, pixel, sizeof value);
  return value;
}

// The cubic with a = -0.75.
template <class Value> float cubic(float t, Value value) {
  const auto inner = [](float u) { return (1.25f * u - 2.25f) * u * u + 1; };
  const float z = t + 1, before = ((-0.75f * z + 3.75f) * z - 6) * z + 3, left = inner(t), right = inner(1 - t);
  return before * value(-1) + left * value(0) + right * value(1) + (1 - before - left - right) * value(2);
}

template <class Value> float linear(float t, Value value) { return value(0) + t * (value(1) - value(0)); }

template <class Value> float filtered(const Sampler& job, float u, float v, Value value) {
  if (job.filter == Filter::bilinear) return linear(v, [&](int j) { return linear(u, [&](int i) { return value(j, i); }); });
  if (job.filter == Filter::bicubic) return cubic(v, [&](int j) { return cubic(u, [&](int i) { return value(j, i); }); });
  const float* const weights = job.lanczos + (int(v * 32) * 32 + int(u * 32)) * 64;
  float sum = 0;
  for (int k = 0; k < 64; ++k) sum += weights[k] * value(k / 8 - 3, k % 8 - 3);
  return sum;
}

void sample(const Sampler& job, const Places* places, int count, uint8_t* const* planes) {
  for (int c = 0; c < std::max(job.bytes, 1); ++c) {
    for (int k = 0; k < count; ++k) {
      const auto value = [&](int j, int i) { return value_at(job, places[1].whole[k] + j, places[0].whole[k] + i, c); };
      float result = job.filter == Filter::nearest ? value(0, 0) : filtered(job, places[0].fraction[k], places[1].fraction[k], value);
      if (job.least != job.most) result = std::clamp(float(std::lrint(result)), job.least, job.most);
      if (job.bytes) planes[c][k] = uint8_t(std::clamp(std::lrint(result + job.bias), 0L, 255L));
      else std::memcpy(planes[0] + 4 * k, &result, sizeof result);
    }
  }
}

}  // namespace

const Kernels kKernels = {locate, sample};

}  // namespace pixfeed::remap::scalar
