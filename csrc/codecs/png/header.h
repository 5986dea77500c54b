// The chunks of a PNG file (ISO/IEC 15948), for the files that the fast path takes.
#pragma once

#include <optional>

#include "codecs/codec.h"

namespace pixfeed::png {

using codec::Bytes;

// Points into the file's bytes, which must outlive it.
struct Header {
  int64_t height, width;
  int depth;           // bits in a sample
  int samples;         // in a stored pixel: 1 for grey or an index, 2 for grey and alpha, 3 for RGB, 4 for RGBA
  Bytes palette;       // absent unless the samples are indices
  Bytes transparency;  // the palette's alphas, or the one colour that is transparent
  Bytes pixel_chunks;  // the IDAT chunks, whose lengths are sound and whose checksums are not yet verified
  int orientation;     // 1 to 8, or 0 where the metadata is not plain
  bool has_profile;

  int colours() const { return palette.data || samples >= 3 ? 3 : 1; }
  bool has_alpha() const { return samples % 2 == 0; }
  bool is_transparent() const { return has_alpha() || transparency.data; }
  size_t bytes_of(int64_t pixels) const { return size_t((pixels * samples * depth + 7) / 8); }
};

// Nothing, unless the file is a regular sequence of chunks up to IEND, and is not interlaced.
std::optional<Header> parse_header(Bytes file);

inline uint32_t big_endian32(const uint8_t* p) { return uint32_t{p[0]} << 24 | p[1] << 16 | p[2] << 8 | p[3]; }

// Removes the first of some chunks whose lengths are sound, and gives its body. Throws Declined for a bad checksum.
Bytes take_chunk(Bytes& chunks);

}  // namespace pixfeed::png
