// Chroma upsampling and YCbCr to RGB, with libjpeg's rounding.
#include "codecs/jpeg/kernels/kernels.h"
#include "base/simd/vector.h"

namespace pixfeed::jpeg::neon {
namespace {

PIXFEED_INLINE uint16x8_t three_to_one(const uint8_t* heavy, const uint8_t* light) {
  return vmlal_u8(vmovl_u8(vld1_u8(light)), vld1_u8(heavy), vdup_n_u8(3));
}

// The same 16-bit forms as in colour_x86.h.
PIXFEED_INLINE uint8x8x3_t convert_half(uint8x8_t luma, int8x8_t cb, int8x8_t cr) {
  const int16x8_t y = vreinterpretq_s16_u16(vmovl_u8(luma));
  const auto weigh = [&](int8_t of_cb, int8_t of_cr) { return vmlal_s8(vmull_s8(cb, vdup_n_s8(of_cb)), cr, vdup_n_s8(of_cr)); };
  const int16x8_t green = vrshrq_n_s16(vsraq_n_s16(weigh(44, 91), weigh(13, 105), 8), 7);
  return {{vqmovun_s16(vaddq_s16(y, vqrdmulhq_n_s16(vshll_n_s8(cr, 1), 22970))), vqmovun_s16(vsubq_s16(y, green)),
           vqmovun_s16(vaddq_s16(y, vqrdmulhq_n_s16(vshll_n_s8(cb, 1), 29033)))}};
}

PIXFEED_INLINE uint8x16x3_t convert(YCbCrRow row, int x) {
  const auto centred = [&](const uint8_t* from) { return vreinterpretq_s8_u8(veorq_u8(vld1q_u8(from + x), vdupq_n_u8(128))); };
  const uint8x16_t y = vld1q_u8(row.y + x);
  const int8x16_t cb = centred(row.cb), cr = centred(row.cr);
  const uint8x8x3_t low = convert_half(vget_low_u8(y), vget_low_s8(cb), vget_low_s8(cr));
  const uint8x8x3_t high = convert_half(vget_high_u8(y), vget_high_s8(cb), vget_high_s8(cr));
  return {{vcombine_u8(low.val[0], high.val[0]), vcombine_u8(low.val[1], high.val[1]), vcombine_u8(low.val[2], high.val[2])}};
}

}  // namespace

void double_by_repeating(const uint8_t* row, int count, uint8_t* out) {
  for (int x = 0; x < count; x += 16) {
    const uint8x16x2_t twice{{vld1q_u8(row + x), vld1q_u8(row + x)}};
    vst2q_u8(out + 2 * x, twice);
  }
}

void double_across(const uint8_t* row, int count, uint8_t* out) {
  for (int x = 0; x < count; x += 8) {
    const uint16x8_t left = three_to_one(row + x, row + x - 1), right = three_to_one(row + x, row + x + 1);
    const uint8x8x2_t pairs{{vshrn_n_u16(vaddq_u16(left, vdupq_n_u16(1)), 2), vrshrn_n_u16(right, 2)}};
    vst2_u8(out + 2 * x, pairs);
  }
}

void double_across_and_down(const uint8_t* nearer, const uint8_t* farther, int count, uint8_t* out) {
  const auto columns = [=](int x) { return three_to_one(nearer + x, farther + x); };
  for (int x = 0; x < count; x += 8) {
    const uint16x8_t own = vmlaq_n_u16(vdupq_n_u16(7), columns(x), 3);
    const uint16x8_t left = vaddq_u16(vaddq_u16(own, vdupq_n_u16(1)), columns(x - 1));
    const uint8x8x2_t pairs{{vshrn_n_u16(left, 4), vshrn_n_u16(vaddq_u16(own, columns(x + 1)), 4)}};
    vst2_u8(out + 2 * x, pairs);
  }
}

void to_rgb_planes(YCbCrRow row, int count, uint8_t* const* planes) {
  uint8_t *const r = planes[0], *const g = planes[1], *const b = planes[2];
  for (int x = 0; x < count; x += 16) {
    const uint8x16x3_t rgb = convert(row, x);
    vst1q_u8(r + x, rgb.val[0]);
    vst1q_u8(g + x, rgb.val[1]);
    vst1q_u8(b + x, rgb.val[2]);
  }
}

void to_rgb_pixels(YCbCrRow row, int count, bool bgr, uint8_t* pixels) {
  if (count < 16) return scalar::to_rgb_pixels(row, count, bgr, pixels);
  for (int next = 0; next < count; next += 16) {
    const int x = next + 16 <= count ? next : count - 16;  // the last step overlaps the one before
    const uint8x16x3_t rgb = convert(row, x), reversed{{rgb.val[2], rgb.val[1], rgb.val[0]}};
    if (bgr) vst3q_u8(pixels + 3 * x, reversed);
    else vst3q_u8(pixels + 3 * x, rgb);
  }
}

}  // namespace pixfeed::jpeg::neon
