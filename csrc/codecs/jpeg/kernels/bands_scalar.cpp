#include "codecs/jpeg/kernels/band_loops.h"

namespace pixfeed::jpeg::scalar {
namespace {

void correct(Block& block, uint64_t mask, uint64_t corrections, Token step) {
  for (; corrections; corrections >>= 1, mask &= mask - 1) {
    Token& token = block.tokens[kPlaces.of[63 - trailing_zeros(mask)]];
    const Token change = step & (0 - Token(corrections & 1)), negative = 0 - (token >> 31);
    token += (change ^ negative) - negative;
  }
}

}  // namespace

bool decode_band(ScanReader& reader, uint64_t* masks, int count, Block* blocks) {
  return decode_band_with<correct>(reader, masks, count, blocks);
}

}  // namespace pixfeed::jpeg::scalar
