#include <initializer_list>

#include "codecs/jpeg/kernels/pixels/idct.h"
#include "codecs/jpeg/kernels/kernels.h"
#include "base/simd/vector.h"

namespace pixfeed::jpeg::neon {
namespace {

// These wrap, as sums may for the blocks that are refused.
PIXFEED_INLINE int32x4_t add(int32x4_t a, int32x4_t b) { return simd::add(simd::Ints{a}, simd::Ints{b}).v; }
PIXFEED_INLINE int32x4_t subtract(int32x4_t a, int32x4_t b) { return simd::sub(simd::Ints{a}, simd::Ints{b}).v; }

template <int kSize, int kOutput, int kFrequency> PIXFEED_INLINE int32x4_t weigh(int32x4_t sum, const int16x4_t* in) {
  constexpr int16_t kWeight = dct_weight(kSize, kOutput, kFrequency);
  return kWeight ? vmlal_n_s16(sum, in[kRanks[kFrequency]], kWeight) : sum;
}

// An output and its mirror image, from the sum over their even frequencies.
template <int kSize, int kOutput> PIXFEED_INLINE void mirrored(const int16x4_t* in, int32x4_t even, int32x4_t* out) {
  int32x4_t odd = vmull_n_s16(in[kRanks[1]], dct_weight(kSize, kOutput, 1));
  odd = weigh<kSize, kOutput, 7>(weigh<kSize, kOutput, 5>(weigh<kSize, kOutput, 3>(odd, in), in), in);
  out[kOutput] = add(even, odd);
  out[kSize - 1 - kOutput] = subtract(even, odd);
}

// Four columns or rows, from their frequencies in a block's order.
template <int kSize> PIXFEED_INLINE void transform_lines(const int16x4_t* in, int bias, int32x4_t* out) {
  const int32x4_t dc = add(vshll_n_s16(in[0], first_shift(kSize) + 2), vdupq_n_s32(bias)), zero = vdupq_n_s32(0);
  if constexpr (kSize == 2) {
    mirrored<2, 0>(in, dc, out);
  } else if constexpr (kSize == 4) {
    const int32x4_t turn = weigh<4, 0, 6>(weigh<4, 0, 2>(zero, in), in);
    mirrored<4, 0>(in, add(dc, turn), out);
    mirrored<4, 1>(in, subtract(dc, turn), out);
  } else {
    const int32x4_t sum = weigh<8, 0, 4>(dc, in), difference = weigh<8, 1, 4>(dc, in);
    const int32x4_t outer = weigh<8, 0, 6>(weigh<8, 0, 2>(zero, in), in);
    const int32x4_t inner = weigh<8, 1, 6>(weigh<8, 1, 2>(zero, in), in);
    mirrored<8, 0>(in, add(sum, outer), out);
    mirrored<8, 1>(in, add(difference, inner), out);
    mirrored<8, 2>(in, subtract(difference, inner), out);
    mirrored<8, 3>(in, subtract(sum, outer), out);
  }
}

PIXFEED_INLINE void transpose(int16x8_t (&rows)[8]) {
  for (int i : {0, 2, 4, 6}) {
    const int16x8_t a = rows[i], b = rows[i + 1];
    rows[i] = vtrn1q_s16(a, b);
    rows[i + 1] = vtrn2q_s16(a, b);
  }
  for (int i : {0, 1, 4, 5}) {
    const int32x4_t a = vreinterpretq_s32_s16(rows[i]), b = vreinterpretq_s32_s16(rows[i + 2]);
    rows[i] = vreinterpretq_s16_s32(vtrn1q_s32(a, b));
    rows[i + 2] = vreinterpretq_s16_s32(vtrn2q_s32(a, b));
  }
  for (int i : {0, 1, 2, 3}) {
    const int64x2_t a = vreinterpretq_s64_s16(rows[i]), b = vreinterpretq_s64_s16(rows[i + 4]);
    rows[i] = vreinterpretq_s16_s64(vtrn1q_s64(a, b));
    rows[i + 4] = vreinterpretq_s16_s64(vtrn2q_s64(a, b));
  }
}

// Transforms down each lane of `lines`, narrows the first kSize results back into it, and transposes it.
template <int kSize, int kLanes, class Narrow> PIXFEED_INLINE void pass(int16x8_t (&lines)[8], int bias, Narrow narrow) {
  int16x4_t low[8], high[8];
  int32x4_t low_sums[kSize], high_sums[kSize];
  for (int i = 0; i < 8; ++i) low[i] = vget_low_s16(lines[i]), high[i] = vget_high_s16(lines[i]);
  transform_lines<kSize>(low, bias, low_sums);
  if constexpr (kLanes == 8) transform_lines<kSize>(high, bias, high_sums);
  for (int i = 0; i < kSize; ++i) lines[i] = narrow(low_sums[i], kLanes == 8 ? high_sums[i] : low_sums[i]);
  for (int i = kSize; i < 8; ++i) lines[i] = vdupq_n_s16(0);
  transpose(lines);
}

template <int kSize> bool transform(BlockRow row) {
  int16x8_t largest = vdupq_n_s16(0);
  for (int n = 0; n < row.count; ++n) {
    Block& block = *block_at(row, n);
    int16x8_t lines[8];
    for (int i = 0; i < 8; i += 2) {
      const auto dequantized = [&](int at) {
        return vreinterpretq_s16_u16(
            vmulq_u16(vreinterpretq_u16_s16(vld1q_s16(block.values + at)), vreinterpretq_u16_s16(vld1q_s16(row.quantizers->values + at))));
      };
      const int16x8_t left = dequantized(8 * i), right = dequantized(8 * i + 8);
      lines[i] = vuzp1q_s16(left, right), lines[i + 1] = vuzp2q_s16(left, right);
    }
    block = {};
    pass<kSize, 8>(lines, first_bias(kSize), [&](int32x4_t low, int32x4_t high) {
      const int16x8_t results = vqshrn_high_n_s32(vqshrn_n_s32(low, first_shift(kSize)), high, first_shift(kSize));
      largest = vmaxq_s16(largest, vqabsq_s16(results));
      return results;
    });
    pass<kSize, kSize>(lines, second_bias(kSize), [](int32x4_t low, int32x4_t high) {
      return vuzp2q_s16(vreinterpretq_s16_s32(low), vreinterpretq_s16_s32(high));  // a shift by 16
    });
    for (int y = 0; y < kSize; ++y) {
      const uint64_t samples = vget_lane_u64(vreinterpret_u64_u8(vqshrun_n_s16(lines[y], second_shift(kSize) - 16)), 0);
      std::memcpy(row.out + n * kSize + y * row.out_stride, &samples, kSize);
    }
  }
  return vmaxvq_s16(largest) < kFirstPassLimit;
}

}  // namespace

bool inverse_dct(int size, const BlockRow& row) {
  return size == 8 ? transform<8>(row) : size == 4 ? transform<4>(row) : size == 2 ? transform<2>(row) : scalar::inverse_dct(size, row);
}

}  // namespace pixfeed::jpeg::neon
