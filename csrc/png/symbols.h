// The loop over a deflate block's symbols. Each instruction set compiles it with its own way of copying a match.
#pragma once

#include <cstring>

#include "png/kernels.h"

namespace pixfeed::png {

static inline uint64_t load64(const uint8_t* p) {
  uint64_t bits;
  std::memcpy(&bits, p, 8);
  return bits;
}

// The time goes in the chain from one look-up to the next, so each entry is fetched before the refill and the copy.
template <void copy_match(uint8_t* out, size_t distance, size_t length)>
static Stop decode_symbols(Symbols& symbols, const Code& literals, const Code& distances) {
  const uint8_t* in = symbols.input + symbols.position / 8;
  uint8_t* out = symbols.output;
  const uint8_t *const in_limit = symbols.input_limit, *const out_limit = symbols.output_limit;
  const uint8_t* const window = symbols.window;
  const uint64_t literal_mask = (1 << literals.index_bits) - 1, distance_mask = (1 << distances.index_bits) - 1;

  // After a refill all 64 bits can be looked at, and 56 used up. Only the low six bits of `held` count.
  uint64_t bits = 0;
  uint32_t held = 0, entry;
  const auto refill = [&] {
    bits |= load64(in) << (held & 63);
    in += ~held >> 3 & 7;
    held |= 56;
  };
  const auto use_up = [&](uint32_t used) {
    bits >>= used & 63;
    held -= used;
  };
  const auto take_literals = [&] {
    use_up(entry);
    const uint16_t both = uint16_t(entry >> 16);
    std::memcpy(out, &both, 2);
    out += entry >> 8 & 255;
    entry = literals.table[bits & literal_mask];
    return (entry & kLiterals) != 0;
  };
  const auto take_number = [&](uint32_t ranged) {
    const uint64_t code_and_extra = bits & ((uint64_t{1} << (ranged & 63)) - 1);
    use_up(ranged);
    return size_t((ranged >> 16) + (code_and_extra >> (ranged >> 8 & 63)));
  };

  refill();
  use_up(symbols.position % 8);
  entry = literals.table[bits & literal_mask];
  Stop stop = Stop::limit;
  while (in < in_limit && out < out_limit) {
    refill();
    if (entry & kLiterals) {
      if (take_literals() && take_literals() && take_literals()) {
        take_literals();
        continue;
      }
      refill();
    }
    if (entry & kSpecial) {
      if (entry == kLongCode) entry = literals.find_long(bits);
      if (entry & kLiterals) {
        take_literals();
        continue;
      }
      if (entry & kSpecial) {
        use_up(entry);
        stop = (entry & ~63u) == kEndOfBlock ? Stop::end_of_block : Stop::bad_data;
        break;
      }
    }
    const size_t length = take_number(entry);
    entry = distances.table[bits & distance_mask];
    if (entry & kSpecial) {
      if (entry == kLongCode) entry = distances.find_long(bits);
      if (entry & kSpecial) return Stop::bad_data;
    }
    const size_t distance = take_number(entry);
    entry = literals.table[bits & literal_mask];
    if (distance > size_t(out - window)) return Stop::bad_data;
    copy_match(out, distance, length);
    out += length;
  }
  symbols.position = 8 * size_t(in - symbols.input) - (held & 63);
  symbols.output = out;
  return stop;
}

}  // namespace pixfeed::png
