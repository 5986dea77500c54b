// Tells damaged coded data from sound data that is followed by spare bytes, as some cameras write.
//
// JPEG has no checksum, and a decoder that damage has thrown off course soon falls into step again, a few blocks out.
// It then fills the image early, and the rest of the true data is left over. Two things give that away: the bits up to
// the next byte are seldom the ones that an encoder pads with, and what is left over decodes as whole MCUs.
#pragma once

#include <vector>

#include "codecs/jpeg/header.h"

namespace pixfeed::jpeg {

// Whether a file's last scan, whose last block ends at `bit` of its unstuffed `data`, is sound.
bool ends_soundly(const Header& header, Bytes data, size_t bit);

enum class Damage { none, cut_short, bad_table, bad_code, bad_restart, zeroed, left_over };

struct StoredScan {
  Bytes lead;  // the segments since the scan before, up to its own header. The first scan's hold the frame
  Bytes coded;
  int64_t units;  // its MCUs, or its blocks if it has one component
};

// Follows the symbols of any Huffman-coded file, without working out its pixels.
Damage find_damage(const std::vector<StoredScan>& scans);

}  // namespace pixfeed::jpeg
