// The fast path for JPEG: the same pixels as libjpeg-turbo, or Declined. docs/jpeg.md explains the method.
#pragma once

#include "codecs/jpeg/header.h"

namespace pixfeed::jpeg {

std::unique_ptr<codec::File> open(Bytes file);

// The length of a side at 1/reduce scale. Here and below, reduce is 1, 2, 4 or 8.
constexpr int reduced(int side, int reduce) { return (side + reduce - 1) / reduce; }

// The header must outlive the reader.
std::unique_ptr<RowReader> make_reader(const Header& header, int reduce);

// Writes the whole image, with its channels interleaved.
void decode(const Header& header, int reduce, bool bgr, uint8_t* pixels);

}  // namespace pixfeed::jpeg
