// The full-size transform of idct_avx2.cpp, for two neighbouring blocks at once: one in each half of a vector.
#include "codecs/jpeg/kernels/idct.h"
#include "codecs/jpeg/kernels/kernels.h"
#include "base/simd/vector.h"

namespace pixfeed::jpeg::avx512 {
namespace {

using simd::add, simd::add_dot_halves, simd::sub;

// Eight columns or rows, with their frequencies in pairs.
struct Pairs {
  __m512i f04, f26, f13, f57;
};

struct Orders {
  alignas(64) uint16_t values[32] = {};  // two rows of each block's tokens, interleaved
  alignas(64) uint8_t rows[2][64] = {};  // the upper and the lower four rows of both blocks' samples

  constexpr Orders() {
    for (int i = 0; i < 32; ++i) values[i] = uint16_t(i / 16 * 32 + i % 2 * 16 + i % 16 / 2 * 2 + 1);
    for (int y = 0; y < 8; ++y)
      for (int x = 0; x < 16; ++x) rows[y / 4][y % 4 * 16 + x] = uint8_t(x % 8 / 4 * 64 + x / 8 * 32 + y / 4 * 16 + x % 4 * 4 + y % 4);
  }
};

constexpr Orders kOrders;

PIXFEED_INLINE __m512i pair(int first, int second) { return _mm512_set1_epi32(int(uint32_t(second) << 16 | uint16_t(first))); }
PIXFEED_INLINE __m512i weigh_odd(const Pairs& in, int w1, int w3, int w5, int w7) {
  return add_dot_halves(_mm512_madd_epi16(in.f13, pair(w1, w3)), in.f57, pair(w5, w7));
}
template <int kShift> PIXFEED_INLINE __m512i narrow(__m512i a, __m512i b) {
  return _mm512_packs_epi32(_mm512_srai_epi32(a, kShift), _mm512_srai_epi32(b, kShift));
}
template <int kOrder> PIXFEED_INLINE __m512i pick(__m512i a, __m512i b) {
  return _mm512_castps_si512(_mm512_shuffle_ps(_mm512_castsi512_ps(a), _mm512_castsi512_ps(b), kOrder));
}
PIXFEED_INLINE __m512i low_halves(__m512i a, __m512i b) {
  return _mm512_permutex2var_epi64(a, _mm512_setr_epi64(0, 1, 8, 9, 4, 5, 12, 13), b);
}
PIXFEED_INLINE __m512i high_halves(__m512i a, __m512i b) {
  return _mm512_permutex2var_epi64(a, _mm512_setr_epi64(2, 3, 10, 11, 6, 7, 14, 15), b);
}

// Dequantizes in 16 bits, as libjpeg-turbo does, and leaves zeros.
PIXFEED_INLINE Pairs take_blocks(Block* left, Block* right, const int16_t* quantizers) {
  const auto take = [&](int i) {
    __m512i *const a = reinterpret_cast<__m512i*>(left) + i, *const b = reinterpret_cast<__m512i*>(right) + i;
    const __m512i values = _mm512_permutex2var_epi16(*a, _mm512_load_si512(kOrders.values), *b);
    *a = *b = _mm512_setzero_si512();
    return _mm512_mullo_epi16(values, _mm512_broadcast_i64x4(reinterpret_cast<const __m256i*>(quantizers)[i]));
  };
  return {take(0), take(1), take(2), take(3)};
}

template <int kShift, int kBias> PIXFEED_INLINE void eight_points(const Pairs& in, __m512i (&out)[4]) {
  const __m512i bias = _mm512_set1_epi32(kBias);
  const __m512i sum = add_dot_halves(bias, in.f04, pair(8192, 8192));
  const __m512i difference = add_dot_halves(bias, in.f04, pair(8192, -8192));
  const __m512i outer = _mm512_madd_epi16(in.f26, pair(10703, 4433)), inner = _mm512_madd_epi16(in.f26, pair(4433, -10704));
  const __m512i even0 = add(sum, outer), even1 = add(difference, inner);
  const __m512i odd0 = weigh_odd(in, 11363, 9633, 6437, 2260), odd1 = weigh_odd(in, 9633, -2259, -11362, -6436);
  out[0] = narrow<kShift>(add(even0, odd0), add(even1, odd1));
  out[3] = narrow<kShift>(sub(even1, odd1), sub(even0, odd0));
  const __m512i even2 = sub(difference, inner), even3 = sub(sum, outer);
  const __m512i odd2 = weigh_odd(in, 6437, -11362, 2261, 9633), odd3 = weigh_odd(in, 2260, -6436, 9633, -11363);
  out[1] = narrow<kShift>(add(even2, odd2), add(even3, odd3));
  out[2] = narrow<kShift>(sub(even3, odd3), sub(even2, odd2));
}

// Returns the bits that are set in the magnitude of any result of the first pass.
PIXFEED_INLINE __m512i to_8x16(const Pairs& blocks, uint8_t* out, ptrdiff_t stride) {
  __m512i rows[4], columns[4], seen = _mm512_setzero_si512();
  eight_points<first_shift(8), first_bias(8)>(blocks, rows);
  for (const __m512i& two_rows : rows) seen = _mm512_or_si512(seen, _mm512_abs_epi16(two_rows));
  const __m512i top_a = pick<0x88>(rows[0], rows[1]), bottom_a = pick<0x88>(rows[2], rows[3]);
  const __m512i top_b = pick<0xdd>(rows[0], rows[1]), bottom_b = pick<0xdd>(rows[2], rows[3]);
  const Pairs turned{low_halves(top_a, bottom_a), low_halves(top_b, bottom_b), high_halves(top_a, bottom_a), high_halves(top_b, bottom_b)};
  eight_points<second_shift(8), second_bias(8)>(turned, columns);

  const __m512i left = _mm512_packus_epi16(columns[0], columns[1]), right = _mm512_packus_epi16(columns[2], columns[3]);
  for (const auto& order : kOrders.rows) {
    const __m512i four = _mm512_permutex2var_epi8(left, _mm512_load_si512(order), right);
    simd::store_block(out, _mm512_castsi512_si128(four));
    simd::store_block(out + stride, _mm512_extracti32x4_epi32(four, 1));
    simd::store_block(out + 2 * stride, _mm512_extracti32x4_epi32(four, 2));
    simd::store_block(out + 3 * stride, _mm512_extracti32x4_epi32(four, 3));
    out += 4 * stride;
  }
  return seen;
}

}  // namespace

bool inverse_dct(int size, const BlockRow& given) {
  if (size < 8) return avx2::inverse_dct(size, given);
  const BlockRow row = given;  // a copy, which the stores cannot alias
  __m512i seen = _mm512_setzero_si512();
  for (int i = 0; i < row.count; i += 2) {
    // An odd last block is done twice, the second time into the overrun.
    Block *const left = block_at(row, i), *const right = i + 1 < row.count ? block_at(row, i + 1) : left;
    seen = _mm512_or_si512(seen, to_8x16(take_blocks(left, right, row.quantizers), row.out + 8 * i, row.out_stride));
  }
  return _mm512_test_epi16_mask(seen, _mm512_set1_epi16(-kFirstPassLimit)) == 0;
}

}  // namespace pixfeed::jpeg::avx512
