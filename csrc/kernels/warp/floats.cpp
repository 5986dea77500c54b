// Warps of images that are deeper than 8 bits.
#include <cmath>
#include <cstring>

#include "base/image/buffer.h"
#include "kernels/warp/kernels.h"
#include "kernels/warp/mixer.h"
#include "kernels/warp/warp.h"

namespace pixfeed::warp {
namespace {

constexpr int kBytes = sizeof(float);

Planes byte_planes(Buffer& memory, Size size) {
  const View view = memory.planar(size, kBytes, Dtype::uint8);
  return {view.data, view.height, view.width, kBytes, view.row_step, view.channel_step};
}

// Each band goes as four planes of bytes, so that it takes the very pixels that an 8-bit image or a mask would.
void pick(const View& source, const Matrix& matrix, const uint8_t* fill, const View& out) {
  Buffer before_memory, after_memory;
  const Planes before = byte_planes(before_memory, source.size()), after = byte_planes(after_memory, out.size());
  for (int c = 0; c < out.channels; ++c) {
    for (int64_t y = 0; y < before.height; ++y)
      for (int k = 0; k < kBytes; ++k)
        for (int64_t x = 0; x < before.width; ++x) row_of(before, k, y)[x] = source.row(y, c)[x * kBytes + k];
    const float colour = fill[c];
    uint8_t colour_bytes[kBytes];
    std::memcpy(colour_bytes, &colour, kBytes);
    warp(before, matrix, Filter::nearest, colour_bytes, after);
    for (int64_t y = 0; y < after.height; ++y)
      for (int k = 0; k < kBytes; ++k)
        for (int64_t x = 0; x < after.width; ++x) out.row(y, c)[x * kBytes + k] = row_of(after, k, y)[x];
  }
}

template <int Taps> void blend(const View& source, const Matrix& matrix, const uint8_t* fill, Dtype values, const View& out) {
  const double least = values == Dtype::int16 ? -32768 : 0, most = least + 65535;
  for (int64_t y = 0; y < out.height; ++y) {
    for (int64_t x = 0; x < out.width; ++x) {
      const auto result = [&](int c) -> float& { return reinterpret_cast<float*>(out.row(y, c))[x]; };
      const double column = position(&matrix[0], y, x), row = position(&matrix[3], y, x);
      if (!(column >= 0 && column < double(source.width) && row >= 0 && row < double(source.height))) {
        for (int c = 0; c < out.channels; ++c) result(c) = fill[c];
        continue;
      }
      const Mixer<Taps> across(column, source.width), down(row, source.height);
      for (int c = 0; c < out.channels; ++c) {
        const double value = down.mix([&](int64_t tap_y) {
          return across.mix([samples = reinterpret_cast<const float*>(source.row(tap_y, c))](int64_t tap_x) { return samples[tap_x]; });
        });
        result(c) = float(values == Dtype::float32 ? value : std::clamp(std::nearbyint(value), least, most));
      }
    }
  }
}

}  // namespace

void warp_floats(const View& source, const Matrix& matrix, Filter filter, const uint8_t* fill, Dtype values, const View& out) {
  if (filter == Filter::nearest) return pick(source, matrix, fill, out);
  (filter == Filter::bilinear ? blend<2> : blend<4>)(source, matrix, fill, values, out);
}

}  // namespace pixfeed::warp
