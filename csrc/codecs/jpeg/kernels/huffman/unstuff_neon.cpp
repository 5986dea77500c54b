#include "codecs/jpeg/kernels/kernels.h"
#include "base/simd/vector.h"

namespace pixfeed::jpeg::neon {

size_t unstuff(const uint8_t*& source, const uint8_t* stop, const uint8_t* end, uint8_t* out) {
  const uint8_t* from = source;
  uint8_t* to = out;
  while (stop - from > 16) {
    const uint8x16_t bytes = vld1q_u8(from);
    vst1q_u8(to, bytes);
    const uint16x8_t found = vreinterpretq_u16_u8(vceqq_u8(bytes, vdupq_n_u8(0xff)));
    const uint64_t escapes = vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(found, 4)), 0);  // four bits for each byte
    if (escapes == 0) {
      from += 16, to += 16;
      continue;
    }
    const int plain = lowest_bit(escapes) / 4;
    if (from[plain + 1] != 0) break;
    from += plain + 2, to += plain + 1;
  }
  source = from;
  return (to - out) + scalar::unstuff(source, stop, end, to);
}

}  // namespace pixfeed::jpeg::neon
