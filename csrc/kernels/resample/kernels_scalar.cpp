#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/resample/kernels.h"

namespace pixfeed::resample::scalar {
namespace {

uint8_t clip8(int32_t value) { return static_cast<uint8_t>(std::clamp(value, 0, 255)); }

int32_t weight_of(const WeightPair* pairs, int64_t tap) {
  const WeightPair& pair = pairs[tap / 2];
  const int shift = tap % 2 ? 16 : 0;
  return static_cast<int16_t>(pair.low >> shift) + static_cast<int16_t>(pair.high >> shift) * (1 << kLowBits);
}

float sample_at(const uint8_t* p, int sample_size) {
  float value = *p;
  if (sample_size == 4) std::memcpy(&value, p, 4);
  return value;
}

void fixed_horizontal(const Span& span, const FixedTaps& taps) {
  for (int64_t x = span.begin; x < span.end; ++x) {
    const int64_t size = std::min(2 * taps.pairs, span.source_width - taps.first[x]);
    for (int c = 0; c < span.format.channels; ++c) {
      const uint8_t* in = span.in[0] + channel_offset(span.format, c) + taps.first[x] * span.format.pixel_step;
      int32_t sum = 1 << (taps.fixed.bits - 1);
      for (int64_t t = 0; t < size; ++t) sum += weight_of(taps.weights + x * taps.pairs, t) * in[t * span.format.pixel_step];
      span.out[0][c * span.out_plane_step + x] = clip8(sum >> taps.fixed.bits);
    }
  }
}

void fixed_vertical(const FixedColumn& column, ptrdiff_t offset, ptrdiff_t length, uint8_t* out) {
  const auto [rows, weights, pairs, fixed] = column;
  constexpr ptrdiff_t kRun = 256;
  for (ptrdiff_t start = 0; start < length; start += kRun) {
    const ptrdiff_t run = std::min(kRun, length - start);
    int32_t sums[kRun];
    std::fill_n(sums, run, 1 << (fixed.bits - 1));
    for (int64_t t = 0; t < 2 * pairs; ++t) {
      const int32_t weight = weight_of(weights, t);
      for (ptrdiff_t i = 0; i < run; ++i) sums[i] += weight * rows[t][offset + start + i];
    }
    for (ptrdiff_t i = 0; i < run; ++i) out[start + i] = clip8(sums[i] >> fixed.bits);
  }
}

template <class Sample> float blend(Sample sample, const float* weights, int64_t size, bool lerp) {
  if (lerp) return size == 1 ? sample(0) : sample(0) + (sample(1) - sample(0)) * weights[1];
  float sum = sample(0) * weights[0];
  for (int64_t t = 1; t < size; ++t) sum += sample(t) * weights[t];
  return sum;
}

void float_horizontal(const Span& span, const FloatTaps& taps) {
  const RowFormat& format = span.format;
  for (int c = 0; c < format.channels; ++c) {
    float* out = reinterpret_cast<float*>(span.out[0] + c * span.out_plane_step);
    for (int64_t x = span.begin; x < span.end; ++x) {
      const uint8_t* in = span.in[0] + channel_offset(format, c) + taps.first[x] * format.pixel_step;
      const auto sample = [&](int64_t t) { return sample_at(in + t * format.pixel_step, format.sample_size); };
      out[x] = blend(sample, taps.weights + x * taps.stride, taps.size[x], taps.lerp);
    }
  }
}

void float_vertical(const FloatColumn& column, ptrdiff_t offset, ptrdiff_t count, uint8_t* out) {
  for (ptrdiff_t i = 0; i < count; ++i) {
    const auto sample = [&](int64_t t) { return sample_at(column.rows[t] + offset + 4 * i, 4); };
    const auto whole = [&](int64_t t) { return static_cast<int32_t>(sample(t)); };
    float value;
    if (column.arithmetic == Arithmetic::opencv_linear) {
      const auto term = [&](int t) { return (static_cast<int32_t>(column.weights[t]) * (whole(t) >> 4)) >> 16; };
      value = static_cast<float>((term(0) + term(1) + 2) >> 2);
    } else if (column.arithmetic == Arithmetic::block_mean) {
      int32_t sum = 0;
      for (int64_t t = 0; t < column.size; ++t) sum += whole(t);
      value = static_cast<float>(sum) * column.block_scale;
    } else {
      value = blend(sample, column.weights, column.size, column.arithmetic == Arithmetic::lerp);
    }
    if (column.rounding == Rounding::none) {
      std::memcpy(out + 4 * i, &value, 4);
    } else {
      out[i] = clip8(static_cast<int32_t>(column.rounding == Rounding::half_up ? value + 0.5f : std::nearbyint(value)));
    }
  }
}

void normalize(const uint8_t* in, const Formula& formula, ptrdiff_t count, float* out) {
  const auto [coarse, fine, mean, deviation, factor] = formula;
  for (ptrdiff_t i = 0; i < count; ++i) out[i] = (in[i] * coarse + in[i] * fine - mean) / deviation * factor;
}

void normalize_patch(const PatchPlane& plane, const Formula& formula) {
  for (ptrdiff_t t = 0; t < plane.repeats; ++t)
    for (ptrdiff_t y = 0; y < plane.height; ++y)
      normalize(plane.in + y * plane.row_step, formula, plane.width, plane.out + t * plane.repeat_step + y * plane.width);
}

void interleave(const uint8_t* const* planes, int channels, ptrdiff_t count, uint8_t* out) {
  for (int c = 0; c < channels; ++c)
    for (ptrdiff_t i = 0; i < count; ++i) out[i * channels + c] = planes[c][i];
}

void line_up(const uint8_t* in, ptrdiff_t step, ptrdiff_t count, uint8_t* out) {
  for (ptrdiff_t x = 0; x < count; ++x) out[x] = in[x * step];
}

void mirror_pixels(const uint8_t* in, int channels, ptrdiff_t count, uint8_t* out) {
  for (ptrdiff_t x = 0; x < count; ++x)
    for (int c = 0; c < channels; ++c) out[x * channels + c] = in[(count - 1 - x) * channels + c];
}

void normalize_pixels(const uint8_t* in, const Formula* formulas, int channels, ptrdiff_t count, float* out) {
  for (ptrdiff_t i = 0; i < count * channels; i += channels)
    for (int c = 0; c < channels; ++c) normalize(in + i + c, formulas[c], 1, out + i + c);
}

}  // namespace

const Kernels kKernels = {
    1,          0,       fixed_horizontal, fixed_vertical,  float_horizontal, float_vertical, normalize, normalize_patch,
    interleave, line_up, mirror_pixels,    normalize_pixels};

}  // namespace pixfeed::resample::scalar
