#include "codecs/jpeg/kernels/huffman/band_loops.h"

namespace pixfeed::jpeg::scalar {
namespace {

void correct(Block& block, uint64_t mask, uint64_t corrections, int step) {
  for (; corrections; corrections >>= 1, mask &= mask - 1) {
    int16_t& value = block.values[kPlaces.of[63 - lowest_bit(mask)]];
    const int change = step & -int(corrections & 1), negative = value >> 15;
    value = int16_t(value + (change ^ negative) - negative);
  }
}

}  // namespace

bool decode_band(ScanReader& reader, uint64_t* masks, int count, Block* blocks) {
  return decode_band_with<correct>(reader, masks, count, blocks);
}

}  // namespace pixfeed::jpeg::scalar
