#include "kernels/colour/colour.h"

#include <cmath>
#include <cstring>

#include "kernels/colour/kernels.h"

namespace pixfeed::colour {
namespace {

// Pillow finds the hue in float32 and truncates it. That is the exact hue rounded down, except that some whole hues
// come out one lower. Which they are depends on the hue alone, so one colour of each is put through its arithmetic.
Table whole_hue_errors() {
  return tabulate([](int hue) {
    const int sector = 2 * hue / 85, rest = 2 * hue % 85;
    const float share = static_cast<float>(sector % 2 ? rest : 85 - rest) / 85.0f;  // (most - middle) / (most - least)
    const float sixths = sector == 5 ? share - 1.0f : sector % 2 ? sector + share : sector + 1 - share;
    const float turns = static_cast<float>(std::fmod(sixths / 6.0 + 1.0, 1.0));
    return hue == 255 ? 0 : hue - static_cast<int>(turns * 255.0);
  });
}

}  // namespace

void apply_table(const Planes& image, int channel, const Table& table) { apply_table(image, channel, table, image); }

void apply_table(const Planes& image, int channel, const Table& table, const Planes& out) {
  active_kernels().apply_table(image, channel, table.data(), out);
}

void adjust_saturation(const Planes& image, double factor) {
  if (image.channels == 3) active_kernels().saturate(image, blend_factor(factor));
}

void adjust_hue(const Planes& image, double factor) {
  static const Table errors = whole_hue_errors();
  if (image.channels == 3) active_kernels().shift_hue(image, static_cast<int>(factor * 255) & 255, errors.data());
}

void grayscale(const Planes& image, Luma weights) {
  if (image.channels == 3) active_kernels().grayscale(image, weights);
}

void adjust_sharpness(const Planes& image, double factor, const Planes& out) {
  const int64_t last = image.width - 1;
  for (int c = 0; c < image.channels; ++c)
    for (int64_t y = 0; y < image.height; ++y) {
      const uint8_t* in = row_of(image, c, y);
      uint8_t* result = row_of(out, c, y);
      // Pillow's smoothing copies the outermost pixels, so the blend leaves them as they are.
      if (y == 0 || y == image.height - 1) {
        std::memcpy(result, in, static_cast<size_t>(image.width));
        continue;
      }
      active_kernels().sharpen(in + 1, image.row_step, image.width - 2, blend_factor(factor), result + 1);
      result[0] = in[0];
      result[last] = in[last];
    }
}

Table contrast_table(const Planes& image, double factor) {
  const double total = static_cast<double>(active_kernels().sum_grey(image));
  return blend_table(static_cast<int>(total / static_cast<double>(image.height * image.width) + 0.5), factor);
}

Table autocontrast_table(const Planes& image, int channel) {
  const Extremes extremes = active_kernels().extremes(image, channel);
  return autocontrast_table(extremes.least, extremes.most);
}

Histogram histogram(const Planes& image, int channel) {
  // Neighbours are often equal, and counting them in one array would make each wait for the last.
  constexpr int kWays = 4;
  uint32_t counts[kWays][256] = {};
  for (int64_t y = 0; y < image.height; ++y) {
    const uint8_t* row = row_of(image, channel, y);
    int64_t x = 0;
    for (; x + kWays <= image.width; x += kWays)
      for (int way = 0; way < kWays; ++way) ++counts[way][row[x + way]];
    for (; x < image.width; ++x) ++counts[0][row[x]];
  }
  Histogram total{};
  for (const auto& way : counts)
    for (int value = 0; value < 256; ++value) total[value] += way[value];
  return total;
}

}  // namespace pixfeed::colour
