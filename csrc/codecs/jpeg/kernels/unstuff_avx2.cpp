#include "codecs/jpeg/huffman/bits.h"
#include "codecs/jpeg/kernels/kernels.h"
#include "base/simd/vector.h"

namespace pixfeed::jpeg::avx2 {

size_t unstuff(const uint8_t*& source, const uint8_t* stop, const uint8_t* end, uint8_t* out) {
  const uint8_t* from = source;
  uint8_t* to = out;
  while (from < stop) {
    if (stop - from >= 32) {
      prefetch(from, 1024);
      const __m256i bytes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), bytes);
      const uint32_t escapes = _mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(-1)));
      if (escapes == 0) {
        from += 32, to += 32;
        continue;
      }
      from += _tzcnt_u32(escapes), to += _tzcnt_u32(escapes);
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
