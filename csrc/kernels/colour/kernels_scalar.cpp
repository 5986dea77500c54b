#include <algorithm>
#include <cstdlib>

#include "kernels/colour/kernels.h"

namespace pixfeed::colour::scalar {
namespace {

template <class Function> void for_each_pixel(const Planes& image, Function function) {
  for (int64_t y = 0; y < image.height; ++y) {
    uint8_t *red = row_of(image, 0, y), *green = row_of(image, 1, y), *blue = row_of(image, 2, y);
    for (int64_t x = 0; x < image.width; ++x) function(red[x], green[x], blue[x]);
  }
}

template <class Function> void for_each_sample(const Planes& image, int channel, Function function) {
  for (int64_t y = 0; y < image.height; ++y) std::for_each_n(row_of(image, channel, y), image.width, function);
}

void apply_table(const Planes& image, int channel, const uint8_t* table, const Planes& out) {
  for (int64_t y = 0; y < image.height; ++y) {
    const uint8_t* const row = row_of(image, channel, y);
    std::transform(row, row + image.width, row_of(out, channel, y), [=](uint8_t value) { return table[value]; });
  }
}

void grayscale(const Planes& image, Luma weights) {
  for_each_pixel(image, [=](uint8_t& r, uint8_t& g, uint8_t& b) { r = g = b = static_cast<uint8_t>(luma(r, g, b, weights)); });
}

void saturate(const Planes& image, float factor) {
  for_each_pixel(image, [=](uint8_t& r, uint8_t& g, uint8_t& b) {
    const int grey = luma(r, g, b);
    for (uint8_t* value : {&r, &g, &b}) *value = blended(grey, *value, factor);
  });
}

// To 8-bit HSV and back in whole numbers, which gives Pillow's result for all 2^24 colours.
void shift_hue(const Planes& image, int shift, const uint8_t* errors) {
  for_each_pixel(image, [=](uint8_t& r, uint8_t& g, uint8_t& b) {
    const int most = std::max({r, g, b}), chroma = most - std::min({r, g, b});
    if (chroma == 0) return;
    const int sixths = r == most ? g - b + (g < b ? 6 * chroma : 0) : g == most ? 2 * chroma + b - r : 4 * chroma + r - g;
    const int exact = 85 * sixths / (2 * chroma), remainder = 85 * sixths % (2 * chroma);
    const int hue = (exact - (remainder ? 0 : errors[exact]) + shift) & 255;

    const int depth = most * (255 * chroma / most);  // value times saturation
    const int third = std::min(hue / 85, 2), slope = 2 * (hue - 85 * third) - 85;
    const int middle = most - (depth * std::abs(slope) + 255 * 85 / 2) / (255 * 85);
    uint8_t* const channels[] = {&r, &g, &b};
    *channels[third] = static_cast<uint8_t>(slope < 0 ? most : middle);
    *channels[(third + 1) % 3] = static_cast<uint8_t>(slope < 0 ? middle : most);
    *channels[(third + 2) % 3] = static_cast<uint8_t>(most - (depth + 127) / 255);
  });
}

// ImageFilter.SMOOTH weighs the middle 5 and each neighbour 1. Its float sum is never near enough to a half to round
// otherwise than the exact one.
void sharpen(const uint8_t* in, ptrdiff_t row_step, int64_t count, float factor, uint8_t* out) {
  for (int64_t x = 0; x < count; ++x) {
    int sum = 4 * in[x];
    for (const uint8_t* row : {in - row_step, in, in + row_step}) sum += row[x - 1] + row[x] + row[x + 1];
    out[x] = blended((sum + 6) / 13, in[x], factor);
  }
}

int64_t sum_grey(const Planes& image) {
  int64_t sum = 0;
  if (image.channels == 3) for_each_pixel(image, [&](int r, int g, int b) { sum += luma(r, g, b); });
  else for_each_sample(image, 0, [&](int value) { sum += value; });
  return sum;
}

Extremes extremes(const Planes& image, int channel) {
  Extremes found{255, 0};
  for_each_sample(image, channel, [&](int value) { found = {std::min(found.least, value), std::max(found.most, value)}; });
  return found;
}

}  // namespace

const Kernels kKernels = {apply_table, grayscale, saturate, shift_hue, sharpen, sum_grey, extremes};

}  // namespace pixfeed::colour::scalar
