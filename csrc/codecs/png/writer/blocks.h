// Writes a zlib stream whose deflate blocks each have Huffman codes of their own (RFC 1950 and 1951).
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace pixfeed::png {

inline uint64_t little_endian(uint64_t word) {
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
  word = __builtin_bswap64(word);
#endif
  return word;
}

inline void append_big_endian(std::vector<uint8_t>& bytes, uint32_t number) {
  for (int shift = 24; shift >= 0; shift -= 8) bytes.push_back(uint8_t(number >> shift));
}

struct Match {
  size_t start;
  uint16_t length, distance;
};

// A length or a distance is written as the symbol of its range, and then its place in that range.
struct Ranged {
  int symbol, extra_bits, extra;
};

inline constexpr auto kBitLengths = [] {
  std::array<uint8_t, 256> lengths{};
  for (int n = 1; n < 256; ++n) lengths[n] = uint8_t(lengths[n / 2] + 1);
  return lengths;
}();

// Each doubling of `value` is split into 2^fine ranges.
inline Ranged ranged(int value, int fine, int first_symbol) {
  const int high = 8 * (value >= 256), length = kBitLengths[value >> high] + high, extra_bits = std::max(0, length - 1 - fine);
  return {first_symbol + (extra_bits << fine) + (value >> extra_bits), extra_bits, value & ((1 << extra_bits) - 1)};
}

inline Ranged length_symbol(int length) { return length == 258 ? Ranged{285, 0, 0} : ranged(length - 3, 2, 257); }
inline Ranged distance_symbol(int distance) { return ranged(distance - 1, 1, 0); }

class BlockWriter {
 public:
  explicit BlockWriter(std::vector<uint8_t>& stream) : stream_(stream) { stream_.insert(stream_.end(), {0x78, 0x01, 0}); }

  // The data from `start` to `end`, in which whatever is not in one of the matches is a literal.
  void write(const uint8_t* data, size_t start, size_t end, const std::vector<Match>& matches, bool is_last);

  void finish(uint32_t adler);

 private:
  std::vector<uint8_t>& stream_;  // the last byte is not yet full
  unsigned bits_in_last_ = 0;
};

}  // namespace pixfeed::png
