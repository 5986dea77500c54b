// The inverse DCT (T.81, A.3.3) with the rounding of libjpeg's "accurate integer" method and of its reduced sizes.
//
// Each of libjpeg's two passes is an exact integer matrix product followed by one rounding shift, so any way to
// multiply by the same matrix gives the same bits. The kernels use the weights as they are written out here.
#pragma once

#include <cstdint>

#include "codecs/jpeg/huffman/tokens.h"

namespace pixfeed::jpeg {

// Weights have 13 fraction bits, and the first pass keeps 2. The second also divides by 8.
// Each halving of the size adds a fraction bit.
static constexpr int first_shift(int size) { return 13 - 2 + (size < 8) + (size < 4); }
static constexpr int second_shift(int size) { return first_shift(size) + 2 + 2 + 3; }

// Half for rounding, and for the second pass also the level shift of 128.
static constexpr int first_bias(int size) { return 1 << (first_shift(size) - 1); }
static constexpr int second_bias(int size) { return 257 << (second_shift(size) - 1); }

// For the first half of the outputs, the weight of each frequency. The rest mirror them, with the odd ones negated.
constexpr int kWeights8[4][8] = {{8192, 11363, 10703, 9633, 8192, 6437, 4433, 2260},
                                 {8192, 9633, 4433, -2259, -8192, -11362, -10704, -6436},
                                 {8192, 6437, -4433, -11362, -8192, 2261, 10704, 9633},
                                 {8192, 2260, -10703, -6436, 8192, 9633, -4433, -11363}};
constexpr int kWeights4[2][8] = {{16384, 20995, 15137, 7373, 0, -4926, -6270, -4176}, {16384, 8697, -15137, -17799, 0, 11893, 6270, -1730}};
constexpr int kWeights2[8] = {32768, 29692, 0, -10426, 0, 6967, 0, -5906};

static constexpr int dct_weight(int size, int output, int frequency) {
  return size == 8 ? kWeights8[output][frequency] : size == 4 ? kWeights4[output][frequency] : kWeights2[frequency];
}

// libjpeg-turbo's x86 code adds pairs of first-pass results in 16 bits. Real pictures stay far below this.
constexpr int kFirstPassLimit = 1 << 14;

// Its plain code clamps a sample only within this of the middle, and wraps it beyond.
constexpr int kSampleLimit = 512;

// A block at 1/8 scale. Returns whether it is in range, and leaves the clearing to the caller.
static inline bool dc_to_sample(const Block& block, const Block& quantizers, uint8_t* out) {
  const int sample = (block.values[0] * quantizers.values[0] + 4) >> 3;
  *out = uint8_t(sample < -128 ? 0 : sample > 127 ? 255 : sample + 128);
  return sample >= -kSampleLimit && sample < kSampleLimit;
}

}  // namespace pixfeed::jpeg
