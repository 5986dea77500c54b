// A baseline scan's Huffman codes once more, as tables so small that AVX-512 looks them up in registers.
//
// Codes are in order of length (T.81, annex C), so a binary search finds a code's length, and the code then counts into
// the list of symbols. A lane's mode is 4 * its block's place in the MCU + its table: luma DC, luma AC, chroma DC or
// chroma AC.
#pragma once

#include <cstdint>

#include "codecs/jpeg/header.h"

namespace pixfeed::jpeg {

struct alignas(64) CodeSearch {
  static constexpr int kLevels = 4, kMostSymbols = 384;

  // A symbol holds the zeros before its value in the high four bits, and in the low four one more than the value's
  // size. No other symbol has a run without a value, but for the run of 16.
  static constexpr int kEndOfBlock = 0x11;

  // Codes are handled as the first 16-bit number that begins with them. The search starts from the mode, and at each
  // level appends a bit: whether the next 16 bits are at least the complement of this entry. Only a node's low five
  // bits count here. In the end its low four are one less than the length.
  uint16_t probes[kLevels][32];
  uint16_t symbol_offsets[64];  // for each last node, what to add to the code
  uint8_t symbols[kMostSymbols];

  // For each mode.
  uint16_t ends[32];      // of its table's codes
  uint16_t dc_modes[32];  // the one that starts the next block
  uint16_t contexts[32];  // as a GroupState holds them

  // False for tables that encoders do not write: Cb's unlike Cr's, or with symbols that no baseline scan can use.
  bool fits;

  // The codes must be valid. The modes repeat after `blocks` blocks.
  void build(const Header& header, int blocks);
};

static inline int mode_of(const CodeSearch& search, int context) {
  const int block = context / 2;
  return (block ? search.dc_modes[4 * (block - 1)] : 0) + context % 2;  // from what follows the block before
}

}  // namespace pixfeed::jpeg
