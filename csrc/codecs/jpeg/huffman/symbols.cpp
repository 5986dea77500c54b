#include "codecs/jpeg/huffman/symbols.h"

#include <algorithm>

namespace pixfeed::jpeg {
namespace {

constexpr Symbol kNoCode{1, Symbol::kIrregular, 0};

// Values larger than those of 8-bit samples are irregular. So a shifted value always fits in 16 bits.
Symbol meaning_of(int byte, int length, const ScriptedScan& scan) {
  const auto symbol = [&](int run, int size) { return Symbol{uint8_t(length + size), uint8_t(run), uint8_t(size)}; };
  const int run = byte >> 4, size = byte & 15;
  if (scan.first == 0) {
    if (run > 0) throw Declined();
    return size <= 11 ? symbol(0, size) : kNoCode;
  }
  if (size == 0 && run < 15) return symbol(Symbol::kEndOfBand, run);
  return size <= (scan.refining ? 1 : 11 - scan.shift) ? symbol(run, size) : kNoCode;
}

}  // namespace

void Symbols::build(Bytes codes, const ScriptedScan& scan) {
  constexpr int kShortShift = 16 - kShortBits;
  int count = 0, start = 0;  // a code is handled as the range of the 16-bit numbers that begin with it
  for (int length = 1; length <= 16; ++length) {
    offsets[length] = count - (start >> (16 - length));
    for (int left = codes.data[length - 1]; left > 0; --left, ++count) {
      const int end = start + (1 << (16 - length));
      if (end >= 1 << 16) throw Declined();  // too many codes, or one of all ones
      in_order[count] = meaning_of(codes.data[16 + count], length, scan);
      if (length <= kShortBits) std::fill(by_bits + (start >> kShortShift), by_bits + (end >> kShortShift), in_order[count]);
      start = end;
    }
    ends[length] = start;
  }
  std::fill(by_bits + (ends[kShortBits] >> kShortShift), by_bits + (1 << kShortBits), Symbol{});
  in_order[256] = kNoCode;
}

const Symbol* Symbols::find_long(unsigned bits) const {
  for (int length = kShortBits + 1; length <= 16; ++length)
    if (int(bits) < ends[length]) return in_order + (offsets[length] + int(bits >> (16 - length)));
  return in_order + 256;
}

}  // namespace pixfeed::jpeg
