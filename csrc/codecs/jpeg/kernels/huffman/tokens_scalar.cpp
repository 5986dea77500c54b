#include "base/bits.h"
#include "codecs/jpeg/kernels/kernels.h"

namespace pixfeed::jpeg::scalar {

const Token* scatter(const Token* token, const Token* end, uint16_t origin, int length, int16_t* strip) {
  constexpr int kBatch = 16;
  while (token < end && position_of(*token - origin) < length) {
    // Up to where positions wrap around, they index the places as they are. They only grow, so the last of a batch
    // speaks for all.
    const size_t base = size_t{position_of(*token)} - position_of(*token - origin);
    const auto* const places = reinterpret_cast<const uint16_t*>(reinterpret_cast<uintptr_t>(kPlaces.of) - sizeof(uint16_t) * base);
    for (; end - token >= kBatch && position_of(token[kBatch - 1]) - base < size_t(length); token += kBatch) {
      prefetch(token, 1024);  // the lanes wrote more than the second cache holds
      for (int first = 0; first < kBatch; first += 4) {
        // Loads come first, because on many virtual machines a load must wait for the address of every earlier store.
        const Token a = token[first], b = token[first + 1], c = token[first + 2], d = token[first + 3];
        const size_t to[] = {places[position_of(a)], places[position_of(b)], places[position_of(c)], places[position_of(d)]};
        strip[to[0]] = value_of(a), strip[to[1]] = value_of(b), strip[to[2]] = value_of(c), strip[to[3]] = value_of(d);
      }
    }
    for (; token < end && position_of(*token) - base < size_t(length); ++token) strip[places[position_of(*token)]] = value_of(*token);
  }
  return token;
}

const Token* add_dcs(const Token* token, const Token* end, uint16_t origin, int length, int blocks_per_mcu, uint16_t* predictions) {
  // Without a branch on what each token is: an AC goes to a spare entry.
  uint16_t dcs[kMostSkippedBlocks + 1];
  const int blocks = length / 64;
  for (int block = 0; block < blocks; ++block) dcs[block] = 0;
  for (int offset; token < end && (offset = position_of(*token - origin)) < length; ++token)
    dcs[offset % 64 ? kMostSkippedBlocks : offset / 64] = uint16_t(value_of(*token));
  const int luma_blocks = blocks_per_mcu == 1 ? 1 : blocks_per_mcu - 2;
  for (int mcu = 0; mcu < blocks; mcu += blocks_per_mcu)
    for (int block = 0; block < blocks_per_mcu; ++block) predictions[block < luma_blocks ? 0 : block - luma_blocks + 1] += dcs[mcu + block];
  return token;
}

}  // namespace pixfeed::jpeg::scalar
