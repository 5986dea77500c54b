#include "codecs/jpeg/kernels/kernels.h"
#include "base/simd/vector.h"

namespace pixfeed::jpeg::avx2 {
namespace {

PIXFEED_INLINE __m256i words(int value) { return _mm256_set1_epi16(int16_t(value)); }

PIXFEED_INLINE uint16_t sum_of_words(__m256i values) {
  const __m256i pairs = _mm256_madd_epi16(values, words(1));
  __m128i sums = _mm_add_epi32(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1));
  sums = _mm_add_epi32(sums, _mm_shuffle_epi32(sums, 0x4e));
  return uint16_t(_mm_cvtsi128_si32(_mm_add_epi32(sums, _mm_shuffle_epi32(sums, 0xb1))));
}

}  // namespace

const Token* add_dcs(const Token* token, const Token* end, uint16_t origin, int length, int blocks_per_mcu, uint16_t* predictions) {
  // A block's number times this, modulo 65536, tells how far into its MCU it lies. Cb and Cr come last.
  const int share = (65535 + blocks_per_mcu) / blocks_per_mcu;
  const auto beyond = [&](__m256i fraction, int blocks) { return _mm256_cmpgt_epi16(fraction, words(blocks * share - 1 - 32768)); };
  const __m256i order = _mm256_setr_epi16(0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15);
  __m256i all = _mm256_setzero_si256(), chroma = all, cr = all;
  const auto add = [&](__m256i wanted) {
    prefetch(token, 1024);
    const __m256i first = simd::load_ints(token), second = simd::load_ints(token + 8);
    const __m256i offsets = _mm256_sub_epi16(_mm256_blend_epi16(first, _mm256_slli_epi32(second, 16), 0xaa), words(origin));
    wanted = _mm256_and_si256(wanted, _mm256_cmpgt_epi16(words(length), offsets));
    const __m256i is_dc = _mm256_cmpeq_epi16(_mm256_and_si256(offsets, words(63)), _mm256_setzero_si256());
    const __m256i values = _mm256_blend_epi16(_mm256_srli_epi32(first, 16), second, 0xaa);
    const __m256i dcs = _mm256_and_si256(_mm256_and_si256(values, is_dc), wanted);
    const __m256i fraction = _mm256_xor_si256(_mm256_mullo_epi16(_mm256_srli_epi16(offsets, 6), words(share)), words(-32768));
    all = _mm256_add_epi16(all, dcs);
    chroma = _mm256_add_epi16(chroma, _mm256_and_si256(dcs, beyond(fraction, blocks_per_mcu - 2)));
    cr = _mm256_add_epi16(cr, _mm256_and_si256(dcs, beyond(fraction, blocks_per_mcu - 1)));
    return _mm_popcnt_u32(_mm256_movemask_epi8(wanted)) / 2;
  };
  for (; end - token > 16 && position_of(token[15] - origin) < length; token += 16) add(words(-1));
  token += add(_mm256_cmpgt_epi16(words(int(end - token)), order));

  const uint16_t chroma_sum = blocks_per_mcu > 1 ? sum_of_words(chroma) : 0, cr_sum = sum_of_words(cr);
  predictions[0] += sum_of_words(all) - chroma_sum;
  predictions[1] += chroma_sum - cr_sum;
  predictions[2] += cr_sum;
  return token;
}

}  // namespace pixfeed::jpeg::avx2
