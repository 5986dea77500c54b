#include "codecs/strips/lzw.h"

#include <cstring>

#include "codecs/jpeg/huffman/bits.h"

namespace pixfeed::strips {

// The last string may pass the end by its whole length, which is less than the number of codes.
Lzw::Lzw(size_t most_bytes) : memory_(new uint8_t[kSingleBytes + most_bytes + kCodes + interleaved::kReadSlack]) {
  for (uint32_t byte = 0; byte < kSingleBytes; ++byte) memory_[byte] = uint8_t(byte), table_[byte] = {byte, 1};
}

void Lzw::decode(codec::Bytes coded, size_t size) {
  uint8_t* const memory = memory_.get();
  size_t bit = 0;
  const auto take = [&](int width) {
    uint8_t tail[8] = {};
    const size_t byte = bit / 8;
    const bool is_near_end = byte + 8 > coded.size;
    if (is_near_end) {
      if (bit + width > 8 * coded.size) throw Declined();
      std::memcpy(tail, coded.data + byte, coded.size - byte);
    }
    const uint64_t bits = jpeg::bits_at(is_near_end ? tail : coded.data + byte, bit % 8);
    bit += width;
    return uint32_t(bits >> (64 - width));
  };
  if (take(9) != kClear) throw Declined();  // TIFF 5 had the bits the other way round
  int width = 9;
  for (uint32_t at = kSingleBytes, end = uint32_t(at + size), next = kFirstFree; at < end;) {
    const uint32_t code = take(width);
    if (code - kClear < 2 || code >= next || next > kCodes) {
      if (code != kClear) throw Declined();
      width = 9, next = kFirstFree;
      continue;
    }
    const Entry string = table_[code];
    for (uint32_t i = 0; i < string.length; i += 16) {
      uint8_t piece[16];
      std::memcpy(piece, memory + string.start + i, 16);
      std::memcpy(memory + at + i, piece, 16);
    }
    // The newest string ends with the byte that it is now writing first.
    if (code + 1 == next) memory[at + string.length - 1] = memory[at];
    table_[next++] = {at, string.length + 1};
    at += string.length;
    if (next == 1u << width && width < 12) ++width;
  }
}

}  // namespace pixfeed::strips
