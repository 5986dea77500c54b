// What the segments before the first scan say, for the files that the fast path takes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "codecs/jpeg/segments.h"

namespace pixfeed::jpeg {

struct Component {
  int name;
  const uint8_t* quantizers;  // 64, in zigzag order
  Bytes dc_codes, ac_codes;   // of a baseline file
};

// Points into the file's bytes, which must outlive it.
struct Header {
  int height, width, channels;
  int across, down;  // luma blocks in an MCU; each chroma component has one
  bool progressive;
  Component components[3];
  ScanTables tables;
  // To the end of the file: from the first entropy-coded byte, or in a progressive file from the first scan's marker.
  Bytes scan;
  Bytes exif;       // the first Exif segment, with its signature
  int orientation;  // 1 to 8, or 0 where the metadata is not plain
  bool has_profile;

  int blocks_per_mcu() const { return across * down + channels - 1; }
  int component_of(int block) const { return block < across * down ? 0 : block - across * down + 1; }
  int mcu_columns() const { return (width + 8 * across - 1) / (8 * across); }
  int mcu_rows() const { return (height + 8 * down - 1) / (8 * down); }
};

// Nothing, unless the file begins as regular baseline or progressive grey, or YCbCr in 4:4:4, 4:2:2 or 4:2:0.
std::optional<Header> parse_header(Bytes file);

}  // namespace pixfeed::jpeg
