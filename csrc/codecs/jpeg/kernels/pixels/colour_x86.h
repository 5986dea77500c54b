// YCbCr to RGB with libjpeg's rounding, for colour_avx2.cpp and colour_avx512.cpp.
#pragma once

#include "codecs/jpeg/kernels/kernels.h"
#include "base/simd/vector.h"

namespace pixfeed::jpeg::PIXFEED_ISA {
namespace {

using namespace simd;

PIXFEED_INLINE Ints words(int value) { return PIXFEED_MM(set1_epi16)(int16_t(value)); }
PIXFEED_INLINE Ints byte_pairs(int first, int second) { return words(second << 8 | first); }

struct Rgb {
  Ints r, g, b;
};

// libjpeg adds 91881 Cr, -22554 Cb - 46802 Cr and 116130 Cb, each over 65536 and rounded.
// These 16-bit forms give the same for every Cb and Cr.
PIXFEED_INLINE Rgb convert_words(Ints y, Ints cb_cr) {
  const auto weigh = [&](int cb, int cr) { return PIXFEED_MM(maddubs_epi16)(byte_pairs(cb, cr), cb_cr); };
  const auto scale = [](Ints value, int weight) { return PIXFEED_MM(mulhrs_epi16)(value, words(weight)); };
  const Ints green = PIXFEED_MM(add_epi16)(weigh(44, 91), PIXFEED_MM(srai_epi16)(weigh(13, 105), 8));
  return {PIXFEED_MM(add_epi16)(y, scale(weigh(0, 2), 22970)), sub_halves(y, scale(green, 256)),
          PIXFEED_MM(add_epi16)(y, scale(weigh(2, 0), 29033))};
}

PIXFEED_INLINE Rgb convert(YCbCrRow row, int x) {
  const Ints middle = byte_pairs(128, 128), y = load_ints(row.y + x);
  const Ints cb = bit_xor(load_ints(row.cb + x), middle), cr = bit_xor(load_ints(row.cr + x), middle);
  const Rgb low = convert_words(zip_low8(y, splat(0)), zip_low8(cb, cr)), high = convert_words(zip_high8(y, splat(0)), zip_high8(cb, cr));
  return {pack_to_uint8(low.r, high.r), pack_to_uint8(low.g, high.g), pack_to_uint8(low.b, high.b)};
}

}  // namespace

void to_rgb_planes(YCbCrRow row, int count, uint8_t* const* planes) {
  uint8_t *const r = planes[0], *const g = planes[1], *const b = planes[2];
  for (int x = 0; x < count; x += kBytes) {
    const Rgb rgb = convert(row, x);
    store(r + x, rgb.r), store(g + x, rgb.g), store(b + x, rgb.b);
  }
}

}  // namespace pixfeed::jpeg::PIXFEED_ISA
