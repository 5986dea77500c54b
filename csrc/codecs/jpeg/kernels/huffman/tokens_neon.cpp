#include "codecs/jpeg/kernels/kernels.h"
#include "base/simd/vector.h"

namespace pixfeed::jpeg::neon {

const Token* add_dcs(const Token* token, const Token* end, uint16_t origin, int length, int blocks_per_mcu, uint16_t* predictions) {
  // A block's number times this, modulo 65536, tells how far into its MCU it lies. Cb and Cr come last.
  const int share = (65535 + blocks_per_mcu) / blocks_per_mcu;
  const auto words = [](int value) { return vdupq_n_u16(uint16_t(value)); };
  const uint16x8_t first_cb = words((blocks_per_mcu - 2) * share), first_cr = words((blocks_per_mcu - 1) * share);
  uint16x8_t all = words(0), chroma = all, cr = all;
  const auto add = [&](uint16x8_t wanted) {
    const uint16x8_t first = vreinterpretq_u16_u32(vld1q_u32(token));
    const uint16x8_t second = vreinterpretq_u16_u32(vld1q_u32(token + 4));
    const uint16x8_t offsets = vsubq_u16(vuzp1q_u16(first, second), words(origin));
    wanted = vandq_u16(wanted, vcltq_u16(offsets, words(length)));
    const uint16x8_t dcs = vandq_u16(vbicq_u16(vuzp2q_u16(first, second), vtstq_u16(offsets, words(63))), wanted);
    const uint16x8_t fraction = vmulq_u16(vshrq_n_u16(offsets, 6), words(share));
    all = vaddq_u16(all, dcs);
    chroma = vaddq_u16(chroma, vandq_u16(dcs, vcgeq_u16(fraction, first_cb)));
    cr = vaddq_u16(cr, vandq_u16(dcs, vcgeq_u16(fraction, first_cr)));
    return vaddvq_u16(vshrq_n_u16(wanted, 15));
  };
  for (; end - token > 8 && position_of(token[7] - origin) < length; token += 8) add(words(0xffff));
  constexpr uint16_t kOrder[8] = {0, 1, 2, 3, 4, 5, 6, 7};
  token += add(vcltq_u16(vld1q_u16(kOrder), words(int(end - token))));

  const bool grey = blocks_per_mcu == 1;
  const uint16_t chroma_sum = grey ? 0 : vaddvq_u16(chroma), cr_sum = grey ? 0 : vaddvq_u16(cr);
  predictions[0] += vaddvq_u16(all) - chroma_sum;
  predictions[1] += chroma_sum - cr_sum;
  predictions[2] += cr_sum;
  return token;
}

}  // namespace pixfeed::jpeg::neon
