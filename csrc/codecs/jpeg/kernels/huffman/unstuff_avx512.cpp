#include "codecs/jpeg/kernels/kernels.h"
#include "base/simd/vector.h"

namespace pixfeed::jpeg::avx512 {

// No branch depends on the stuffed zeros. Markers and the last bytes are left to the AVX2 form.
size_t unstuff(const uint8_t*& source, const uint8_t* stop, const uint8_t* end, uint8_t* out) {
  const uint8_t* from = source;
  uint8_t* to = out;
  uint64_t carry = 0;  // whether the next byte is a stuffed zero
  for (; stop - from > 64; from += 64) {
    prefetch(from, 4096);
    const __m512i bytes = _mm512_loadu_si512(from), following = _mm512_loadu_si512(from + 1);
    const uint64_t escapes = _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(-1));
    if (_mm512_mask_test_epi8_mask(escapes, following, following)) break;
    const uint64_t kept = ~(escapes << 1 | carry);
    _mm512_storeu_si512(to, _mm512_mask_compress_epi8(bytes, kept, bytes));
    to += _mm_popcnt_u64(kept);
    carry = escapes >> 63;
  }
  source = from + carry;
  return (to - out) + avx2::unstuff(source, stop, end, to);
}

}  // namespace pixfeed::jpeg::avx512
