#include <cstring>

#include "base/image/samples.h"
#include "run/operations.h"

namespace pixfeed::run {

View apply(const plan::Border& border, const View& image, Scratch& scratch) {
  const View result = scratch.next(border.size, image.channels, image.dtype);
  std::vector<std::pair<int64_t, int64_t>> columns;  // (in the result, in the image)
  const auto add_column = [&](int64_t x) { columns.emplace_back(x, copied_position(x - border.left, image.width, border.mode)); };
  for (int64_t x = 0; x < border.left; ++x) add_column(x);
  for (int64_t x = border.left + image.width; x < result.width; ++x) add_column(x);
  with_sample_type(image.sample_size(), [&](auto sample) {
    constexpr int64_t kSize = sizeof sample;
    for (int c = 0; c < image.channels; ++c) {
      for (int64_t y = 0; y < result.height; ++y) {
        const uint8_t* in = image.row(copied_position(y - border.top, image.height, border.mode), c);
        uint8_t* out = result.row(y, c);
        std::memcpy(out + border.left * kSize, in, size_t(image.width * kSize));
        for (const auto& [to, from] : columns) std::memcpy(out + to * kSize, in + from * kSize, kSize);
      }
    }
  });
  return result;
}

}  // namespace pixfeed::run
