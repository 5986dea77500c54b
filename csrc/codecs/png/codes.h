// The Huffman codes of a deflate block (RFC 1951), as look-up tables.
#pragma once

#include <cstdint>

namespace pixfeed::png {

// An entry's low six bits are the number of bits that it uses up. The rest depends on the two flags above them:
//
//   kLiterals   byte 1 is a count of 1 or 2, and bytes 2 and 3 are the literals
//   neither     a length or a distance: byte 1 is the size of its code, and the extra bits add to the top half
//   kSpecial    one of the three below
//   both        a short match: byte 1 is its length, byte 2 the bits before the distance's extra ones, and byte 3
//               the distance's place in kDistanceBases
constexpr uint32_t kLiterals = 0x80, kSpecial = 0x40;
constexpr uint32_t kEndOfBlock = kSpecial | 1 << 16, kLongCode = kSpecial | 2 << 16, kInvalid = kSpecial | 3 << 16;

constexpr int kLongestShortMatch = 16;
constexpr int kLongestCode = 15, kMostSymbols = 288;
constexpr int kCodeLengthBits = 7, kLiteralBits = 12, kDistanceBits = 9;  // that index each alphabet's table

enum class Alphabet { code_lengths, literals_and_lengths, distances };

struct Code {
  uint32_t table[1 << kLiteralBits];  // by the next bits of the stream

  // False unless the lengths make a complete code, or one of the two incomplete ones that zlib allows.
  // Two literals share an entry if their codes take at most pair_bits.
  bool build(Alphabet alphabet, const uint8_t* lengths, int count, int pair_bits = 0);

  // The entry that the stream begins with, where the table says kLongCode.
  uint32_t find_long(uint64_t stream) const;

 private:
  friend struct Codes;

  void add_literal_pairs(int length, const int* literals_end);

  int index_bits_;
  // The symbols in the order of their codes. Those of each length begin at first_[length].
  uint32_t entries_[kMostSymbols];
  uint16_t indices_[kMostSymbols];
  int first_[kLongestCode + 2];
  int code_end_[kLongestCode + 1];  // one past the last code of each length
};

struct Codes {
  Code literals, distances;
  bool has_short_matches = false;

  // Where short matches are common, gives them entries of their own among the literals. Their distances go unchecked,
  // so the window must be full.
  void add_short_matches();
};

// The least distance of each symbol, from place 128 on. Literals use the other places for a copy that changes nothing.
struct DistanceBases {
  uint16_t at[256];
};
extern const DistanceBases kDistanceBases;

}  // namespace pixfeed::png
