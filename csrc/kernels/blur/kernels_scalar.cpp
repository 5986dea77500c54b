#include <algorithm>
#include <cmath>

#include "kernels/blur/window_loops.h"

namespace pixfeed::blur::scalar {
namespace {

void blur_line(uint8_t* samples, ptrdiff_t step, int64_t size, const Box& box, uint8_t* copy) {
  const auto at = [&](int64_t index) -> uint32_t { return copy[std::clamp<int64_t>(index, 0, size - 1)]; };
  for (int pass = 0; pass < kPasses; ++pass) {
    for (int64_t i = 0; i < size; ++i) copy[i] = samples[i * step];
    uint32_t sum = 0;
    for (int64_t i = -box.radius - 1; i < box.radius; ++i) sum += at(i);
    for (int64_t i = 0; i < size; ++i) {
      const uint32_t before = at(i - box.radius - 1), after = at(i + box.radius + 1);
      sum += at(i + box.radius) - before;
      samples[i * step] = static_cast<uint8_t>((sum * box.whole + (before + after) * box.fraction + (1u << 23)) >> 24);
    }
  }
}

void box_blur(const Planes& image, int channel, const Box& box, void* lines) {
  uint8_t* const copy = static_cast<uint8_t*>(lines);
  for (int64_t y = 0; y < image.height; ++y) blur_line(row_of(image, channel, y), 1, image.width, box, copy);
  for (int64_t x = 0; x < image.width; ++x) blur_line(row_of(image, channel, 0) + x, image.row_step, image.height, box, copy);
}

void widen_to_floats(const uint8_t* in, int64_t count, float* out) { std::copy_n(in, count, out); }

template <class Sample> float filtered(const Taps& taps, Sample sample) {
  float sum = sample(0) * taps.weights[0];
  for (int64_t k = 1; k <= taps.radius; ++k) sum += (sample(-k) + sample(k)) * taps.weights[k];
  return sum;
}

void filter_row(const float* in, const Taps& taps, int64_t count, float* out) {
  for (int64_t x = 0; x < count; ++x) out[x] = filtered(taps, [&](int64_t k) { return in[x + k]; });
}

void filter_columns(const float* const* rows, const Taps& taps, int64_t count, uint8_t* out) {
  for (int64_t x = 0; x < count; ++x) out[x] = static_cast<uint8_t>(std::nearbyint(filtered(taps, [&](int64_t k) { return rows[k][x]; })));
}

// Huang's: the window's histogram slides along the row, and the median moves from where it was.
void median(const uint8_t* in, ptrdiff_t row_step, int side, int64_t count, uint8_t* out) {
  int counts[256] = {}, level = 0, below = 0;
  const auto add_column = [&](int64_t x, int change) {
    for (int y = 0; y < side; ++y) counts[in[y * row_step + x]] += change, below += in[y * row_step + x] < level ? change : 0;
  };
  for (int x = 0; x < side - 1; ++x) add_column(x, 1);
  for (int64_t x = 0; x < count; ++x) {
    add_column(x + side - 1, 1);
    while (below > side * side / 2) below -= counts[--level];
    while (below + counts[level] <= side * side / 2) below += counts[level++];
    out[x] = static_cast<uint8_t>(level);
    add_column(x, -1);
  }
}

}  // namespace

const Kernels kKernels = {box_blur, widen_to_floats, filter_row, filter_columns, {convolve_bytes, convolve_floats}, median, box_row};

}  // namespace pixfeed::blur::scalar
