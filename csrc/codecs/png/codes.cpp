#include "codecs/png/codes.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace pixfeed::png {
namespace {

using Meanings = std::array<uint32_t, kMostSymbols>;

constexpr uint32_t ranged(uint32_t base, uint32_t extra_bits) { return base << 16 | extra_bits; }

// Each symbol's entry, but for the size of its code.
constexpr Meanings meanings_of(Alphabet alphabet) {
  Meanings meanings{};
  for (uint32_t symbol = 0; symbol < kMostSymbols; ++symbol) {
    uint32_t& meaning = meanings[symbol];
    if (alphabet == Alphabet::code_lengths) {
      meaning = ranged(symbol, 0);
    } else if (alphabet == Alphabet::distances) {
      const uint32_t extra = symbol / 2 - 1;
      meaning = symbol < 4 ? ranged(symbol + 1, 0) : symbol < 30 ? ranged(((2 + symbol % 2) << extra) + 1, extra) : kInvalid;
    } else if (symbol <= 256) {
      meaning = symbol < 256 ? symbol << 16 | 1 << 8 | kLiterals : kEndOfBlock;
    } else {
      const uint32_t n = symbol - 257, extra = n / 4 - 1;
      meaning = n < 8 ? ranged(n + 3, 0) : n < 28 ? ranged(((4 + n % 4) << extra) + 3, extra) : n == 28 ? ranged(258, 0) : kInvalid;
    }
  }
  return meanings;
}

constexpr Meanings kMeanings[] = {meanings_of(Alphabet::code_lengths), meanings_of(Alphabet::literals_and_lengths),
                                  meanings_of(Alphabet::distances)};

constexpr int kIndexBits[] = {kCodeLengthBits, kLiteralBits, kDistanceBits};

constexpr auto kMirrored = [] {
  std::array<uint8_t, 256> mirrored{};
  for (int byte = 1; byte < 256; ++byte) mirrored[byte] = uint8_t(mirrored[byte / 2] >> 1 | (byte & 1) << 7);
  return mirrored;
}();

// Codes are stored with their highest bit first, and everything else with the lowest.
int mirror16(uint32_t bits) { return kMirrored[bits & 255] << 8 | kMirrored[bits >> 8 & 255]; }

constexpr uint32_t kFirstBase = 128;

constexpr DistanceBases distance_bases() {
  DistanceBases bases{};
  for (uint32_t i = 0; i < 256; ++i)
    bases.at[i] = i - kFirstBase < 30 ? uint16_t(kMeanings[int(Alphabet::distances)][i - kFirstBase] >> 16) : 1024;
  return bases;
}

}  // namespace

const DistanceBases kDistanceBases = distance_bases();

bool Code::build(Alphabet alphabet, const uint8_t* lengths, int count, int pair_bits) {
  int counts[kLongestCode + 1] = {};
  for (int symbol = 0; symbol < count; ++symbol)
    if (lengths[symbol]) ++counts[lengths[symbol]];
  int next[kLongestCode + 1], code = 0;
  first_[1] = 0;
  for (int length = 1; length <= kLongestCode; ++length) {
    next[length] = first_[length];
    first_[length + 1] = first_[length] + counts[length];
    code = code_end_[length] = 2 * code + counts[length];
  }
  const int used = first_[kLongestCode + 1];
  const bool is_trivial = alphabet != Alphabet::code_lengths && used <= 1 && used == counts[1];
  if (code != 1 << kLongestCode && !is_trivial) return false;

  const Meanings& meanings = kMeanings[int(alphabet)];
  int literals_end[kLongestCode + 1];
  for (int symbol = 0; symbol < count; ++symbol) {
    if (symbol == 256) std::memcpy(literals_end + 1, next + 1, kLongestCode * sizeof(int));
    const int length = lengths[symbol];
    if (!length) continue;
    const int i = next[length]++;
    const uint32_t meaning = meanings[symbol];
    entries_[i] = meaning + length + (meaning & (kLiterals | kSpecial) ? 0 : length << 8);
    indices_[i] = uint16_t(mirror16(code_end_[length] - first_[length + 1] + i) >> (16 - length));
  }

  // The table for one more bit is two copies of the one before, with the codes of that length added.
  index_bits_ = kIndexBits[int(alphabet)];
  table[0] = kLongCode;
  for (int length = 1; length <= index_bits_; ++length) {
    std::memcpy(table + (size_t{1} << (length - 1)), table, sizeof(uint32_t) << (length - 1));
    for (int i = first_[length]; i < first_[length + 1]; ++i) table[indices_[i]] = entries_[i];
    if (length <= pair_bits) add_literal_pairs(length, literals_end);
  }
  return true;
}

// Adds every two literals whose codes have that length together.
void Code::add_literal_pairs(int length, const int* literals_end) {
  for (int one = 1, two = length - 1; two >= 1; ++one, --two) {
    const int begin = first_[one], end = literals_end[one];
    if (begin == end) continue;
    for (int j = first_[two]; j < literals_end[two]; ++j) {
      uint32_t* const followed = table + (indices_[j] << one);
      const uint32_t second = (entries_[j] >> 16) << 24 | 1 << 8 | two;
      for (int i = begin; i < end; ++i) followed[indices_[i]] = entries_[i] + second;
    }
  }
}

uint32_t Code::find_long(uint64_t stream) const {
  const int ahead = mirror16(uint32_t(stream));
  for (int length = index_bits_ + 1; length <= kLongestCode; ++length) {
    const int from_end = (ahead >> (16 - length)) - code_end_[length];
    if (from_end < 0) return entries_[first_[length + 1] + from_end];
  }
  return kInvalid;
}

void Codes::add_short_matches() {
  // Visits the index, the number of bits and the entry of each. Entries are in the order of their codes' sizes.
  const auto for_each = [this](auto visit) {
    const uint16_t* const bases = kDistanceBases.at + kFirstBase;
    for (int i = 0; i < literals.first_[kLiteralBits]; ++i) {
      const uint32_t of_length = literals.entries_[i], used = of_length & 63, size = of_length >> 8 & 63;
      if (of_length & (kLiterals | kSpecial) || used >= kLiteralBits) continue;
      for (uint32_t extra = 0, length = of_length >> 16; !(extra >> (used - size)) && length <= kLongestShortMatch; ++extra, ++length)
        for (int j = 0; j < distances.first_[kLiteralBits - used + 1]; ++j) {
          const uint32_t of_distance = distances.entries_[j], bits = used + (of_distance >> 8 & 63);
          if (of_distance & kSpecial || of_distance >> 16 < length) continue;
          const uint32_t place = uint32_t(std::lower_bound(bases, bases + 30, of_distance >> 16) - kDistanceBases.at);
          visit(literals.indices_[i] | extra << size | distances.indices_[j] << used, bits,
                place << 24 | bits << 16 | length << 8 | kLiterals | kSpecial | (used + (of_distance & 63)));
        }
    }
  };
  // A code's share of the table is about its share of the block's symbols.
  constexpr uint32_t kEntries = 1 << kLiteralBits;
  uint32_t share = 0;
  for_each([&](uint32_t, uint32_t bits, uint32_t) { share += kEntries >> bits; });
  has_short_matches = share >= kEntries / 4;
  if (!has_short_matches) return;
  for_each([this](uint32_t index, uint32_t bits, uint32_t entry) {
    for (; index < kEntries; index += 1 << bits) literals.table[index] = entry;
  });
}

}  // namespace pixfeed::png
