// Reading coded data, whose first bit is the highest. These are static because vector code includes them too.
#pragma once

#include <cstdlib>
#include <cstring>

#include "base/bits.h"

namespace pixfeed::jpeg {

// At least this many of the bits that bits_at() returns are real.
constexpr int kWindowBits = 64 - 7;

static inline uint64_t bits_at(const uint8_t* data, size_t bit) {
  uint64_t word;
  std::memcpy(&word, data + bit / 8, sizeof word);
#if defined(_MSC_VER)
  word = _byteswap_uint64(word);
#elif __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
  word = __builtin_bswap64(word);
#endif
  return word << bit % 8;
}

// The first `count` of the bits, from 0 to 63, as a number.
static inline uint64_t leading(uint64_t bits, int count) { return bits >> 1 >> (63 - count); }

// The last `size` of the first `length` bits, which must be at least one.
static inline int value_bits(uint64_t bits, int length, int size) { return int(bits >> (64 - length)) & ((1 << size) - 1); }

// T.81's EXTEND: `size` bits are a value, which is negative if the first of them is 0.
static constexpr int extend(int plain, int size) {
  const int mask = (1 << size) - 1;
  return plain - (mask & -(2 * plain <= mask));
}

// Compilers turn this into one instruction where the target has it.
static inline int count_ones(uint64_t x) {
  x -= x >> 1 & 0x5555555555555555;
  x = (x & 0x3333333333333333) + (x >> 2 & 0x3333333333333333);
  x = (x + (x >> 4)) & 0x0f0f0f0f0f0f0f0f;
  return int(x * 0x0101010101010101 >> 56);
}

}  // namespace pixfeed::jpeg
