// The Huffman codes of a progressive scan (T.81, annexes C and G.1.2), and where its decoder stands.
#pragma once

#include <cstddef>
#include <cstdint>

#include "codecs/jpeg/huffman/bits.h"
#include "codecs/jpeg/script.h"

namespace pixfeed::jpeg {

struct alignas(4) Symbol {
  // Runs that leave any band, so that one test ends a block.
  static constexpr int kEndOfBand = 64, kIrregular = 65;

  uint8_t length;  // of the code and the bits after it; 0 in the table's entries for long codes
  uint8_t run;     // the zeros before its value
  uint8_t size;    // the bits after the code: a value, a sign, or the number of blocks that end here
};

struct Symbols {
  static constexpr int kShortBits = 10;

  // Throws Declined for a table that libjpeg refuses.
  void build(Bytes codes, const ScriptedScan& scan);

  // Of the 16 bits that start with the code.
  const Symbol* find_long(unsigned bits) const;

  Symbol by_bits[1 << kShortBits];
  Symbol in_order[256 + 1];  // the last stands for no code
  // For each length: the first 16-bit number past its codes, and what turns a code into an index of `in_order`.
  int ends[17], offsets[17];
};

// Needs 16 real bits.
static inline const Symbol* find_symbol(const Symbols& symbols, uint64_t bits) {
  const Symbol* const found = symbols.by_bits + (bits >> (64 - Symbols::kShortBits));
  return PIXFEED_RARELY(found->length == 0) ? symbols.find_long(unsigned(bits >> 48)) : found;
}

struct ScanReader {
  const ScriptedScan* scan;
  const Symbols* symbols;  // one for each component
  const uint8_t* data;
  size_t bit, end;  // `end` is that of the restart interval
  size_t interval;
  int left_in_interval;  // MCUs or blocks
  int ended_blocks;      // how many of the next blocks have no new coefficient in this band
  int predictions[3];
};

}  // namespace pixfeed::jpeg
