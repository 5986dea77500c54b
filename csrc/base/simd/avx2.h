#pragma once

#include <immintrin.h>

namespace pixfeed::simd {

using Ints = __m256i;
using Floats = __m256;
constexpr int kBlocks = 2;

// Memory. No alignment is needed.
PIXFEED_INLINE Ints load_ints(const void* p) { return _mm256_loadu_si256(static_cast<const __m256i*>(p)); }
PIXFEED_INLINE Floats load_floats(const float* p) { return _mm256_loadu_ps(p); }
PIXFEED_INLINE void store(void* p, Ints v) { _mm256_storeu_si256(static_cast<__m256i*>(p), v); }
PIXFEED_INLINE void store(float* p, Floats v) { _mm256_storeu_ps(p, v); }
// A store past the cache, to a multiple of 16 bytes. Other threads may not see it until `finish_streaming`.
PIXFEED_INLINE void stream(float* p, Floats v) {
  _mm_stream_ps(p, _mm256_castps256_ps128(v));
  _mm_stream_ps(p + 4, _mm256_extractf128_ps(v, 1));
}
PIXFEED_INLINE void finish_streaming() { _mm_sfence(); }
// One byte into each lane.
PIXFEED_INLINE Ints load_widened(const uint8_t* p) { return _mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(p))); }
// Block b is the 16 bytes at rows[4 * b] + offset, so that transpose_blocks puts row r in lane r.
PIXFEED_INLINE Ints load_blocks(const uint8_t* const* rows, ptrdiff_t offset) {
  const __m128i low = _mm_loadu_si128(reinterpret_cast<const __m128i*>(rows[0] + offset));
  const __m128i high = _mm_loadu_si128(reinterpret_cast<const __m128i*>(rows[4] + offset));
  return _mm256_inserti128_si256(_mm256_castsi128_si256(low), high, 1);
}
PIXFEED_INLINE void store_blocks(uint8_t* const* rows, ptrdiff_t offset, Ints v) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(rows[0] + offset), _mm256_castsi256_si128(v));
  _mm_storeu_si128(reinterpret_cast<__m128i*>(rows[4] + offset), _mm256_extracti128_si256(v, 1));
}
PIXFEED_INLINE Ints repeat_block(const void* p) { return _mm256_broadcastsi128_si256(_mm_loadu_si128(static_cast<const __m128i*>(p))); }
// Each lane is the four bytes at base + offsets[lane].
PIXFEED_INLINE Ints gather(const void* base, Ints offsets) { return _mm256_i32gather_epi32(static_cast<const int*>(base), offsets, 1); }

// 32-bit integer lanes.
PIXFEED_INLINE Ints splat(int32_t x) { return _mm256_set1_epi32(x); }
PIXFEED_INLINE Ints add(Ints a, Ints b) { return _mm256_add_epi32(a, b); }
PIXFEED_INLINE Ints mul(Ints a, Ints b) { return _mm256_mullo_epi32(a, b); }
PIXFEED_INLINE Ints lesser(Ints a, Ints b) { return _mm256_min_epi32(a, b); }
PIXFEED_INLINE Ints greater(Ints a, Ints b) { return _mm256_max_epi32(a, b); }
PIXFEED_INLINE Ints bit_and(Ints a, Ints b) { return _mm256_and_si256(a, b); }
PIXFEED_INLINE Ints bit_or(Ints a, Ints b) { return _mm256_or_si256(a, b); }
PIXFEED_INLINE Ints shift_left(Ints a, int bits) { return _mm256_slli_epi32(a, bits); }
// Keeps the sign.
PIXFEED_INLINE Ints shift_right(Ints a, int bits) { return _mm256_srai_epi32(a, bits); }
// Each lane holds two signed 16-bit halves; the result is a.low * b.low + a.high * b.high.
PIXFEED_INLINE Ints dot_halves(Ints a, Ints b) { return _mm256_madd_epi16(a, b); }
PIXFEED_INLINE Ints add_dot_halves(Ints sum, Ints a, Ints b) { return add(sum, dot_halves(a, b)); }
// The high byte of each 16-bit half.
PIXFEED_INLINE Ints high_bytes(Ints a) { return _mm256_srli_epi16(a, 8); }

PIXFEED_INLINE Ints sub(Ints a, Ints b) { return _mm256_sub_epi32(a, b); }
PIXFEED_INLINE Ints bit_xor(Ints a, Ints b) { return _mm256_xor_si256(a, b); }
PIXFEED_INLINE Ints shift_right_unsigned(Ints a, int bits) { return _mm256_srli_epi32(a, bits); }
// Bit n is set where lane n is negative.
PIXFEED_INLINE unsigned sign_bits(Ints a) { return static_cast<unsigned>(_mm256_movemask_ps(_mm256_castsi256_ps(a))); }
// One byte from each lane, clamped to 0..255.
PIXFEED_INLINE void store_narrowed(uint8_t* p, Ints a) {
  const __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128(a), _mm256_extracti128_si256(a, 1));
  _mm_storel_epi64(reinterpret_cast<__m128i*>(p), _mm_packus_epi16(halves, halves));
}

// The same registers as signed 16-bit halves.
PIXFEED_INLINE Ints sub_halves(Ints a, Ints b) { return _mm256_sub_epi16(a, b); }
PIXFEED_INLINE Ints abs_halves(Ints a) { return _mm256_abs_epi16(a); }
PIXFEED_INLINE Ints max_halves(Ints a, Ints b) { return _mm256_max_epi16(a, b); }
// (a * b) >> 16.
PIXFEED_INLINE Ints mul_high_halves(Ints a, Ints b) { return _mm256_mulhi_epi16(a, b); }

// The same registers as unsigned bytes. Sums wrap.
PIXFEED_INLINE Ints add_bytes(Ints a, Ints b) { return _mm256_add_epi8(a, b); }
PIXFEED_INLINE Ints sub_bytes(Ints a, Ints b) { return _mm256_sub_epi8(a, b); }
PIXFEED_INLINE Ints min_bytes(Ints a, Ints b) { return _mm256_min_epu8(a, b); }
PIXFEED_INLINE Ints max_bytes(Ints a, Ints b) { return _mm256_max_epu8(a, b); }
// a - b, or 0 where that is negative.
PIXFEED_INLINE Ints excess_bytes(Ints a, Ints b) { return _mm256_subs_epu8(a, b); }
// (a + b + 1) >> 1.
PIXFEED_INLINE Ints mean_bytes(Ints a, Ints b) { return _mm256_avg_epu8(a, b); }
// Inside each block: bytes 1 to 15 of `a`, then byte 0 of `next`.
PIXFEED_INLINE Ints slide_bytes(Ints a, Ints next) { return _mm256_alignr_epi8(next, a, 1); }
// 32-bit lanes that together add up to the sum of all the bytes.
PIXFEED_INLINE Ints sum_bytes(Ints a) { return _mm256_sad_epu8(a, _mm256_setzero_si256()); }
// Each 32-bit lane is the sum of its four bytes times their weights, which are at most 64.
PIXFEED_INLINE Ints weigh_bytes(Ints a, Ints weights) { return _mm256_madd_epi16(_mm256_maddubs_epi16(a, weights), _mm256_set1_epi16(1)); }
// 255 where they are equal, else 0.
PIXFEED_INLINE Ints equal_bytes(Ints a, Ints b) { return _mm256_cmpeq_epi8(a, b); }
// `yes` where the top bit of the mask's byte is set.
PIXFEED_INLINE Ints select_bytes(Ints mask, Ints yes, Ints no) { return _mm256_blendv_epi8(no, yes, mask); }

// Inside each block. A shuffle index of 128 gives zero; packs saturate.
PIXFEED_INLINE Ints shuffle_bytes(Ints a, Ints indices) { return _mm256_shuffle_epi8(a, indices); }
PIXFEED_INLINE Ints zip_low8(Ints a, Ints b) { return _mm256_unpacklo_epi8(a, b); }
PIXFEED_INLINE Ints zip_high8(Ints a, Ints b) { return _mm256_unpackhi_epi8(a, b); }
PIXFEED_INLINE Ints zip_low16(Ints a, Ints b) { return _mm256_unpacklo_epi16(a, b); }
PIXFEED_INLINE Ints zip_high16(Ints a, Ints b) { return _mm256_unpackhi_epi16(a, b); }
PIXFEED_INLINE Ints zip_low32(Ints a, Ints b) { return _mm256_unpacklo_epi32(a, b); }
PIXFEED_INLINE Ints zip_high32(Ints a, Ints b) { return _mm256_unpackhi_epi32(a, b); }
PIXFEED_INLINE Ints zip_low64(Ints a, Ints b) { return _mm256_unpacklo_epi64(a, b); }
PIXFEED_INLINE Ints zip_high64(Ints a, Ints b) { return _mm256_unpackhi_epi64(a, b); }
PIXFEED_INLINE Ints pack_to_int16(Ints a, Ints b) { return _mm256_packs_epi32(a, b); }
PIXFEED_INLINE Ints pack_to_uint8(Ints a, Ints b) { return _mm256_packus_epi16(a, b); }
// Packing four registers twice leaves their blocks interleaved; this restores the order of the lanes.
PIXFEED_INLINE Ints order_packed(Ints a) { return _mm256_permutevar8x32_epi32(a, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)); }

// 32-bit float lanes.
PIXFEED_INLINE Floats splat(float x) { return _mm256_set1_ps(x); }
PIXFEED_INLINE Floats add(Floats a, Floats b) { return _mm256_add_ps(a, b); }
PIXFEED_INLINE Floats sub(Floats a, Floats b) { return _mm256_sub_ps(a, b); }
PIXFEED_INLINE Floats mul(Floats a, Floats b) { return _mm256_mul_ps(a, b); }
PIXFEED_INLINE Floats div(Floats a, Floats b) { return _mm256_div_ps(a, b); }
PIXFEED_INLINE Floats lesser(Floats a, Floats b) { return _mm256_min_ps(a, b); }
PIXFEED_INLINE Floats greater(Floats a, Floats b) { return _mm256_max_ps(a, b); }
PIXFEED_INLINE Floats to_floats(Ints a) { return _mm256_cvtepi32_ps(a); }
// Both conversions need a value that fits in 32 bits.
PIXFEED_INLINE Ints round_to_even(Floats a) { return _mm256_cvtps_epi32(a); }
PIXFEED_INLINE Ints truncate(Floats a) { return _mm256_cvttps_epi32(a); }
PIXFEED_INLINE Floats as_floats(Ints a) { return _mm256_castsi256_ps(a); }
PIXFEED_INLINE Ints as_ints(Floats a) { return _mm256_castps_si256(a); }
// Every lane of block b is p[b].
PIXFEED_INLINE Floats splat_blocks(const float* p) { return _mm256_blend_ps(_mm256_broadcast_ss(p), _mm256_broadcast_ss(p + 1), 0xf0); }
// Each lane of the mask has all bits set, which picks `yes`, or none.
PIXFEED_INLINE Floats select(Ints mask, Floats yes, Floats no) { return _mm256_blendv_ps(no, yes, as_floats(mask)); }

// A hint to the cache. Any address is allowed.
PIXFEED_INLINE void prefetch(const void* p) { _mm_prefetch(static_cast<const char*>(p), _MM_HINT_T0); }

}  // namespace pixfeed::simd
