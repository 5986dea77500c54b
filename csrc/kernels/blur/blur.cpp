#include "kernels/blur/blur.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "base/image/pad_mode.h"
#include "kernels/blur/kernels.h"
#include "kernels/colour/tables.h"

namespace pixfeed::blur {
namespace {

struct alignas(kWidest) Register {
  float lanes[kWidest / sizeof(float)];
};

// The extended box of Gwosdek et al., "Theoretical foundations of Gaussian convolution by extended box filtering".
// Which steps are float32 and which float64 follows Pillow.
Box box_for(float sigma) {
  const float variance = sigma * sigma / kPasses;
  const float length = static_cast<float>(std::sqrt(12.0 * variance + 1.0));
  const float whole = static_cast<float>(std::floor((length - 1.0) / 2.0));
  const float part = (2 * whole + 1) * (whole * (whole + 1) - 3 * variance) / (6 * (variance - (whole + 1) * (whole + 1)));
  const float radius = whole + part;
  const uint32_t pixels = static_cast<uint32_t>(radius), weight = static_cast<uint32_t>(0x1p24f / (radius * 2 + 1));
  return {pixels, weight, ((1u << 24) - (2 * pixels + 1) * weight) / 2};
}

}  // namespace

std::vector<float> gaussian_weights(double sigma, int64_t kernel_size) {
  std::vector<double> heights = {1.0};
  double total = 1.0;
  for (int64_t distance = 1; distance <= kernel_size / 2; ++distance) {
    const double deviations = static_cast<double>(distance) / sigma, height = std::exp(-0.5 * deviations * deviations);
    if (height < 1e-7) break;
    heights.push_back(height);
    total += 2 * height;
  }
  std::vector<float> weights;
  for (double height : heights) weights.push_back(static_cast<float>(height / total));
  return weights;
}

void box_gaussian(const Planes& image, double sigma) {
  const Box box = box_for(static_cast<float>(sigma));
  const std::unique_ptr<Register[]> lines(new Register[2 * (std::max(image.height, image.width) + 16)]);
  for (int c = 0; c < image.channels; ++c) active_kernels().box_blur(image, c, box, lines.get());
}

void sampled_gaussian(const Planes& image, double sigma, int64_t kernel_height, int64_t kernel_width) {
  const Kernels& kernels = active_kernels();
  const std::vector<float> across = gaussian_weights(sigma, kernel_width), down = gaussian_weights(sigma, kernel_height);
  const Taps horizontal = {across.data(), static_cast<int64_t>(across.size()) - 1};
  const Taps vertical = {down.data(), static_cast<int64_t>(down.size()) - 1};

  // Rows that are filtered across wait in a ring, so a row is overwritten only after its last use as a source.
  const int64_t height = image.height, width = image.width, stride = (width + kWidest - 1) / kWidest * kWidest;
  const int64_t ring_size = std::min(2 * vertical.radius + 1, height);
  const std::unique_ptr<Register[]> ring(new Register[ring_size * stride * sizeof(float) / kWidest]);
  std::vector<float> padded_row(stride + 2 * horizontal.radius);
  float* const line = padded_row.data() + horizontal.radius;
  std::vector<float*> all_rows(height + 2 * vertical.radius);
  float** const rows = all_rows.data() + vertical.radius;
  for (int64_t y = -vertical.radius; y < height + vertical.radius; ++y)
    rows[y] = reinterpret_cast<float*>(ring.get()) + copied_position(y, height, PadMode::reflect) % ring_size * stride;
  std::vector<int64_t> mirrored;
  for (int64_t k = 1; k <= horizontal.radius; ++k) mirrored.push_back(copied_position(k, width, PadMode::reflect));

  for (int c = 0; c < image.channels; ++c)
    for (int64_t y = 0, next = 0; y < height; ++y) {
      for (; next < height && next <= y + vertical.radius; ++next) {
        const uint8_t* in = row_of(image, c, next);
        kernels.to_floats(in, width, line);
        for (int64_t k = 0; k < horizontal.radius; ++k) {
          line[-1 - k] = in[mirrored[k]];
          line[width + k] = in[width - 1 - mirrored[k]];
        }
        kernels.filter_row(line, horizontal, width, rows[next]);
      }
      kernels.filter_columns(rows + y, vertical, width, row_of(image, c, y));
    }
}

void convolve(const Planes& padded, bool floats, const std::vector<float>& weights, const Planes& out) {
  const int64_t width = padded.width - out.width + 1;
  std::vector<float> used;
  std::vector<ptrdiff_t> offsets;
  // Two ways of summing differ by at most the rounding of each product, and twice that of each partial sum.
  float positive = 0, negative = 0, rounded = 0;
  for (int64_t i = 0; i < int64_t(weights.size()); ++i) {
    if (weights[i] == 0) continue;
    used.push_back(weights[i]);
    (weights[i] > 0 ? positive : negative) += std::abs(weights[i]);
    rounded += std::abs(weights[i]) + 2 * std::max(positive, negative);
    offsets.push_back(i / width * padded.row_step + i % width * (floats ? 4 : 1));
  }
  const bool is_exact =
      positive + negative < 256 && std::all_of(used.begin(), used.end(), [](float each) { return each * 256 == std::floor(each * 256); });
  const Kernel kernel = {used.data(), offsets.data(), int64_t(used.size()), is_exact ? 0 : (rounded + 1) * 256 * 0x1p-24f};
  for (int c = 0; c < out.channels; ++c)
    for (int64_t y = 0; y < out.height; ++y) active_kernels().convolve[floats](row_of(padded, c, y), kernel, out.width, row_of(out, c, y));
}

void box(const Planes& padded, const Planes& out) {
  const int64_t side = padded.width - out.width + 1;
  const std::vector<uint8_t> nothing(padded.width + kWidest);
  for (int c = 0; c < out.channels; ++c) {
    std::vector<int32_t> sums(nothing.size());
    for (int64_t y = 0; y < padded.height; ++y)
      active_kernels().box_row(row_of(padded, c, y), y < side ? nothing.data() : row_of(padded, c, y - side), side, out.width, sums.data(),
                               y < side - 1 ? nullptr : row_of(out, c, y - side + 1));
  }
}

void median(const Planes& padded, const Planes& out) {
  const int side = int(padded.width - out.width + 1);
  for (int c = 0; c < out.channels; ++c)
    for (int64_t y = 0; y < out.height; ++y)
      active_kernels().median(row_of(padded, c, y), padded.row_step, side, out.width, row_of(out, c, y));
}

void unsharp(const Planes& padded, const std::vector<float>& weights, double amount, const Planes& out) {
  // OpenCV's 8 bits for each weight. A weight's rounding error goes to the next, and the middle one makes the sum whole.
  const int64_t side = int64_t(weights.size()), radius = side / 2;
  std::vector<uint16_t> taps(side, 256), columns(padded.width);
  double error = 0;
  for (int64_t k = 0; k < radius; ++k) {
    error += weights[k] * 256.0;
    error -= taps[k] = taps[side - 1 - k] = uint16_t(std::nearbyint(error));
    taps[radius] -= 2 * taps[k];
  }
  const colour::Table added = colour::tabulate([=](int difference) { return amount * difference; });
  std::vector<uint32_t> sums;
  for (int c = 0; c < out.channels; ++c)
    for (int64_t y = 0; y < out.height; ++y) {
      columns.assign(padded.width, 0), sums.assign(out.width, 1 << 15);
      for (int64_t k = 0; k < side; ++k)
        std::transform(columns.begin(), columns.end(), row_of(padded, c, y + k), columns.begin(),
                       [tap = taps[k]](uint16_t sum, uint8_t value) { return sum + value * tap; });
      for (int64_t k = 0; k < side; ++k)
        std::transform(sums.begin(), sums.end(), columns.begin() + k, sums.begin(),
                       [tap = taps[k]](uint32_t sum, uint16_t value) { return sum + uint32_t{value} * tap; });
      std::transform(sums.begin(), sums.end(), row_of(padded, c, y + radius) + radius, row_of(out, c, y),
                     [&](uint32_t sum, uint8_t value) { return std::min(value + added[uint8_t(value - (sum >> 16))], 255); });
    }
}

}  // namespace pixfeed::blur
