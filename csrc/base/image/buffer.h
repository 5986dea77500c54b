// Memory for one image at a time.
#pragma once

#include <memory>
#include <new>

#include "base/image/view.h"

namespace pixfeed {

// Each call gives an uninitialised image, and ends the life of the one before.
class Buffer {
 public:
  // Kernels may read and write this many bytes past the end of each row of a planar image.
  static constexpr int kSlack = 64;

  // One plane after another, with every row aligned to 64 bytes.
  View planar(Size size, int channels, Dtype dtype) {
    const ptrdiff_t sample = size_of(dtype), row = (size.width * sample + 63) / 64 * 64 + kSlack;
    return {reserve(row, size.height, channels), size.height, size.width, channels, dtype, row, sample, row * size.height};
  }

  // As NumPy lays out (height, width, channels).
  View interleaved(Size size, int channels, Dtype dtype) {
    const ptrdiff_t sample = size_of(dtype), pixel = channels * sample;
    return {
        reserve(size.width * sample, size.height, channels), size.height, size.width, channels, dtype, size.width * pixel, pixel, sample};
  }

  size_t capacity() const { return memory_ ? capacity_ : 0; }

 private:
  uint8_t* reserve(int64_t row, int64_t rows, int channels) {
    if (double(row) * double(rows) * channels > 0x1p62) throw std::bad_alloc();
    const size_t wanted = size_t(row * rows * channels) + 64;
    if (wanted > capacity()) {
      memory_.reset();
      memory_.reset(new uint8_t[wanted]);
      capacity_ = wanted;
    }
    return memory_.get() + (64 - reinterpret_cast<uintptr_t>(memory_.get()) % 64) % 64;
  }

  std::unique_ptr<uint8_t[]> memory_;
  size_t capacity_ = 0;
};

}  // namespace pixfeed
