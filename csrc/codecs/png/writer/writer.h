// Writing a PNG's pixels, with the same bytes on every CPU.
#pragma once

#include <vector>

#include "codecs/codec.h"

namespace pixfeed::png {

struct RowShape {
  size_t size;  // in bytes, without the filter's
  size_t step;  // the bytes in a pixel, 1 to 8
};

// Writes each row's filter and then its filtered bytes. The filter is the one that leaves the smallest values.
void filter_rows(const uint8_t* rows, size_t count, RowShape shape, uint8_t* filtered);

// The rows, filtered and deflated, as IDAT chunks.
std::shared_ptr<const std::vector<uint8_t>> pixel_chunks(const uint8_t* rows, size_t count, RowShape shape);

}  // namespace pixfeed::png
