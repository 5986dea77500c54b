// YCbCr to RGB, with the 16-bit forms of colour_avx2.cpp.
#include "codecs/jpeg/kernels/kernels.h"
#include "base/simd/vector.h"

namespace pixfeed::jpeg::avx512 {
namespace {

using namespace simd;

PIXFEED_INLINE Ints words(int value) { return _mm512_set1_epi16(int16_t(value)); }

struct Rgb {
  Ints r, g, b;
};

PIXFEED_INLINE Rgb convert_words(Ints y, Ints cb_cr) {
  const auto weigh = [&](int cb, int cr) { return _mm512_maddubs_epi16(words(cr << 8 | cb), cb_cr); };
  const Ints green_low = _mm512_srai_epi16(weigh(13, 105), 8);
  return {_mm512_add_epi16(y, _mm512_mulhrs_epi16(weigh(0, 2), words(22970))),
          _mm512_sub_epi16(y, _mm512_mulhrs_epi16(_mm512_add_epi16(weigh(44, 91), green_low), words(256))),
          _mm512_add_epi16(y, _mm512_mulhrs_epi16(weigh(2, 0), words(29033)))};
}

}  // namespace

void to_rgb_planes(YCbCrRow row, int count, uint8_t* const* planes) {
  uint8_t *const r = planes[0], *const g = planes[1], *const b = planes[2];
  const Ints middle = _mm512_set1_epi8(-128), zero = splat(0);
  for (int x = 0; x < count; x += kBytes) {
    const Ints y = load_ints(row.y + x);
    const Ints cb = bit_xor(load_ints(row.cb + x), middle), cr = bit_xor(load_ints(row.cr + x), middle);
    const Rgb low = convert_words(zip_low8(y, zero), zip_low8(cb, cr));
    const Rgb high = convert_words(zip_high8(y, zero), zip_high8(cb, cr));
    store(r + x, pack_to_uint8(low.r, high.r));
    store(g + x, pack_to_uint8(low.g, high.g));
    store(b + x, pack_to_uint8(low.b, high.b));
  }
}

}  // namespace pixfeed::jpeg::avx512
