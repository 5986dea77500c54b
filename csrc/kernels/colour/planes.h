// The form in which the colour, blur and warp kernels take an image.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pixfeed {

// uint8 samples, a plane for each channel. Kernels may read and overwrite the 64 bytes after each row.
struct Planes {
  uint8_t* data;
  int64_t height, width;
  int channels;
  ptrdiff_t row_step, plane_step;
};

// ITU-R 601 luma in 16-bit fixed point, as Pillow's convert("L") and OpenCV's cvtColor round its weights.
struct Luma {
  int red, green, blue;
};
constexpr Luma kPillowLuma{19595, 38470, 7471}, kOpenCvLuma{19596, 38470, 7470};

// Not a member, since vector files may share no inline function with portable code.
static inline uint8_t* row_of(const Planes& image, int channel, int64_t y) {
  return image.data + channel * image.plane_step + y * image.row_step;
}

}  // namespace pixfeed
