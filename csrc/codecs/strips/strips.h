// Files whose pixels are plain rows of bytes, in one strip or several: BMP, and TIFF that is uncompressed or LZW-coded.
#pragma once

#include <vector>

#include "codecs/codec.h"

namespace pixfeed::strips {

using codec::Bytes;

// Points into the file's bytes, which must outlive it.
struct Layout {
  Bytes file;
  int pixel_bytes;
  size_t stride;  // between the rows of a strip
  int64_t rows_per_strip;
  std::vector<Bytes> strips;  // inside the file; one that is not compressed holds all its rows
  bool is_bgr = false, is_bottom_up = false;
  bool is_lzw = false, is_differenced = false;  // the latter: each sample is less the one to its left
};

std::unique_ptr<codec::File> open(const codec::Header& header, Layout layout);

// Null, unless it has 24 or 32 bits a pixel, and neither masks nor compression.
std::unique_ptr<codec::File> open_bmp(Bytes file);

// Null, unless it is one page of 8-bit grey or RGB.
std::unique_ptr<codec::File> open_tiff(Bytes file);

}  // namespace pixfeed::strips
