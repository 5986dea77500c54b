// A baseline scan's Huffman codes (T.81, annexes C and F.2.2) as a state machine that needs no branches.
#pragma once

#include <cstdint>

#include "codecs/jpeg/huffman/code_search.h"
#include "codecs/jpeg/header.h"
#include "codecs/jpeg/huffman/tokens.h"

namespace pixfeed::jpeg {

// Where a decoder stands between two symbols.
struct State {
  uint32_t bit;     // in the current chunk
  uint16_t next;    // the position after the last token's
  uint8_t context;  // twice the block's place in its MCU, plus 1 once its DC has been read
};

constexpr int kSixteenZeros = 0xf0;  // as an AC symbol

struct Codes {
  // Short codes are looked up by this many bits, and the rest by 16.
  static constexpr int kShortBits = 10;
  // At most 256 codes are long, and each covers at most half of a short entry's range.
  static constexpr int kLargestTable = (1 << kShortBits) + (128 << (16 - kShortBits)) + 256;

  // An entry holds whether the value is wider than a byte, the bits that the symbol takes in all, the zeros before its
  // value, and the bits of that value. It is 0 where no baseline symbol has the code.
  static constexpr int kWide = 1 << 15, kLengthShift = 10, kLengthMask = 31, kRunShift = 4, kRunMask = 63, kSizeMask = 15;

  // Long codes are the highest, so for the next 16 bits the index max(bits >> 6, bits - long_offset) serves both kinds.
  uint16_t first_long, long_offset;
  alignas(16) uint8_t table_pages[16];                  // for each context, where its table starts, in units of 256 entries
  alignas(16) uint8_t dc_contexts[16];                  // for each context, the one that reads the next DC
  alignas(32) uint16_t entries[6 * kLargestTable + 1];  // the lanes load two at a time

  CodeSearch search;

  // Throws Declined for a table that libjpeg refuses.
  void build(const Header& header);
};

static inline const uint16_t* table_of(const Codes& codes, unsigned context) { return codes.entries + 256 * codes.table_pages[context]; }

// For the next 16 bits.
static inline int find_entry(const Codes& codes, int context, int bits) {
  const int by_short = bits >> (16 - Codes::kShortBits), by_long = bits - codes.long_offset;
  return table_of(codes, context)[by_long > by_short ? by_long : by_short];
}

}  // namespace pixfeed::jpeg
