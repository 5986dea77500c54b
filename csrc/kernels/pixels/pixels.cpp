#include "kernels/pixels/pixels.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "base/image/samples.h"
#include "kernels/blur/blur.h"
#include "kernels/colour/colour.h"
#include "kernels/colour/kernels.h"

namespace pixfeed::pixels {
namespace {

int32_t nearest(double value) { return static_cast<int32_t>(std::nearbyint(value)); }

// sRGB and CIE Lab under D65, in OpenCV's fixed point.
LabTables lab_tables() {
  constexpr double kToXyz[] = {0.412453, 0.357580, 0.180423, 0.212671, 0.715160, 0.072169, 0.019334, 0.119193, 0.950227};
  constexpr double kToRgb[] = {3.240479, -1.53715, -0.498535, -0.969256, 1.875991, 0.041556, 0.055648, -0.204043, 1.057311};
  constexpr double kWhite[] = {0.950456, 1, 1.088754};
  LabTables t;
  for (int i = 0; i < 9; ++i)
    t.to_xyz[i] = nearest(4096 * kToXyz[i] / kWhite[i / 3]), t.to_rgb[i] = nearest(4096 * kToRgb[i] * kWhite[i % 3]);
  for (int i = 0; i < 256; ++i) {
    const double x = i / 255.0, root = (x * 100 + 16) / 116;
    t.linear[i] = nearest(2040 * (x <= 0.04045 ? x / 12.92 : std::pow((x + 0.055) / 1.055, 2.4)));
    t.lightness[i] = nearest(16384 * (i <= 20 ? x * 2700 / 24389 : root * root * root)) << 16 | nearest(16384 * root);
  }
  for (int i = 0; i < 3072; ++i) {
    const double x = i / 2040.0;
    t.cube_root[i] = nearest(32768 * (x < 216.0 / 24389 ? x * 841 / 108 + 16.0 / 116 : std::cbrt(x)));
  }
  --t.cube_root[49], ++t.cube_root[628];  // these are all but halves, and OpenCV's own cube root tips them
  for (int i = 0; i < 4096; ++i) {
    const double x = i / 4096.0;
    t.gamma[i] = nearest(255 * (x <= 0.0031308 ? x * 12.92 : 1.055 * std::pow(x, 1 / 2.4) - 0.055));
  }
  return t;
}

// What is cut from the tall bins is shared among all, and the remainder among bins at even distances.
colour::Table limited_table(const Planes& tile, double clip_limit) {
  const int64_t area = tile.height * tile.width, limit = std::max<int64_t>(int64_t(clip_limit * double(area) / 256), 1);
  colour::Histogram counts = colour::histogram(tile, 0);
  int64_t cut = 0, sum = 0;
  for (int64_t& count : counts) cut += count - std::min(count, limit), count = std::min(count, limit);
  for (int64_t rest = cut % 256, i = 0; i < rest; ++i) ++counts[size_t(256 / rest * i)];
  return colour::tabulate(
      [&, scale = 255.f / float(area)](int value) { return colour::rounded(float(sum += counts[value] + cut / 256) * scale); });
}

// The cell that a pixel is in, counted from the one before the first tile's centre, and how far through it.
std::pair<int32_t, float> cell_of(int64_t position, int64_t tile_length) {
  const float place = float(position) * (1.f / float(tile_length)) - 0.5f, before = std::floor(place);
  return {int32_t(before) + 1, place - before};
}

bool is_float(const View& image) { return image.dtype == Dtype::float32; }

}  // namespace

void convert(const Planes& image, Space space, bool back) {
  if (space != Space::lab) return active_kernels().convert(image, space, back, nullptr);
  static const LabTables tables = lab_tables();
  active_kernels().convert(image, space, back, &tables);
}

void grey(const View& image, Grey rule, const View& out) { active_kernels().grey[is_float(image)](planes_of(image), rule, planes_of(out)); }

void blend(const View& first, const View& second, const Blend& how) {
  active_kernels().blend[is_float(first)](planes_of(first), planes_of(second), how);
}

void turn_hue(const View& image, double turns, float white) {
  active_kernels().turn_hue[is_float(image)](planes_of(image), float(turns), white);
}

void sharpen_floats(const View& image, double factor, const View& out) {
  std::vector<float> weights(9, float((1 - factor) / 13));
  weights[4] = float(factor + (1 - factor) * 5 / 13);
  const int64_t height = image.height, width = image.width;
  if (height > 2 && width > 2) blur::convolve(planes_of(image), true, weights, planes_of(out.window({1, 1, height - 2, width - 2})));
  for (const Window& edge : {Window{0, 0, 1, width}, {height - 1, 0, 1, width}, {0, 0, height, 1}, {0, width - 1, height, 1}})
    copy_samples(image.window(edge), out.window(edge));
}

Statistics measure(const View& image) {
  constexpr int kWays = 8;  // so that the additions do not wait for each other
  double sums[kWays] = {}, squares[kWays] = {};
  float least[kWays], most[kWays];
  std::fill_n(least, kWays, HUGE_VALF), std::fill_n(most, kWays, -HUGE_VALF);
  const auto add = [&](int way, float value) {
    least[way] = value < least[way] ? value : least[way], most[way] = value > most[way] ? value : most[way];
    sums[way] += value, squares[way] += double(value) * value;
  };
  for (int c = 0; c < image.channels; ++c) {
    if (!is_float(image)) {
      const Planes plane{image.row(0, c), image.height, image.width, 1, image.row_step, 0};
      const colour::Extremes extremes = colour::active_kernels().extremes(plane, 0);
      least[0] = std::min(least[0], float(extremes.least)), most[0] = std::max(most[0], float(extremes.most));
      sums[0] += double(colour::active_kernels().sum_grey(plane));
    }
    for (int64_t y = 0; is_float(image) && y < image.height; ++y) {
      const float* const row = reinterpret_cast<const float*>(image.row(y, c));
      int64_t x = 0;
      for (; x + kWays <= image.width; x += kWays)
        for (int way = 0; way < kWays; ++way) add(way, row[x + way]);
      for (; x < image.width; ++x) add(0, row[x]);
    }
  }
  const auto mean_of = [&](const double* parts) {
    return std::accumulate(parts, parts + kWays, 0.0) / double(image.height * image.width * image.channels);
  };
  const double mean = mean_of(sums), variance = std::max(mean_of(squares) - mean * mean, 0.0);
  return {*std::min_element(least, least + kWays), *std::max_element(most, most + kWays), mean, std::sqrt(variance)};
}

void clahe(const Planes& image, const Planes& padded, Size tiles, double clip_limit) {
  const int64_t height = padded.height / tiles.height, width = padded.width / tiles.width;
  std::vector<colour::Table> tables;
  for (int64_t y = 0; y < tiles.height; ++y)
    for (int64_t x = 0; x < tiles.width; ++x)
      tables.push_back(limited_table({row_of(padded, 0, y * height) + x * width, height, width, 1, padded.row_step, 0}, clip_limit));

  std::vector<int32_t> starts(size_t(image.width) + 16), cells(size_t(tiles.width + 1) * 256);
  std::vector<float> rightwards(starts.size());
  for (int64_t x = 0; x < image.width; ++x) {
    const auto [cell, weight] = cell_of(x, width);
    starts[size_t(x)] = cell * 256, rightwards[size_t(x)] = weight;
  }
  const auto table = [&](int64_t y, int64_t x) -> const colour::Table& {
    return tables[size_t(std::clamp<int64_t>(y, 0, tiles.height - 1) * tiles.width + std::clamp<int64_t>(x, 0, tiles.width - 1))];
  };
  for (int64_t y = 0, packed = -1; y < image.height; ++y) {
    const auto [row, downwards] = cell_of(y, height);
    for (int64_t x = 0; row != packed && x <= tiles.width; ++x) {
      const colour::Table a = table(row - 1, x - 1), b = table(row - 1, x), c = table(row, x - 1), d = table(row, x);
      for (size_t i = 0; i < 256; ++i) cells[size_t(x) * 256 + i] = int32_t(a[i] | b[i] << 8 | c[i] << 16 | uint32_t{d[i]} << 24);
    }
    packed = row;
    active_kernels().mix_tiles({cells.data(), starts.data(), rightwards.data(), downwards}, image.width, row_of(image, 0, y));
  }
}

}  // namespace pixfeed::pixels
