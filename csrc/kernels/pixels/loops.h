// Rows are taken a whole register at a time, running on into their padding.
#pragma once

#include <type_traits>

#include "base/simd/lanes.h"
#include "kernels/pixels/kernels.h"

namespace pixfeed::pixels::PIXFEED_ISA {
namespace {

using namespace simd;

template <class Sample> Sample* samples(const Planes& image, int channel, int64_t y) {
  return reinterpret_cast<Sample*>(row_of(image, channel, y));
}

// The image is a copy, which the stores cannot alias.
template <class Sample, class Function> void change_pixels(const Planes image, Function function) {
  for (int64_t y = 0; y < image.height; ++y) {
    Sample *red = samples<Sample>(image, 0, y), *green = samples<Sample>(image, 1, y), *blue = samples<Sample>(image, 2, y);
    for (int64_t x = 0; x < image.width; x += kLanes) {
      auto r = read(red + x), g = read(green + x), b = read(blue + x);
      function(r, g, b);
      write(red + x, r), write(green + x, g), write(blue + x, b);
    }
  }
}

PIXFEED_INLINE Int descaled(Int value, int bits) { return (value + (1 << (bits - 1))) >> bits; }

// The colour in a sixth of the hue circle, from its greatest, middle and least values.
template <class Value> PIXFEED_INLINE void from_sector(Int sector, Value most, Value middle, Value least, Value& r, Value& g, Value& b) {
  const Int before1 = sector < 1, before2 = sector < 2, before3 = sector < 3, before4 = sector < 4, before5 = sector < 5;
  r = where(before2, where(before1, most, middle), where(before4, least, where(before5, middle, most)));
  g = where(before3, where(before1, middle, most), where(before4, middle, least));
  b = where(before3, where(before2, least, middle), where(before5, most, middle));
}

PIXFEED_INLINE Int is_odd(Int a) { return a << 31 >> 31; }

void convert_hsv(const Planes& image, bool back) {
  if (!back)
    return change_pixels<uint8_t>(image, [](Int& r, Int& g, Int& b) {
      const Int value = max(r, max(g, b)), chroma = value - min(r, min(g, b));
      const Int sixths = where(r < value, where(g < value, r - g + (chroma << 2), b - r + (chroma << 1)), g - b);
      const Int hue = descaled(sixths * rounded(Float(30 * 4096) / Float(max(chroma, 1))), 12);
      g = descaled(chroma * rounded(Float(255 * 4096) / Float(max(value, 1))), 12);
      r = hue + ((hue >> 31) & 180), b = value;
    });
  const auto to_rgb = [](const Planes& part, auto whole) {
    change_pixels<uint8_t>(part, [=](Int& h, Int& s, Int& v) {
      const Float sixths = Float(h) * (6.f / 180), saturation = Float(s) * (1.f / 255), value = Float(v) * (1.f / 255);
      const Int sector = truncated(sixths);
      const Float way = sixths - Float(sector), fall = where(is_odd(sector), way, 1 - way);
      const auto level = [&](Float depth) { return whole(value * (1 - depth) * 255); };
      from_sector(sector, whole(value * 255), level(saturation * fall), level(saturation), h, s, v);
    });
  };
  // OpenCV truncates in its vector loop, which with AVX-512 takes 64 pixels, and rounds the rest of a row.
  Planes vectors = image, rest = image;
  rest.width %= 64, vectors.width -= rest.width, rest.data += vectors.width;
  to_rgb(vectors, [](Float level) { return truncated(level); });
  to_rgb(rest, [](Float level) { return rounded(level); });
}

PIXFEED_INLINE Int dot(const int32_t* weights, Int a, Int b, Int c) { return a * weights[0] + b * weights[1] + c * weights[2]; }

void convert_lab(const Planes& image, bool back, const LabTables& t) {
  if (!back)
    return change_pixels<uint8_t>(image, [&](Int& r, Int& g, Int& b) {
      const Int red = entry(t.linear, r), green = entry(t.linear, g), blue = entry(t.linear, b);
      const auto root = [&](int row) { return entry(t.cube_root, descaled(dot(t.to_xyz + 3 * row, red, green, blue), 12)); };
      const Int x = root(0), y = root(1), z = root(2);
      r = descaled(y * ((116 * 255 + 50) / 100) - (16 * 255 * 32768 + 50) / 100, 15);
      g = descaled((x - y) * 500, 15) + 128, b = descaled((y - z) * 200, 15) + 128;
    });
  change_pixels<uint8_t>(image, [&](Int& l, Int& a, Int& b) {
    constexpr int kOne = 1 << 14;
    const auto cube = [](Int root) {
      return where(root < 3391, truncated(Float(root) * 108 / 841) - kOne * 16 / 116 * 108 / 841, (root * root >> 14) * root >> 14);
    };
    const Int both = entry(t.lightness, l), y = both >> 16, root = both & 0xffff;
    const Int x = cube(root + ((a * (5 * 53687) + 128) >> 13) - 128 * kOne / 500);
    const Int z = cube(root - ((b * 41943 + 16) >> 9) + (128 * kOne / 200 - 1));
    const auto channel = [&](int row) { return entry(t.gamma, min(max(descaled(dot(t.to_rgb + 3 * row, x, y, z), 14), 0), 4095)); };
    l = channel(0), a = channel(1), b = channel(2);
  });
}

void convert_ycrcb(const Planes& image, bool back) {
  if (!back)
    return change_pixels<uint8_t>(image, [](Int& r, Int& g, Int& b) {
      const Int luma = descaled(r * 4899 + g * 9617 + b * 1868, 14);
      g = descaled((r - luma) * 11682, 14) + 128, b = descaled((b - luma) * 9241, 14) + 128, r = luma;
    });
  change_pixels<uint8_t>(image, [](Int& y, Int& cr, Int& cb) {
    const Int red = cr - 128, blue = cb - 128;
    cr = y + descaled(red * -11698 + blue * -5636, 14), cb = y + descaled(blue * 29049, 14), y = y + descaled(red * 22987, 14);
  });
}

void convert(const Planes& image, Space space, bool back, const LabTables* tables) {
  space == Space::hsv ? convert_hsv(image, back) : space == Space::lab ? convert_lab(image, back, *tables) : convert_ycrcb(image, back);
}

PIXFEED_INLINE void write_whole(uint8_t* p, Float a) { write(p, truncated(a)); }
PIXFEED_INLINE void write_whole(float* p, Float a) { write(p, a); }

template <class Sample> void grey(const Planes& planes, Grey rule, const Planes& out) {
  const Planes image = planes;
  const auto each = [&](auto function) {
    for (int64_t y = 0; y < image.height; ++y) {
      Sample* const result = samples<Sample>(out, 0, y);
      for (int64_t x = 0; x < image.width; x += kLanes)
        write_whole(result + x, function([&](int c) { return Float(read(samples<Sample>(image, c, y) + x)); }));
    }
  };
  const auto luma = [&](float r, float g, float b, float half) { each([=](auto at) { return at(0) * r + at(1) * g + at(2) * b + half; }); };
  if (rule == Grey::torch) return luma(0.2989f, 0.587f, 0.114f, 0);
  // On bytes OpenCV's weights have 15 bits, so this sum is exact.
  if (rule == Grey::opencv && sizeof(Sample) == 1) return luma(9798 * 0x1p-15f, 19235 * 0x1p-15f, 3735 * 0x1p-15f, 0.5f);
  if (rule == Grey::opencv) return luma(0.299f, 0.587f, 0.114f, 0);
  each([&](auto at) {
    Float least = at(0), most = least, sum = least;
    for (int c = 1; c < image.channels; ++c) least = min(least, at(c)), most = max(most, at(c)), sum = sum + at(c);
    return rule == Grey::middle ? (least + most) * 0.5f : rule == Grey::mean ? sum / static_cast<float>(image.channels) : most;
  });
}

template <class Sample> void blend(const Planes& first, const Planes& second, const Blend& settings) {
  const Blend how = settings;
  const int64_t width = first.width;
  for (int c = 0; c < first.channels; ++c)
    for (int64_t y = 0; y < first.height; ++y) {
      Sample* const row = samples<Sample>(first, c, y);
      const Sample* const other = samples<Sample>(second, c % second.channels, y);
      for (int64_t x = 0; x < width; x += kLanes) {
        const Float one = Float(read(row + x)), two = Float(read(other + x));
        if constexpr (std::is_same_v<Sample, float>) write(row + x, min(max(one * how.a + two * how.b, 0), how.white));
        else if (how.rounds) write(row + x, rounded(add_product_exactly(two * how.b, one, how.a)));
        else write(row + x, truncated(add_product_exactly(one * how.a, two, how.b)));
      }
    }
}

// torchvision's for tensors, which goes through HSV in floats. The greatest and least values stay as they are.
template <class Sample> void turn_hue(const Planes& image, float turns, float white) {
  change_pixels<Sample>(image, [=](auto& red, auto& green, auto& blue) {
    Float r = Float(red), g = Float(green), b = Float(blue);
    const Float most = max(r, max(g, b)), least = min(r, min(g, b)), chroma = most - least;
    const Float lean = where(r < most, where(g < most, r - g + chroma * 4, b - r + chroma * 2), g - b) / max(chroma, 1e-30f);
    const Float sixths = lean + (turns * 6 + 6), within = where(sixths < 6, sixths, where(sixths < 12, sixths - 6, sixths - 12));
    const Int sector = truncated(within);
    const Float part = within - Float(sector), middle = most - chroma * where(is_odd(sector), part, 1 - part);
    from_sector(sector, most, middle, least, r, g, b);
    const auto stored = [=](Float value) {
      if constexpr (std::is_same_v<Sample, float>) return min(max(value, 0), white);
      else return truncated(value * (255.999f / 255));
    };
    red = stored(r), green = stored(g), blue = stored(b);
  });
}

void mix_tiles(const TileRow& settings, int64_t count, uint8_t* row) {
  const TileRow tiles = settings;
  for (int64_t x = 0; x < count; x += kLanes) {
    const Int four = entry(tiles.tables, read(tiles.cell_starts + x) + read(row + x));
    const Float right = read(tiles.rightwards + x), left = 1 - right;
    const auto across = [&](int shift) { return Float((four >> shift) & 255) * left + Float((four >> (shift + 8)) & 255) * right; };
    write(row + x, rounded(across(0) * (1 - tiles.downwards) + across(16) * tiles.downwards));
  }
}

}  // namespace

const Kernels kKernels = {
    convert, {grey<uint8_t>, grey<float>}, {blend<uint8_t>, blend<float>}, {turn_hue<uint8_t>, turn_hue<float>}, mix_tiles};

}  // namespace pixfeed::pixels::PIXFEED_ISA
