// The loops over the AC symbols of progressive scans (T.81, G.1.2.2 and G.1.2.3). They are plain code, included by
// bands_scalar.cpp and bands_avx2.cpp so that the second gets its CPU's bit instructions.
//
// A symbol is looked up in `bits`, which is what was left of the last window. The next window is loaded meanwhile, so
// that the load never waits for the symbol's length.
#pragma once

#include "codecs/jpeg/huffman/bits.h"
#include "codecs/jpeg/kernels/kernels.h"
#include "codecs/jpeg/huffman/symbols.h"

namespace pixfeed::jpeg {

// Moves away from zero, by `step`, those of the coefficients in `mask` whose bit in `corrections` is set.
// The lowest bit of `corrections` belongs to the lowest set bit of `mask`, and so on.
using Correct = void(Block& block, uint64_t mask, uint64_t corrections, int step);

// For each byte of a mask, highest bit first: how many ones come before each of its zeros, and how many in all.
struct OnesInByte {
  uint8_t before_zero[256][8] = {};
  uint8_t total[256][8] = {};  // repeated

  constexpr OnesInByte() {
    for (int byte = 0; byte < 256; ++byte) {
      uint8_t ones = 0;
      for (int i = 0; i < 8; ++i) {
        if (byte << i & 128) ++ones;
        else before_zero[byte][i - ones] = ones;
      }
      for (uint8_t& copy : total[byte]) copy = ones;
    }
  }
};

inline constexpr OnesInByte kOnesInByte;

// The same for a whole mask, eight counts at a time.
static inline void count_ones_before_zeros(uint64_t mask, uint8_t (&counts)[64]) {
  uint64_t earlier = 0;
  for (int i = 0; i < 8; ++i) {
    const size_t byte = uint8_t(mask >> (56 - 8 * i));
    uint64_t eight, total;
    std::memcpy(&eight, kOnesInByte.before_zero[byte], 8);
    std::memcpy(&total, kOnesInByte.total[byte], 8);
    eight += earlier;
    std::memcpy(counts + 8 * i - uint8_t(earlier), &eight, 8);
    earlier += total;
  }
}

// Up to 63 bits, as a number.
static inline uint64_t many_bits(const uint8_t* data, size_t bit, int count) {
  return leading(bits_at(data, bit) | uint64_t{data[bit / 8 + 8]} >> (8 - bit % 8), count);
}

template <bool kStore> static bool decode_first_bits(ScanReader& reader, uint64_t* masks, int count, Block* blocks) {
  const Symbols& symbols = *reader.symbols;
  const uint8_t* const data = reader.data;
  const int first = reader.scan->first, last = reader.scan->last, shift = reader.scan->shift;
  size_t bit = reader.bit;
  uint64_t bits = bits_at(data, bit);
  int i = reader.ended_blocks;
  while (i < count) {
    uint64_t found = 0;
    int ended = 1;
    for (int k = first; k <= last; ++k) {
      const Symbol* const symbol = find_symbol(symbols, bits);
      const int length = symbol->length, run = symbol->run, size = symbol->size;
      const uint64_t window = bits_at(data, bit);
      bits = window << length;
      bit += length;
      k += run;
      if (k > last) {
        if (run != Symbol::kEndOfBand) return false;
        ended = (1 << size) + value_bits(window, length, size);
        break;
      }
      found |= uint64_t{size != 0} << (63 - k);
      if (kStore) blocks[i].values[kPlaces.of[k]] = int16_t(unsigned(extend(value_bits(window, length, size), size)) << shift);
    }
    if (bit > reader.end) return false;
    masks[i] |= found;
    i += ended;
  }
  reader.bit = bit;
  reader.ended_blocks = i - count;
  return true;
}

// A run counts only zeros, and each coefficient that it passes takes one bit of correction. The counts say at once how
// many those are, so the bits are collected whole and applied after the block.
template <bool kStore, Correct* correct> static bool refine(ScanReader& reader, uint64_t* masks, int count, Block* blocks) {
  constexpr int kFewCorrections = kWindowBits - 17 - 16;  // fit in a window between a symbol and the next code
  const Symbols& symbols = *reader.symbols;
  const uint8_t* const data = reader.data;
  const int first = reader.scan->first, last = reader.scan->last;
  const uint64_t band = ~uint64_t{0} >> first & ~uint64_t{0} << (63 - last);
  const int16_t step = int16_t(1 << reader.scan->shift), by_sign[4] = {0, 0, int16_t(-step), step};
  size_t bit = reader.bit;
  int ended = reader.ended_blocks;
  for (int i = 0; i < count; ++i) {
    const uint64_t known = masks[i] & band;
    const int ones = count_ones(known);
    uint64_t corrections = 0;
    int passed = 0;
    if (ended > 0) {
      --ended;
      if (known == 0) continue;
    } else {
      uint64_t bits = bits_at(data, bit), found = 0;
      uint8_t ones_before[64];
      count_ones_before_zeros(known << first, ones_before);
      const size_t zeros = last + 1 - first - ones;
      for (size_t zero = 0;; ++zero) {
        const Symbol* const symbol = find_symbol(symbols, bits);
        const int length = symbol->length, run = symbol->run, size = symbol->size;
        const uint64_t window = bits_at(data, bit);
        bit += length;
        zero += run;
        if (zero >= zeros) {
          if (run != Symbol::kEndOfBand) return false;
          ended = (1 << size) + value_bits(window, length, size) - 1;
          break;
        }
        const int more = ones_before[zero] - passed;
        passed = ones_before[zero];
        if (more <= kFewCorrections) {
          bits = window << length << more;
          if (kStore) corrections = corrections << more | leading(window << length, more);
        } else {
          bits = bits_at(data, bit + more);
          if (kStore) corrections = corrections << more | many_bits(data, bit, more);
        }
        bit += more;
        const int k = first + int(zero) + passed;
        found |= uint64_t(size) << (63 - k);
        if (kStore) blocks[i].values[kPlaces.of[k]] = by_sign[2 * size + (window >> (64 - length) & 1)];
        if (k == last) break;
      }
      masks[i] |= found;
    }
    const int more = ones - passed;
    if (kStore) correct(blocks[i], known, corrections << more | many_bits(data, bit, more), step);
    bit += more;
    if (bit > reader.end) return false;
  }
  reader.bit = bit;
  reader.ended_blocks = ended;
  return true;
}

template <Correct* correct> static bool decode_band_with(ScanReader& reader, uint64_t* masks, int count, Block* blocks) {
  if (reader.scan->refining) return (blocks ? refine<true, correct> : refine<false, correct>)(reader, masks, count, blocks);
  return (blocks ? decode_first_bits<true> : decode_first_bits<false>)(reader, masks, count, blocks);
}

}  // namespace pixfeed::jpeg
