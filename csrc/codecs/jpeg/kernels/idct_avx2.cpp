// The weights of idct.h, applied two at a time.
#include "codecs/jpeg/kernels/idct.h"
#include "codecs/jpeg/kernels/kernels.h"
#include "base/simd/vector.h"

namespace pixfeed::jpeg::avx2 {
namespace {

// Eight columns or rows, with their frequencies in pairs.
struct Pairs {
  __m256i f04, f26, f13, f57;
};

PIXFEED_INLINE int pair(int first, int second) { return int(uint32_t(second) << 16 | uint16_t(first)); }
PIXFEED_INLINE __m256i weigh(__m256i pairs, int first, int second) {
  return _mm256_madd_epi16(pairs, _mm256_set1_epi32(pair(first, second)));
}
PIXFEED_INLINE __m256i add(__m256i a, __m256i b) { return _mm256_add_epi32(a, b); }
PIXFEED_INLINE __m256i subtract(__m256i a, __m256i b) { return _mm256_sub_epi32(a, b); }
PIXFEED_INLINE __m256i weigh_odd(const Pairs& in, int w1, int w3, int w5, int w7) {
  return add(weigh(in.f13, w1, w3), weigh(in.f57, w5, w7));
}
template <int kShift> PIXFEED_INLINE __m256i narrow(__m256i a, __m256i b) {
  return _mm256_packs_epi32(_mm256_srai_epi32(a, kShift), _mm256_srai_epi32(b, kShift));
}
template <int kOrder> PIXFEED_INLINE __m256i pick(__m256i a, __m256i b) {
  return _mm256_castps_si256(_mm256_shuffle_ps(_mm256_castsi256_ps(a), _mm256_castsi256_ps(b), kOrder));
}
PIXFEED_INLINE __m256i low_halves(__m256i a, __m256i b) { return _mm256_inserti128_si256(a, _mm256_castsi256_si128(b), 1); }
PIXFEED_INLINE __m256i high_halves(__m256i a, __m256i b) { return _mm256_permute2x128_si256(a, b, 0x31); }

class RangeCheck {
 public:
  void see(__m256i values) { seen_ = _mm256_or_si256(seen_, _mm256_abs_epi16(values)); }
  bool passed() const { return _mm256_testz_si256(seen_, _mm256_set1_epi16(-kFirstPassLimit)); }

 private:
  __m256i seen_ = _mm256_setzero_si256();
};

// Dequantizes in 16 bits, as libjpeg-turbo does, and leaves zeros.
PIXFEED_INLINE Pairs take_block(Block* block, const int16_t* quantizers) {
  const auto take = [&](int i) {
    __m256i* const rows = reinterpret_cast<__m256i*>(block) + 2 * i;
    const __m256i values = _mm256_blend_epi16(_mm256_srli_epi32(rows[0], 16), rows[1], 0xaa);
    rows[0] = rows[1] = _mm256_setzero_si256();
    return _mm256_mullo_epi16(values, reinterpret_cast<const __m256i*>(quantizers)[i]);
  };
  return {take(0), take(1), take(2), take(3)};
}

// out[i] holds outputs 2i and 2i + 1 of four lines, and in its high half those of the other four.
template <int kShift, int kBias> PIXFEED_INLINE void eight_points(const Pairs& in, __m256i (&out)[4]) {
  const __m256i bias = _mm256_set1_epi32(kBias);
  const __m256i sum = add(weigh(in.f04, 8192, 8192), bias), difference = add(weigh(in.f04, 8192, -8192), bias);
  const __m256i outer = weigh(in.f26, 10703, 4433), inner = weigh(in.f26, 4433, -10704);
  const __m256i even0 = add(sum, outer), even1 = add(difference, inner);
  const __m256i odd0 = weigh_odd(in, 11363, 9633, 6437, 2260), odd1 = weigh_odd(in, 9633, -2259, -11362, -6436);
  out[0] = narrow<kShift>(add(even0, odd0), add(even1, odd1));
  out[3] = narrow<kShift>(subtract(even1, odd1), subtract(even0, odd0));
  const __m256i even2 = subtract(difference, inner), even3 = subtract(sum, outer);
  const __m256i odd2 = weigh_odd(in, 6437, -11362, 2261, 9633), odd3 = weigh_odd(in, 2260, -6436, 9633, -11363);
  out[1] = narrow<kShift>(add(even2, odd2), add(even3, odd3));
  out[2] = narrow<kShift>(subtract(even3, odd3), subtract(even2, odd2));
}

PIXFEED_INLINE void store_two_rows(__m128i rows, uint8_t* out, ptrdiff_t stride) {
  _mm_storel_epi64(reinterpret_cast<__m128i*>(out), rows);
  _mm_storeh_pi(reinterpret_cast<__m64*>(out + stride), _mm_castsi128_ps(rows));
}

PIXFEED_INLINE void to_8x8(const Pairs& block, uint8_t* out, ptrdiff_t stride, RangeCheck& range) {
  __m256i rows[4], columns[4];
  eight_points<first_shift(8), first_bias(8)>(block, rows);
  for (const __m256i& two_rows : rows) range.see(two_rows);
  const __m256i top_a = pick<0x88>(rows[0], rows[1]), bottom_a = pick<0x88>(rows[2], rows[3]);
  const __m256i top_b = pick<0xdd>(rows[0], rows[1]), bottom_b = pick<0xdd>(rows[2], rows[3]);
  const Pairs turned{low_halves(top_a, bottom_a), low_halves(top_b, bottom_b), high_halves(top_a, bottom_a), high_halves(top_b, bottom_b)};
  eight_points<second_shift(8), second_bias(8)>(turned, columns);

  const __m256i by_rows = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
  const __m256i left = _mm256_shuffle_epi8(_mm256_packus_epi16(columns[0], columns[1]), by_rows);
  const __m256i right = _mm256_shuffle_epi8(_mm256_packus_epi16(columns[2], columns[3]), by_rows);
  const __m256i rows_0145 = _mm256_unpacklo_epi32(left, right), rows_2367 = _mm256_unpackhi_epi32(left, right);
  store_two_rows(_mm256_castsi256_si128(rows_0145), out, stride);
  store_two_rows(_mm256_castsi256_si128(rows_2367), out + 2 * stride, stride);
  store_two_rows(_mm256_extracti128_si256(rows_0145, 1), out + 4 * stride, stride);
  store_two_rows(_mm256_extracti128_si256(rows_2367, 1), out + 6 * stride, stride);
}

// One pair of weights for each half of a vector.
PIXFEED_INLINE __m256i weigh_halves(__m256i pairs, int low, int high) {
  return _mm256_madd_epi16(pairs, _mm256_setr_epi32(low, low, low, low, high, high, high, high));
}

PIXFEED_INLINE void to_4x4(const Pairs& block, uint8_t* out, ptrdiff_t stride, RangeCheck& range) {
  constexpr int kFirst = first_shift(4), kSecond = second_shift(4);
  const __m256i dc = add(weigh(block.f04, 16384, 0), _mm256_set1_epi32(first_bias(4)));
  const __m256i turn = weigh(block.f26, 15137, -6270), even0 = add(dc, turn), even1 = subtract(dc, turn);
  const __m256i odd0 = weigh_odd(block, 20995, 7373, -4926, -4176), odd1 = weigh_odd(block, 8697, -17799, 11893, -1730);
  const __m256i rows01 = narrow<kFirst>(add(even0, odd0), add(even1, odd1));
  const __m256i rows23 = narrow<kFirst>(subtract(even1, odd1), subtract(even0, odd0));
  range.see(rows01);
  range.see(rows23);

  // The low halves hold the even frequencies of the four rows, and the high halves the odd.
  const __m256i a = pick<0x88>(rows01, rows23), b = pick<0xdd>(rows01, rows23);
  const __m256i outer = add(weigh_halves(a, pair(16384, 0), pair(20995, 7373)), weigh_halves(b, pair(15137, -6270), pair(-4926, -4176)));
  const __m256i inner = add(weigh_halves(a, pair(16384, 0), pair(8697, -17799)), weigh_halves(b, pair(-15137, 6270), pair(11893, -1730)));
  const __m256i even = add(low_halves(outer, inner), _mm256_set1_epi32(second_bias(4)));
  const __m256i odd = high_halves(outer, inner);
  const __m256i columns_0312 = narrow<kSecond>(add(even, odd), subtract(even, odd));
  const __m128i bytes = _mm_packus_epi16(_mm256_castsi256_si128(columns_0312), _mm256_extracti128_si256(columns_0312, 1));
  const __m128i rows = _mm_shuffle_epi8(bytes, _mm_setr_epi8(0, 8, 12, 4, 1, 9, 13, 5, 2, 10, 14, 6, 3, 11, 15, 7));
  const int32_t samples[4] = {_mm_cvtsi128_si32(rows), _mm_extract_epi32(rows, 1), _mm_extract_epi32(rows, 2), _mm_extract_epi32(rows, 3)};
  for (int row = 0; row < 4; ++row) std::memcpy(out + row * stride, samples + row, 4);
}

// The DC's weight of 32768 fits 16 bits only when negated.
PIXFEED_INLINE void to_2x2(const Pairs& block, uint8_t* out, ptrdiff_t stride, RangeCheck& range) {
  constexpr int kFirst = first_shift(2), kSecond = second_shift(2);
  const __m256i even = subtract(_mm256_set1_epi32(first_bias(2)), weigh(block.f04, -32768, 0));
  const __m256i odd = weigh_odd(block, 29692, -10426, 6967, -5906);
  const __m256i rows = narrow<kFirst>(add(even, odd), subtract(even, odd));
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
    if constexpr (kSize == 8) to_8x8(take_block(block, row.quantizers), out, row.out_stride, range);
    if constexpr (kSize == 4) to_4x4(take_block(block, row.quantizers), out, row.out_stride, range);
    if constexpr (kSize == 2) to_2x2(take_block(block, row.quantizers), out, row.out_stride, range);
    if constexpr (kSize == 1) {
      if (!dc_to_sample(*block, row.quantizers, out)) return false;
      take_block(block, row.quantizers);  // only to clear it
    }
  }
  return range.passed();
}

}  // namespace

bool inverse_dct(int size, const BlockRow& row) {
  return size == 8 ? transform<8>(row) : size == 4 ? transform<4>(row) : size == 2 ? transform<2>(row) : transform<1>(row);
}

}  // namespace pixfeed::jpeg::avx2
