// Marker segments (ITU-T T.81, annex B), as far as the header and the scans of a progressive file both need them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

#include "codecs/codec.h"

namespace pixfeed::jpeg {

using codec::Bytes;

enum Marker {
  kBaselineFrame = 0xc0,
  kProgressiveFrame = 0xc2,
  kHuffmanTables = 0xc4,
  kFirstRestart = 0xd0,
  kEndOfImage = 0xd9,
  kStartOfScan = 0xda,
  kQuantizers = 0xdb,
  kRestartInterval = 0xdd,
  kApp0 = 0xe0,
  kApp1 = 0xe1,
  kApp2 = 0xe2,
  kApp14 = 0xee,
  kApp15 = 0xef,
  kComment = 0xfe,
};

static inline int big_endian(const uint8_t* bytes) { return bytes[0] << 8 | bytes[1]; }
static inline Bytes after(Bytes bytes, size_t count) { return {bytes.data + count, bytes.size - count}; }
static inline bool same(Bytes a, Bytes b) { return a.size == b.size && std::memcmp(a.data, b.data, a.size) == 0; }

struct Segment {
  int marker;
  Bytes payload;
};

// Takes a segment off the front of `rest`. Nothing, unless a whole one starts exactly there.
std::optional<Segment> take_segment(Bytes& rest);

// What may change from one scan to the next. The methods read a segment's payload, and return whether it is regular.
struct ScanTables {
  Bytes dc_codes[4], ac_codes[4];  // the number of codes of each length from 1 to 16, then their symbols
  int restart_interval = 0;        // in MCUs, or 0 for none

  bool read_codes(Bytes payload);
  bool read_restart_interval(Bytes payload);
};

}  // namespace pixfeed::jpeg
