// A baseline scan's Huffman codes (T.81, annexes C and F.2.2) as a state machine that needs no branches.
#pragma once

#include <cstdint>

#include "jpeg/bits.h"
#include "jpeg/header.h"
#include "jpeg/tokens.h"

namespace pixfeed::jpeg {

// Where a decoder stands between two symbols.
struct State {
  uint32_t bit;     // in the current chunk
  uint16_t next;    // the position after the last token's
  uint8_t context;  // twice the block's place in its MCU, plus 1 once its DC has been read
};

struct Codes {
  // Short codes are looked up by this many bits, and the rest by 16.
  static constexpr int kShortBits = 10;
  // At most 256 codes are long, and each covers at most half of a short entry's range.
  static constexpr int kLargestTable = (1 << kShortBits) + (128 << (16 - kShortBits)) + 256;

  // An entry holds the bits that the symbol takes in all, the zeros before its value, and the bits of that value.
  // It is 0 where no baseline symbol has the code.
  static constexpr int kLengthShift = 11, kRunShift = 4, kRunMask = 63, kSizeMask = 15;

  // Long codes are the highest, so for the next 16 bits the index max(bits >> 6, bits - long_offset) serves both kinds.
  uint16_t long_offset;
  alignas(16) uint8_t table_pages[16];  // for each context, where its table starts, in units of 256 entries
  alignas(16) uint8_t dc_contexts[16];  // for each context, the one that reads the next DC
  alignas(32) uint16_t entries[6 * kLargestTable + 1];  // the lanes load two at a time

  // Throws Declined for a table that libjpeg refuses.
  void build(const Header& header);
};

// A state in full-width numbers, for decoding in plain code.
struct Cursor {
  uint32_t bit = 0, next = 0, context = 0;

  Cursor() = default;
  explicit Cursor(State from) : bit(from.bit), next(from.next), context(from.context) {}
  State state() const { return {bit, uint16_t(next), uint8_t(context)}; }

  // Takes a symbol off `window`. Where it holds no code, this stays where it is and gives a 0 at the next position.
  // A run of zeros that overshoots its block ends on the last coefficient, as in libjpeg.
  Token decode(const Codes& codes, uint64_t& window) {
    const int top = int(window >> 48), by_short = top >> (16 - Codes::kShortBits), by_long = top - codes.long_offset;
    const uint32_t entry = codes.entries[256 * codes.table_pages[context] + (by_long > by_short ? by_long : by_short)];
    const int length = entry >> Codes::kLengthShift, size = entry & Codes::kSizeMask;
    const int value = extend(int(leading(window, length)) & ((1 << size) - 1), size);
    window <<= length;
    bit += length;
    const uint32_t ahead = next + (entry >> Codes::kRunShift & Codes::kRunMask), last = next | 63;
    const uint32_t position = ahead < last ? ahead : last, following[] = {context | 1, codes.dc_contexts[context]};
    next = position + (entry != 0);
    context = following[next % 64 == 0];
    return make_token(position, value);
  }
};

}  // namespace pixfeed::jpeg
