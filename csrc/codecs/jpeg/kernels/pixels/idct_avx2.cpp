#include "codecs/jpeg/kernels/pixels/idct_x86.h"

namespace pixfeed::jpeg::avx2 {
namespace {

PIXFEED_INLINE int pair(int first, int second) { return int(uint32_t(second) << 16 | uint16_t(first)); }
PIXFEED_INLINE __m256i low_halves(__m256i a, __m256i b) { return _mm256_inserti128_si256(a, _mm256_castsi256_si128(b), 1); }
PIXFEED_INLINE __m256i high_halves(__m256i a, __m256i b) { return _mm256_permute2x128_si256(a, b, 0x31); }

// Dequantizes in 16 bits, as libjpeg-turbo does, and leaves zeros.
PIXFEED_INLINE Pairs take_block(Block* block, const Block* quantizers) {
  const auto take = [&](int i) {
    const __m256i values = load_ints(block->values + 16 * i);
    store(block->values + 16 * i, splat(0));
    return _mm256_mullo_epi16(values, load_ints(quantizers->values + 16 * i));
  };
  return {take(0), take(1), take(2), take(3)};
}

// Each pass is one long chain, so those of different blocks take turns. An odd last block is done twice, the second
// time into the overrun.
bool to_8x8(BlockRow row) {
  RangeCheck range;
  const auto first_pass = [&](Block* block) { return transform_columns(take_block(block, row.quantizers), range); };
  const __m256i by_rows = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
  const ptrdiff_t stride = row.out_stride;
  Pairs one = first_pass(row.blocks);
  for (int left = row.count; left > 0; left -= 2, row.blocks += row.to_third, row.out += 16) {
    const Pairs other = first_pass(row.blocks + (left > 1 ? row.to_second : 0));
    const Columns a = transform_rows(one);
    if (left > 2) one = first_pass(row.blocks + row.to_third);
    const Columns b = transform_rows(other);
    __m256i rows[] = {a.left, a.right, b.left, b.right};
    for (__m256i& four : rows) four = shuffle_bytes(four, by_rows);
    transpose_blocks(rows[0], rows[1], rows[2], rows[3]);
    for (int y = 0; y < 4; ++y) {
      store_block(row.out + y * stride, _mm256_castsi256_si128(rows[y]));
      store_block(row.out + (y + 4) * stride, _mm256_extracti128_si256(rows[y], 1));
    }
  }
  return range.passed();
}

// One pair of weights for each half of a vector.
PIXFEED_INLINE __m256i weigh_halves(__m256i pairs, int low, int high) {
  return _mm256_madd_epi16(pairs, _mm256_setr_epi32(low, low, low, low, high, high, high, high));
}

PIXFEED_INLINE void to_4x4(const Pairs& block, uint8_t* out, ptrdiff_t stride, RangeCheck& range) {
  constexpr int kFirst = first_shift(4), kSecond = second_shift(4);
  const __m256i dc = add(weigh(block.f04, 16384, 0), _mm256_set1_epi32(first_bias(4)));
  const __m256i turn = weigh(block.f26, 15137, -6270), even0 = add(dc, turn), even1 = sub(dc, turn);
  const __m256i odd0 = weigh_odd(block, 20995, 7373, -4926, -4176), odd1 = weigh_odd(block, 8697, -17799, 11893, -1730);
  const __m256i rows01 = narrow<kFirst>(add(even0, odd0), add(even1, odd1));
  const __m256i rows23 = narrow<kFirst>(sub(even1, odd1), sub(even0, odd0));
  range.see(rows01);
  range.see(rows23);

  // The low halves hold the even frequencies of the four rows, and the high halves the odd.
  const __m256i a = pick<0x88>(rows01, rows23), b = pick<0xdd>(rows01, rows23);
  const __m256i outer = add(weigh_halves(a, pair(16384, 0), pair(20995, 7373)), weigh_halves(b, pair(15137, -6270), pair(-4926, -4176)));
  const __m256i inner = add(weigh_halves(a, pair(16384, 0), pair(8697, -17799)), weigh_halves(b, pair(-15137, 6270), pair(11893, -1730)));
  const __m256i even = add(low_halves(outer, inner), _mm256_set1_epi32(second_bias(4)));
  const __m256i odd = high_halves(outer, inner);
  const __m256i columns_0312 = narrow<kSecond>(add(even, odd), sub(even, odd));
  const __m128i bytes = _mm_packus_epi16(_mm256_castsi256_si128(columns_0312), _mm256_extracti128_si256(columns_0312, 1));
  const __m128i rows = _mm_shuffle_epi8(bytes, _mm_setr_epi8(0, 8, 12, 4, 1, 9, 13, 5, 2, 10, 14, 6, 3, 11, 15, 7));
  const int32_t samples[4] = {_mm_cvtsi128_si32(rows), _mm_extract_epi32(rows, 1), _mm_extract_epi32(rows, 2), _mm_extract_epi32(rows, 3)};
  for (int row = 0; row < 4; ++row) std::memcpy(out + row * stride, samples + row, 4);
}

// The DC's weight of 32768 fits 16 bits only when negated.
PIXFEED_INLINE void to_2x2(const Pairs& block, uint8_t* out, ptrdiff_t stride, RangeCheck& range) {
  constexpr int kFirst = first_shift(2), kSecond = second_shift(2);
  const __m256i even = sub(_mm256_set1_epi32(first_bias(2)), weigh(block.f04, -32768, 0));
  const __m256i odd = weigh_odd(block, 29692, -10426, 6967, -5906);
  const __m256i rows = narrow<kFirst>(add(even, odd), sub(even, odd));
  range.see(rows);

  const int dc = pair(-32768, 0), w13 = pair(29692, -10426), w57 = pair(6967, -5906);
  const __m256i terms = _mm256_madd_epi16(rows, _mm256_setr_epi32(dc, 0, dc, 0, w13, w57, w13, w57));
  const __m128i evens = _mm_sub_epi32(_mm_set1_epi32(second_bias(2)), _mm_shuffle_epi32(_mm256_castsi256_si128(terms), 0xa0));
  const __m128i odd_terms = _mm256_extracti128_si256(terms, 1);
  const __m128i odds = _mm_add_epi32(odd_terms, _mm_shuffle_epi32(odd_terms, 0xb1));
  const __m128i wide = _mm_srai_epi32(_mm_add_epi32(evens, _mm_sign_epi32(odds, _mm_setr_epi32(1, -1, 1, -1))), kSecond);
  const __m128i shorts = _mm_packs_epi32(wide, wide);
  const uint32_t samples = _mm_cvtsi128_si32(_mm_packus_epi16(shorts, shorts));
  const uint16_t top = uint16_t(samples), bottom = uint16_t(samples >> 16);
  std::memcpy(out, &top, 2);
  std::memcpy(out + stride, &bottom, 2);
}

template <int kSize> bool transform(BlockRow row) {
  RangeCheck range;
  for (int i = 0; i < row.count; ++i) {
    Block* const block = block_at(row, i);
    uint8_t* const out = row.out + i * kSize;
    if constexpr (kSize == 4) to_4x4(take_block(block, row.quantizers), out, row.out_stride, range);
    if constexpr (kSize == 2) to_2x2(take_block(block, row.quantizers), out, row.out_stride, range);
    if constexpr (kSize == 1) {
      if (!dc_to_sample(*block, *row.quantizers, out)) return false;
      take_block(block, row.quantizers);  // only to clear it
    }
  }
  return range.passed();
}

}  // namespace

bool inverse_dct(int size, const BlockRow& row) {
  return size == 8 ? to_8x8(row) : size == 4 ? transform<4>(row) : size == 2 ? transform<2>(row) : transform<1>(row);
}

}  // namespace pixfeed::jpeg::avx2
