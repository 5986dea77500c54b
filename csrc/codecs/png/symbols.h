// The loop over a deflate block's symbols. Each instruction set compiles it with its own way of copying a match.
#pragma once

#include <cstring>

#include "codecs/png/kernels.h"

namespace pixfeed::png {

static inline uint64_t load64(const uint8_t* p) {
  uint64_t bits;
  std::memcpy(&bits, p, 8);
  return bits;
}

// Each file that includes this is compiled for another CPU, and needs its own copy.
namespace {

// After a refill all 64 bits can be looked at, and 56 used up.
struct BitReader {
  const uint8_t* in;
  uint64_t bits;
  uint32_t held;  // only the low six bits count, so whole entries can be subtracted

  void refill() {
    bits |= load64(in) << (held & 63);
    in += ~held >> 3 & 7;
    held |= 56;
  }

  void use_up(uint32_t entry) {
    bits >>= entry & 63;
    held -= entry;
  }

  size_t take_number(uint32_t entry) {
    const uint64_t code_and_extra = bits & ((uint64_t{1} << (entry & 63)) - 1);
    use_up(entry);
    return size_t((entry >> 16) + (code_and_extra >> (entry >> 8 & 63)));
  }

  uint32_t literal_entry(const Codes& codes) const { return codes.literals.table[bits % (1 << kLiteralBits)]; }
  uint32_t distance_entry(const Codes& codes) const { return codes.distances.table[bits % (1 << kDistanceBits)]; }

  // Returns the entry after them.
  uint32_t take_literals(uint32_t entry, const Codes& codes, uint8_t*& out) {
    use_up(entry);
    const uint16_t both = uint16_t(entry >> 16);
    std::memcpy(out, &both, 2);
    out += entry >> 8 & 255;
    return literal_entry(codes);
  }

  // Which of the two comes next cannot be predicted, so this does both without a branch. Literals overwrite the copy,
  // or after a match are written out of the way.
  uint32_t take_literals_or_short_match(uint32_t entry, const Codes& codes, uint8_t*& out) {
    const uint64_t codes_and_extra = bits & ((uint64_t{1} << (entry & 63)) - 1);
    use_up(entry);
    const uint32_t next = literal_entry(codes);
    const uint16_t both = uint16_t(entry >> 16);
    uint8_t match[kLongestShortMatch];
    std::memcpy(match, out - kDistanceBases.at[entry >> 24] - (codes_and_extra >> (both & 63)), sizeof match);
    std::memcpy(out, match, sizeof match);
    std::memcpy(out + (entry & kSpecial), &both, 2);
    out += entry >> 8 & 255;
    return next;
  }
};

// The time goes in the chain from one look-up to the next, so each entry is fetched before the refill and the copy.
template <void copy_match(uint8_t* out, size_t distance, size_t length), bool kHasShortMatches>
Stop decode_with(Symbols& symbols, const Codes& codes) {
  BitReader reader{symbols.input + symbols.position / 8, 0, 0};
  uint8_t* out = symbols.output;
  reader.refill();
  reader.use_up(symbols.position % 8);
  uint32_t entry = reader.literal_entry(codes);
  Stop stop = Stop::limit;
  while (reader.in < symbols.input_limit && out < symbols.output_limit) {
    reader.refill();
    if (kHasShortMatches && entry & kLiterals) {
      entry = reader.take_literals_or_short_match(entry, codes, out);
      if (entry & kLiterals) entry = reader.take_literals_or_short_match(entry, codes, out);
      continue;
    }
    if (entry & kLiterals) {
      if ((entry = reader.take_literals(entry, codes, out)) & kLiterals && (entry = reader.take_literals(entry, codes, out)) & kLiterals &&
          (entry = reader.take_literals(entry, codes, out)) & kLiterals) {
        entry = reader.take_literals(entry, codes, out);
        continue;
      }
      reader.refill();
    }
    if (entry & kSpecial) {
      if (entry == kLongCode) entry = codes.literals.find_long(reader.bits);
      if (entry & kLiterals) {
        entry = reader.take_literals(entry, codes, out);
        continue;
      }
      if (entry & kSpecial) {
        reader.use_up(entry);
        stop = (entry & ~63u) == kEndOfBlock ? Stop::end_of_block : Stop::bad_data;
        break;
      }
    }
    const size_t length = reader.take_number(entry);
    entry = reader.distance_entry(codes);
    if (entry & kSpecial) {
      if (entry == kLongCode) entry = codes.distances.find_long(reader.bits);
      if (entry & kSpecial) return Stop::bad_data;
    }
    const size_t distance = reader.take_number(entry);
    entry = reader.literal_entry(codes);
    if (distance > size_t(out - symbols.window)) return Stop::bad_data;
    copy_match(out, distance, length);
    out += length;
  }
  symbols.position = 8 * size_t(reader.in - symbols.input) - (reader.held & 63);
  symbols.output = out;
  return stop;
}

template <void copy_match(uint8_t* out, size_t distance, size_t length)> Stop decode_symbols(Symbols& symbols, const Codes& codes) {
  return (codes.has_short_matches ? decode_with<copy_match, true> : decode_with<copy_match, false>)(symbols, codes);
}

}  // namespace
}  // namespace pixfeed::png
