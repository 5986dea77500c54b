#include "codecs/jpeg/kernels/kernels.h"

namespace pixfeed::jpeg::scalar {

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
