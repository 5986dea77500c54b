#include "codecs/jpeg/kernels/kernels.h"
#include "base/simd/vector.h"

namespace pixfeed::jpeg::avx2 {

size_t unstuff(const uint8_t*& source, const uint8_t* stop, const uint8_t* end, uint8_t* out) {
  const uint8_t* from = source;
  uint8_t* to = out;
  while (from < stop) {
    // A lone stuffed zero takes no branch: the bytes after it are always stored again, one place earlier.
    for (; stop - from >= 66; from += 32) {
      prefetch(from, 4096);
      const __m256i bytes = simd::load_ints(from);
      const uint32_t escapes = _mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(-1)));
      const uint32_t zeros = _mm256_movemask_epi8(_mm256_cmpeq_epi8(simd::load_ints(from + 1), _mm256_setzero_si256()));
      const uint32_t plain = _tzcnt_u32(escapes);
      simd::store(to, bytes);
      if (PIXFEED_RARELY((escapes & ((escapes - 1) | ~zeros | 1u << 31)) != 0)) {
        from += plain, to += plain;
        break;
      }
      simd::store(to + plain + 1, simd::load_ints(from + plain + 2));
      to += 31 + plain / 32;
    }
    const bool escape = *from == 0xff;
    if (escape && (end - from < 2 || from[1] != 0)) break;
    *to++ = *from;
    from += escape ? 2 : 1;
  }
  source = from;
  return to - out;
}

}  // namespace pixfeed::jpeg::avx2
