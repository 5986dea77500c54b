// A wide blur hardly tells the pixels of a small cell apart. So each cell gets one random value, weighted to add the
// variance that its pixels would have, and the work does not grow with sigma.
#include "kernels/remap/elastic.h"

#include <algorithm>
#include <cmath>

#include "kernels/erase/noise.h"

namespace pixfeed::remap {
namespace {

// For each pixel of an axis, the weights of `taps` cells from `first` on.
struct CellBlur {
  int64_t cells, taps;
  std::vector<int32_t> first;
  std::vector<float> weights;
};

// The edge pixels are cells of their own: the blur repeats them outwards, which makes the edges move most.
CellBlur cell_blur(const Elastic& noise, int64_t length) {
  const int64_t radius = noise.radius, side = std::max<int64_t>(std::min(int64_t(noise.sigma / 3), radius / 12), 1);
  std::vector<double> sums{0}, squares{0};
  for (int64_t offset = -radius; offset <= radius; ++offset) {
    const double weight = std::exp(-double(offset * offset) / (2 * noise.sigma * noise.sigma));
    sums.push_back(sums.back() + weight), squares.push_back(squares.back() + weight * weight);
  }
  const std::vector<double> whole_squares = squares;
  CellBlur blur{length == 1 ? 1 : 2 + (length - 2 + side - 1) / side, 0, {}, {}};
  blur.taps = std::min(2 * radius / side + (side > 1 ? 3 : 1), blur.cells);
  for (int64_t pixel = 0; pixel < length; ++pixel) {
    // The place in the kernel at which a cell starts.
    const auto start = [&](int64_t cell) {
      const int64_t place = std::min(1 + (cell - 1) * side, length - 1) - pixel + radius;
      return size_t(cell == 0 ? 0 : cell == blur.cells ? 2 * radius + 1 : std::clamp<int64_t>(place, 0, 2 * radius + 1));
    };
    const int64_t first = std::min((std::max<int64_t>(pixel - radius, 0) + side - 1) / side, blur.cells - blur.taps);
    blur.first.push_back(int32_t(first));
    if (noise.reflects && (pixel < radius || pixel + radius >= length)) {
      std::vector<double> folded(size_t(2 * radius + 1));
      for (int64_t k = 0; k <= 2 * radius; ++k)
        folded[size_t(copied_position(pixel + k - radius, length, PadMode::reflect) - pixel + radius)] +=
            sums[size_t(k + 1)] - sums[size_t(k)];
      for (size_t k = 0; k < folded.size(); ++k) squares[k + 1] = squares[k] + folded[k] * folded[k];
    } else if (noise.reflects) {
      squares = whole_squares;
    }
    for (int64_t cell = first; cell < first + blur.taps; ++cell) {
      const size_t from = start(cell), to = start(cell + 1);
      const bool is_edge = !noise.reflects && (cell == 0 || cell == blur.cells - 1);
      blur.weights.push_back(float((is_edge ? sums[to] - sums[from] : std::sqrt(squares[to] - squares[from])) / sums.back()));
    }
  }
  return blur;
}

// That quantile of the largest magnitude among `count` standard normal values.
double largest_normal(double count, double quantile) {
  const double tails = -std::expm1(std::log(quantile) / count);
  double low = 0, high = 10;
  while (high - low > 1e-4) (std::erfc((low + high) / std::sqrt(8.0)) > tails ? low : high) = (low + high) / 2;
  return high;
}

}  // namespace

// Albumentations blurs the two fields as one image, with x's above y's.
std::array<Field, 2> elastic_fields(const Elastic& noise, Size size, uint64_t seed, double quantile) {
  const int64_t lines = size.height * (noise.same_for_both ? 1 : 2);
  const CellBlur across = cell_blur(noise, size.width), down = cell_blur(noise, lines);
  const float gain = float(noise.uniform ? noise.alpha / 128 : noise.alpha / largest_normal(double(lines * size.width), quantile));
  std::vector<float> values(size_t(across.cells * down.cells));  // column after column
  for (int64_t x = 0; x < across.cells; ++x) {
    if (noise.uniform) erase::uniform_noise(seed, x, down.cells, 255, &values[size_t(x * down.cells)]);
    else erase::normal_noise(seed, x, down.cells, &values[size_t(x * down.cells)]);
  }
  for (float& value : values) value = gain * (noise.uniform ? value - 127.5f : value);

  std::array<Field, 2> fields;
  for (size_t axis = 0; axis < 2; ++axis) {
    const int64_t top = axis ? lines - size.height : 0, first = down.first[size_t(top)];
    const int64_t count = down.first[size_t(top + size.height - 1)] + down.taps - first;
    Field& field = fields[axis] = {std::vector<float>(size_t(count * size.width)), {}, {}, true};
    field.weights.assign(down.weights.begin() + top * down.taps, down.weights.begin() + (top + size.height) * down.taps);
    for (int64_t y = top; y < top + size.height; ++y) field.first.push_back(int32_t(down.first[size_t(y)] - first));
    // A few rows at a time, whose sums stay in registers.
    constexpr int64_t kRows = 16;
    values.resize(size_t(across.cells * down.cells + kRows));
    for (int64_t row = 0; row < count; row += kRows) {
      for (int64_t x = 0; x < size.width; ++x) {
        float sums[kRows] = {};
        const float* column = &values[size_t(across.first[size_t(x)] * down.cells + first + row)];
        for (int64_t k = 0; k < across.taps; ++k, column += down.cells)
          for (int64_t i = 0; i < kRows; ++i) sums[i] += across.weights[size_t(x * across.taps + k)] * column[i];
        for (int64_t i = 0; i < std::min(kRows, count - row); ++i) field.rows[size_t((row + i) * size.width + x)] = sums[i];
      }
    }
  }
  return fields;
}

}  // namespace pixfeed::remap
