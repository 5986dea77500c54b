// Chroma upsampling and YCbCr to RGB, with libjpeg's rounding.
#include <algorithm>

#include "codecs/jpeg/kernels/kernels.h"

namespace pixfeed::jpeg::scalar {
namespace {

uint8_t clamped(int value) { return uint8_t(std::min<int16_t>(std::max<int16_t>(int16_t(value), 0), 255)); }

// libjpeg adds 91881 Cr, -22554 Cb - 46802 Cr and 116130 Cb, each over 65536 and rounded. Here whole multiples of
// 65536 are taken out, and each channel has a loop of its own, so that compilers vectorize them in 16 bits.
void convert(YCbCrRow row, int count, uint8_t* red, uint8_t* green, uint8_t* blue) {
  const auto centred = [](uint8_t sample) { return int16_t(sample - 128); };
  const auto part = [](int16_t sample, int16_t weight) { return int16_t(int16_t(int16_t(2 * sample) * weight >> 16) + 1) >> 1; };
  for (int x = 0; x < count; ++x) red[x] = clamped(row.y[x] + centred(row.cr[x]) + part(centred(row.cr[x]), 26345));
  for (int x = 0; x < count; ++x) {
    const int16_t cb = centred(row.cb[x]), cr = centred(row.cr[x]);
    green[x] = clamped(row.y[x] - cr + int16_t((-22554 * cb + 18734 * cr + 32768) >> 16));
  }
  for (int x = 0; x < count; ++x) blue[x] = clamped(row.y[x] + 2 * centred(row.cb[x]) + part(centred(row.cb[x]), -14942));
}

}  // namespace

void double_by_repeating(const uint8_t* row, int count, uint8_t* out) {
  for (int x = 0; x < count; ++x) out[2 * x] = out[2 * x + 1] = row[x];
}

void double_across(const uint8_t* row, int count, uint8_t* out) {
  for (int x = 0; x < count; ++x) {
    const int left = 3 * row[x] + row[x - 1], right = 3 * row[x] + row[x + 1];
    out[2 * x] = uint8_t((left + 1) >> 2);
    out[2 * x + 1] = uint8_t((right + 2) >> 2);
  }
}

void double_across_and_down(const uint8_t* nearer, const uint8_t* farther, int count, uint8_t* out) {
  const auto column = [=](int x) { return 3 * nearer[x] + farther[x]; };
  for (int x = 0; x < count; ++x) {
    const int left = 3 * column(x) + column(x - 1), right = 3 * column(x) + column(x + 1);
    out[2 * x] = uint8_t((left + 8) >> 4);
    out[2 * x + 1] = uint8_t((right + 7) >> 4);
  }
}

void to_rgb_planes(YCbCrRow row, int count, uint8_t* const* planes) { convert(row, count, planes[0], planes[1], planes[2]); }

void to_rgb_pixels(YCbCrRow row, int count, bool bgr, uint8_t* pixels) {
  constexpr int kPart = 256;
  uint8_t planes[3][kPart];
  for (int x = 0; x < count; x += kPart) {
    const int part = std::min(kPart, count - x);
    convert({row.y + x, row.cb + x, row.cr + x}, part, planes[bgr ? 2 : 0], planes[1], planes[bgr ? 0 : 2]);
    for (int i = 0; i < part; ++i)
      for (int c = 0; c < 3; ++c) *pixels++ = planes[c][i];
  }
}

}  // namespace pixfeed::jpeg::scalar
