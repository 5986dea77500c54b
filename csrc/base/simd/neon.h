#pragma once

#include <arm_neon.h>

namespace pixfeed::simd {

// Wrapped, because MSVC gives every NEON type one name and the overloads would collide.
struct Ints {
  int32x4_t v;
};
struct Floats {
  float32x4_t v;
};
constexpr int kBlocks = 1;

PIXFEED_INLINE uint8x16_t bytes_of(Ints a) { return vreinterpretq_u8_s32(a.v); }
PIXFEED_INLINE int16x8_t halves_of(Ints a) { return vreinterpretq_s16_s32(a.v); }
PIXFEED_INLINE int64x2_t pairs_of(Ints a) { return vreinterpretq_s64_s32(a.v); }
PIXFEED_INLINE uint32x4_t unsigned_of(Ints a) { return vreinterpretq_u32_s32(a.v); }
PIXFEED_INLINE Ints from_halves(int16x8_t a) { return {vreinterpretq_s32_s16(a)}; }
PIXFEED_INLINE Ints from_bytes(uint8x16_t a) { return {vreinterpretq_s32_u8(a)}; }

PIXFEED_INLINE Ints load_ints(const void* p) { return from_bytes(vld1q_u8(static_cast<const uint8_t*>(p))); }
PIXFEED_INLINE Floats load_floats(const float* p) { return {vld1q_f32(p)}; }
PIXFEED_INLINE void store(void* p, Ints a) { vst1q_u8(static_cast<uint8_t*>(p), bytes_of(a)); }
PIXFEED_INLINE void store(float* p, Floats a) { vst1q_f32(p, a.v); }
PIXFEED_INLINE void stream(float* p, Floats a) { store(p, a); }
PIXFEED_INLINE void finish_streaming() {}
PIXFEED_INLINE Ints load_widened(const uint8_t* p) {
  uint32_t four;
  std::memcpy(&four, p, 4);
  return {vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(four)))))};
}
PIXFEED_INLINE Ints load_blocks(const uint8_t* const* rows, ptrdiff_t offset) { return load_ints(rows[0] + offset); }
PIXFEED_INLINE void store_blocks(uint8_t* const* rows, ptrdiff_t offset, Ints a) { store(rows[0] + offset, a); }
PIXFEED_INLINE Ints repeat_block(const void* p) { return load_ints(p); }
PIXFEED_INLINE Ints gather(const void* base, Ints offsets) {
  int32_t lanes[4];
  store(lanes, offsets);
  for (int32_t& lane : lanes) std::memcpy(&lane, static_cast<const uint8_t*>(base) + lane, 4);
  return load_ints(lanes);
}

PIXFEED_INLINE Ints splat(int32_t x) { return {vdupq_n_s32(x)}; }
PIXFEED_INLINE Ints add(Ints a, Ints b) {
  // Unsigned, because compilers treat this intrinsic as C's addition and sums may wrap on the way.
  return {vreinterpretq_s32_u32(vaddq_u32(vreinterpretq_u32_s32(a.v), vreinterpretq_u32_s32(b.v)))};
}
PIXFEED_INLINE Ints mul(Ints a, Ints b) { return {vmulq_s32(a.v, b.v)}; }
PIXFEED_INLINE Ints lesser(Ints a, Ints b) { return {vminq_s32(a.v, b.v)}; }
PIXFEED_INLINE Ints greater(Ints a, Ints b) { return {vmaxq_s32(a.v, b.v)}; }
PIXFEED_INLINE Ints bit_and(Ints a, Ints b) { return {vandq_s32(a.v, b.v)}; }
PIXFEED_INLINE Ints bit_or(Ints a, Ints b) { return {vorrq_s32(a.v, b.v)}; }
PIXFEED_INLINE Ints shift_left(Ints a, int bits) { return {vshlq_s32(a.v, vdupq_n_s32(bits))}; }
PIXFEED_INLINE Ints shift_right(Ints a, int bits) { return {vshlq_s32(a.v, vdupq_n_s32(-bits))}; }
PIXFEED_INLINE Ints dot_halves(Ints a, Ints b) {
  const int16x8_t x = halves_of(a), y = halves_of(b);
  return {vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y))};
}
PIXFEED_INLINE Ints add_dot_halves(Ints sum, Ints a, Ints b) { return add(sum, dot_halves(a, b)); }
PIXFEED_INLINE Ints high_bytes(Ints a) { return {vreinterpretq_s32_u16(vshrq_n_u16(vreinterpretq_u16_s32(a.v), 8))}; }

PIXFEED_INLINE Ints sub(Ints a, Ints b) { return {vreinterpretq_s32_u32(vsubq_u32(unsigned_of(a), unsigned_of(b)))}; }
PIXFEED_INLINE Ints bit_xor(Ints a, Ints b) { return {veorq_s32(a.v, b.v)}; }
PIXFEED_INLINE Ints shift_right_unsigned(Ints a, int bits) {
  return {vreinterpretq_s32_u32(vshlq_u32(unsigned_of(a), vdupq_n_s32(-bits)))};
}
PIXFEED_INLINE unsigned sign_bits(Ints a) {
  const uint32_t bits[4] = {1, 2, 4, 8};
  return vaddvq_u32(vandq_u32(vcltzq_s32(a.v), vld1q_u32(bits)));
}
PIXFEED_INLINE void store_narrowed(uint8_t* p, Ints a) {
  const int16x4_t halves = vqmovn_s32(a.v);
  const uint32_t four = vget_lane_u32(vreinterpret_u32_u8(vqmovun_s16(vcombine_s16(halves, halves))), 0);
  std::memcpy(p, &four, 4);
}

PIXFEED_INLINE Ints sub_halves(Ints a, Ints b) { return from_halves(vsubq_s16(halves_of(a), halves_of(b))); }
PIXFEED_INLINE Ints abs_halves(Ints a) { return from_halves(vabsq_s16(halves_of(a))); }
PIXFEED_INLINE Ints max_halves(Ints a, Ints b) { return from_halves(vmaxq_s16(halves_of(a), halves_of(b))); }
PIXFEED_INLINE Ints mul_high_halves(Ints a, Ints b) { return from_halves(vshrq_n_s16(vqdmulhq_s16(halves_of(a), halves_of(b)), 1)); }

PIXFEED_INLINE Ints add_bytes(Ints a, Ints b) { return from_bytes(vaddq_u8(bytes_of(a), bytes_of(b))); }
PIXFEED_INLINE Ints sub_bytes(Ints a, Ints b) { return from_bytes(vsubq_u8(bytes_of(a), bytes_of(b))); }
PIXFEED_INLINE Ints min_bytes(Ints a, Ints b) { return from_bytes(vminq_u8(bytes_of(a), bytes_of(b))); }
PIXFEED_INLINE Ints max_bytes(Ints a, Ints b) { return from_bytes(vmaxq_u8(bytes_of(a), bytes_of(b))); }
PIXFEED_INLINE Ints excess_bytes(Ints a, Ints b) { return from_bytes(vqsubq_u8(bytes_of(a), bytes_of(b))); }
PIXFEED_INLINE Ints mean_bytes(Ints a, Ints b) { return from_bytes(vrhaddq_u8(bytes_of(a), bytes_of(b))); }
PIXFEED_INLINE Ints slide_bytes(Ints a, Ints next) { return from_bytes(vextq_u8(bytes_of(a), bytes_of(next), 1)); }
PIXFEED_INLINE Ints sum_bytes(Ints a) { return {vreinterpretq_s32_u32(vpaddlq_u16(vpaddlq_u8(bytes_of(a))))}; }
PIXFEED_INLINE Ints weigh_bytes(Ints a, Ints weights) {
  const uint8x16_t x = bytes_of(a), w = bytes_of(weights);
  const uint16x8_t pairs = vpaddq_u16(vmull_u8(vget_low_u8(x), vget_low_u8(w)), vmull_high_u8(x, w));
  return {vreinterpretq_s32_u32(vpaddlq_u16(pairs))};
}
PIXFEED_INLINE Ints equal_bytes(Ints a, Ints b) { return from_bytes(vceqq_u8(bytes_of(a), bytes_of(b))); }
PIXFEED_INLINE Ints select_bytes(Ints mask, Ints yes, Ints no) {
  return from_bytes(vbslq_u8(vcltzq_s8(vreinterpretq_s8_s32(mask.v)), bytes_of(yes), bytes_of(no)));
}

PIXFEED_INLINE Ints shuffle_bytes(Ints a, Ints indices) { return from_bytes(vqtbl1q_u8(bytes_of(a), bytes_of(indices))); }
PIXFEED_INLINE Ints zip_low8(Ints a, Ints b) { return from_bytes(vzip1q_u8(bytes_of(a), bytes_of(b))); }
PIXFEED_INLINE Ints zip_high8(Ints a, Ints b) { return from_bytes(vzip2q_u8(bytes_of(a), bytes_of(b))); }
PIXFEED_INLINE Ints zip_low16(Ints a, Ints b) { return from_halves(vzip1q_s16(halves_of(a), halves_of(b))); }
PIXFEED_INLINE Ints zip_high16(Ints a, Ints b) { return from_halves(vzip2q_s16(halves_of(a), halves_of(b))); }
PIXFEED_INLINE Ints zip_low32(Ints a, Ints b) { return {vzip1q_s32(a.v, b.v)}; }
PIXFEED_INLINE Ints zip_high32(Ints a, Ints b) { return {vzip2q_s32(a.v, b.v)}; }
PIXFEED_INLINE Ints zip_low64(Ints a, Ints b) { return {vreinterpretq_s32_s64(vzip1q_s64(pairs_of(a), pairs_of(b)))}; }
PIXFEED_INLINE Ints zip_high64(Ints a, Ints b) { return {vreinterpretq_s32_s64(vzip2q_s64(pairs_of(a), pairs_of(b)))}; }
PIXFEED_INLINE Ints pack_to_int16(Ints a, Ints b) { return {vreinterpretq_s32_s16(vqmovn_high_s32(vqmovn_s32(a.v), b.v))}; }
PIXFEED_INLINE Ints pack_to_uint8(Ints a, Ints b) { return from_bytes(vqmovun_high_s16(vqmovun_s16(halves_of(a)), halves_of(b))); }
PIXFEED_INLINE Ints order_packed(Ints a) { return a; }

PIXFEED_INLINE Floats splat(float x) { return {vdupq_n_f32(x)}; }
PIXFEED_INLINE Floats add(Floats a, Floats b) { return {vaddq_f32(a.v, b.v)}; }
PIXFEED_INLINE Floats sub(Floats a, Floats b) { return {vsubq_f32(a.v, b.v)}; }
PIXFEED_INLINE Floats mul(Floats a, Floats b) { return {vmulq_f32(a.v, b.v)}; }
PIXFEED_INLINE Floats div(Floats a, Floats b) { return {vdivq_f32(a.v, b.v)}; }
PIXFEED_INLINE Floats lesser(Floats a, Floats b) { return {vminq_f32(a.v, b.v)}; }
PIXFEED_INLINE Floats greater(Floats a, Floats b) { return {vmaxq_f32(a.v, b.v)}; }
PIXFEED_INLINE Floats to_floats(Ints a) { return {vcvtq_f32_s32(a.v)}; }
PIXFEED_INLINE Ints round_to_even(Floats a) { return {vcvtnq_s32_f32(a.v)}; }
PIXFEED_INLINE Ints truncate(Floats a) { return {vcvtq_s32_f32(a.v)}; }
PIXFEED_INLINE Floats as_floats(Ints a) { return {vreinterpretq_f32_s32(a.v)}; }
PIXFEED_INLINE Ints as_ints(Floats a) { return {vreinterpretq_s32_f32(a.v)}; }
PIXFEED_INLINE Floats splat_blocks(const float* p) { return {vld1q_dup_f32(p)}; }
PIXFEED_INLINE Floats select(Ints mask, Floats yes, Floats no) { return {vbslq_f32(vreinterpretq_u32_s32(mask.v), yes.v, no.v)}; }

}  // namespace pixfeed::simd
