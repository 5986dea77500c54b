// Images in memory, as every part of the core sees them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pixfeed {

enum class Dtype { uint8, uint16, int16, float16, bfloat16, float32, float64 };

constexpr int size_of(Dtype dtype) { return dtype == Dtype::uint8 ? 1 : dtype == Dtype::float32 ? 4 : dtype == Dtype::float64 ? 8 : 2; }

constexpr const char* name_of(Dtype dtype) {
  constexpr const char* kNames[] = {"uint8", "uint16", "int16", "float16", "bfloat16", "float32", "float64"};
  return kNames[static_cast<int>(dtype)];
}

struct Size {
  int64_t height, width;

  bool operator==(const Size& other) const { return height == other.height && width == other.width; }
  bool operator!=(const Size& other) const { return !(*this == other); }
};

struct Window {
  int64_t top, left, height, width;
};

// Steps are in bytes and may have any sign.
struct View {
  uint8_t* data;
  int64_t height, width;
  int channels;
  Dtype dtype;
  ptrdiff_t row_step, pixel_step, channel_step;

  int sample_size() const { return size_of(dtype); }
  Size size() const { return {height, width}; }
  uint8_t* row(int64_t y, int channel) const { return data + y * row_step + channel * channel_step; }

  View window(const Window& part) const {
    return {row(part.top, 0) + part.left * pixel_step, part.height, part.width, channels, dtype, row_step, pixel_step, channel_step};
  }
  View rows_reversed() const { return {row(height - 1, 0), height, width, channels, dtype, -row_step, pixel_step, channel_step}; }
  View columns_reversed() const {
    return {data + (width - 1) * pixel_step, height, width, channels, dtype, row_step, -pixel_step, channel_step};
  }
  View channels_reversed() const { return {row(0, channels - 1), height, width, channels, dtype, row_step, pixel_step, -channel_step}; }
  View transposed() const { return {data, width, height, channels, dtype, pixel_step, row_step, channel_step}; }
};

// What an EXIF orientation does to the stored image. Rows and columns are those of the upright image.
struct Turn {
  bool swap_axes, reverse_rows, reverse_columns;

  // `orientation` is 1 to 8.
  static constexpr Turn of(int orientation) {
    const int mirrored = (orientation - 1) % 4;
    return {orientation > 4, mirrored >= 2, mirrored == 1 || mirrored == 2};
  }

  Size upright(Size stored) const { return swap_axes ? Size{stored.width, stored.height} : stored; }

  View upright(View stored) const {
    if (swap_axes) stored = stored.transposed();
    if (reverse_rows) stored = stored.rows_reversed();
    return reverse_columns ? stored.columns_reversed() : stored;
  }
};

}  // namespace pixfeed
