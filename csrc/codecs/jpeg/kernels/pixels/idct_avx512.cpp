// The full-size transform of idct_avx2.cpp, for two neighbouring blocks at once: one in each half of a vector.
#include "codecs/jpeg/kernels/pixels/idct_x86.h"

namespace pixfeed::jpeg::avx512 {
namespace {

struct Orders {
  alignas(64) uint8_t rows[2][64] = {};  // the upper and the lower four rows of both blocks' samples

  constexpr Orders() {
    for (int y = 0; y < 8; ++y)
      for (int x = 0; x < 16; ++x) rows[y / 4][y % 4 * 16 + x] = uint8_t(x % 8 / 4 * 64 + x / 8 * 32 + y / 4 * 16 + x % 4 * 4 + y % 4);
  }
};

constexpr Orders kOrders;

PIXFEED_INLINE __m512i low_halves(__m512i a, __m512i b) {
  return _mm512_permutex2var_epi64(a, _mm512_setr_epi64(0, 1, 8, 9, 4, 5, 12, 13), b);
}
PIXFEED_INLINE __m512i high_halves(__m512i a, __m512i b) {
  return _mm512_permutex2var_epi64(a, _mm512_setr_epi64(2, 3, 10, 11, 6, 7, 14, 15), b);
}

// Dequantizes in 16 bits, as libjpeg-turbo does, and leaves zeros.
PIXFEED_INLINE Pairs take_blocks(Block* left, Block* right, const Block* quantizers) {
  const auto part = [](const Block* block, int i) { return reinterpret_cast<const __m256i*>(block)[i]; };
  const auto take = [&](int i) {
    const __m512i values = _mm512_inserti64x4(_mm512_castsi256_si512(part(left, i)), part(right, i), 1);
    return _mm512_mullo_epi16(values, _mm512_broadcast_i64x4(part(quantizers, i)));
  };
  const Pairs taken{take(0), take(1), take(2), take(3)};
  for (int i = 0; i < 64; i += 32) store(left->values + i, splat(0)), store(right->values + i, splat(0));
  return taken;
}

PIXFEED_INLINE void store_rows(Columns columns, uint8_t* out, ptrdiff_t stride) {
  for (const auto& order : kOrders.rows) {
    const __m512i four = _mm512_permutex2var_epi8(columns.left, load_ints(order), columns.right);
    store_block(out, _mm512_castsi512_si128(four));
    store_block(out + stride, _mm512_extracti32x4_epi32(four, 1));
    store_block(out + 2 * stride, _mm512_extracti32x4_epi32(four, 2));
    store_block(out + 3 * stride, _mm512_extracti32x4_epi32(four, 3));
    out += 4 * stride;
  }
}

}  // namespace

bool inverse_dct(int size, const BlockRow& given) {
  if (size < 8) return avx2::inverse_dct(size, given);
  BlockRow row = given;  // a copy, which the stores cannot alias
  RangeCheck range;
  const auto first_pass = [&](int left) {
    return transform_columns(take_blocks(row.blocks, row.blocks + (left > 1 ? row.to_second : 0), row.quantizers), range);
  };
  Pairs next = first_pass(row.count);
  for (int left = row.count - 2; left > 0; left -= 2, row.out += 16) {
    row.blocks += row.to_third;
    const Pairs turned = next;
    next = first_pass(left);
    store_rows(transform_rows(turned), row.out, row.out_stride);
  }
  store_rows(transform_rows(next), row.out, row.out_stride);
  return range.passed();
}

}  // namespace pixfeed::jpeg::avx512
