// The vector layer on AVX2 and AVX-512, most of whose instructions differ only in width.
#pragma once

// GCC 12 warns about the deliberately undefined registers inside its own AVX-512 intrinsics.
#if defined(PIXFEED_ISA_AVX512) && defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <immintrin.h>

namespace pixfeed::simd {

// The macros give an intrinsic at this width: one whose name has the width only at its start, and one that ends in it too.
#if defined(PIXFEED_ISA_AVX2)
#define PIXFEED_MM(name) _mm256_##name
#define PIXFEED_MM_SIZED(name) _mm256_##name##256
using Ints = __m256i;
using Floats = __m256;
#else
#define PIXFEED_MM(name) _mm512_##name
#define PIXFEED_MM_SIZED(name) _mm512_##name##512
using Ints = __m512i;
using Floats = __m512;
#endif
constexpr int kBlocks = sizeof(Ints) / 16;

// Memory. No alignment is needed.
PIXFEED_INLINE __m128i load_block(const void* p) { return _mm_loadu_si128(static_cast<const __m128i*>(p)); }
PIXFEED_INLINE void store_block(void* p, __m128i v) { _mm_storeu_si128(static_cast<__m128i*>(p), v); }
PIXFEED_INLINE Ints load_ints(const void* p) { return PIXFEED_MM_SIZED(loadu_si)(static_cast<const Ints*>(p)); }
PIXFEED_INLINE Floats load_floats(const float* p) { return PIXFEED_MM(loadu_ps)(p); }
PIXFEED_INLINE void store(void* p, Ints v) { PIXFEED_MM_SIZED(storeu_si)(static_cast<Ints*>(p), v); }
PIXFEED_INLINE void store(float* p, Floats v) { PIXFEED_MM(storeu_ps)(p, v); }
PIXFEED_INLINE void finish_streaming() { _mm_sfence(); }

// 32-bit integer lanes.
PIXFEED_INLINE Ints splat(int32_t x) { return PIXFEED_MM(set1_epi32)(x); }
PIXFEED_INLINE Ints add(Ints a, Ints b) { return PIXFEED_MM(add_epi32)(a, b); }
PIXFEED_INLINE Ints mul(Ints a, Ints b) { return PIXFEED_MM(mullo_epi32)(a, b); }
PIXFEED_INLINE Ints lesser(Ints a, Ints b) { return PIXFEED_MM(min_epi32)(a, b); }
PIXFEED_INLINE Ints greater(Ints a, Ints b) { return PIXFEED_MM(max_epi32)(a, b); }
PIXFEED_INLINE Ints bit_and(Ints a, Ints b) { return PIXFEED_MM_SIZED(and_si)(a, b); }
PIXFEED_INLINE Ints bit_or(Ints a, Ints b) { return PIXFEED_MM_SIZED(or_si)(a, b); }
PIXFEED_INLINE Ints shift_left(Ints a, int bits) { return PIXFEED_MM(slli_epi32)(a, static_cast<unsigned>(bits)); }
// Keeps the sign.
PIXFEED_INLINE Ints shift_right(Ints a, int bits) { return PIXFEED_MM(srai_epi32)(a, static_cast<unsigned>(bits)); }
// Each lane holds two signed 16-bit halves; the result is a.low * b.low + a.high * b.high.
PIXFEED_INLINE Ints dot_halves(Ints a, Ints b) { return PIXFEED_MM(madd_epi16)(a, b); }
// The high byte of each 16-bit half.
PIXFEED_INLINE Ints high_bytes(Ints a) { return PIXFEED_MM(srli_epi16)(a, 8); }

PIXFEED_INLINE Ints sub(Ints a, Ints b) { return PIXFEED_MM(sub_epi32)(a, b); }
PIXFEED_INLINE Ints bit_xor(Ints a, Ints b) { return PIXFEED_MM_SIZED(xor_si)(a, b); }
PIXFEED_INLINE Ints shift_right_unsigned(Ints a, int bits) { return PIXFEED_MM(srli_epi32)(a, static_cast<unsigned>(bits)); }

// The same registers as signed 16-bit halves.
PIXFEED_INLINE Ints sub_halves(Ints a, Ints b) { return PIXFEED_MM(sub_epi16)(a, b); }
PIXFEED_INLINE Ints abs_halves(Ints a) { return PIXFEED_MM(abs_epi16)(a); }
PIXFEED_INLINE Ints max_halves(Ints a, Ints b) { return PIXFEED_MM(max_epi16)(a, b); }
// (a * b) >> 16.
PIXFEED_INLINE Ints mul_high_halves(Ints a, Ints b) { return PIXFEED_MM(mulhi_epi16)(a, b); }

// The same registers as unsigned bytes. Sums wrap.
PIXFEED_INLINE Ints add_bytes(Ints a, Ints b) { return PIXFEED_MM(add_epi8)(a, b); }
PIXFEED_INLINE Ints sub_bytes(Ints a, Ints b) { return PIXFEED_MM(sub_epi8)(a, b); }
PIXFEED_INLINE Ints min_bytes(Ints a, Ints b) { return PIXFEED_MM(min_epu8)(a, b); }
PIXFEED_INLINE Ints max_bytes(Ints a, Ints b) { return PIXFEED_MM(max_epu8)(a, b); }
// a - b, or 0 where that is negative.
PIXFEED_INLINE Ints excess_bytes(Ints a, Ints b) { return PIXFEED_MM(subs_epu8)(a, b); }
// (a + b + 1) >> 1.
PIXFEED_INLINE Ints mean_bytes(Ints a, Ints b) { return PIXFEED_MM(avg_epu8)(a, b); }
// Inside each block: bytes 1 to 15 of `a`, then byte 0 of `next`.
PIXFEED_INLINE Ints slide_bytes(Ints a, Ints next) { return PIXFEED_MM(alignr_epi8)(next, a, 1); }
// 32-bit lanes that together add up to the sum of all the bytes.
PIXFEED_INLINE Ints sum_bytes(Ints a) { return PIXFEED_MM(sad_epu8)(a, PIXFEED_MM_SIZED(setzero_si)()); }
// Each 32-bit lane is the sum of its four bytes times their weights, which are at most 64.
PIXFEED_INLINE Ints weigh_bytes(Ints a, Ints weights) {
  return PIXFEED_MM(madd_epi16)(PIXFEED_MM(maddubs_epi16)(a, weights), PIXFEED_MM(set1_epi16)(1));
}

// Inside each block. A shuffle index of 128 gives zero; packs saturate.
PIXFEED_INLINE Ints shuffle_bytes(Ints a, Ints indices) { return PIXFEED_MM(shuffle_epi8)(a, indices); }
PIXFEED_INLINE Ints zip_low8(Ints a, Ints b) { return PIXFEED_MM(unpacklo_epi8)(a, b); }
PIXFEED_INLINE Ints zip_high8(Ints a, Ints b) { return PIXFEED_MM(unpackhi_epi8)(a, b); }
PIXFEED_INLINE Ints zip_low16(Ints a, Ints b) { return PIXFEED_MM(unpacklo_epi16)(a, b); }
PIXFEED_INLINE Ints zip_high16(Ints a, Ints b) { return PIXFEED_MM(unpackhi_epi16)(a, b); }
PIXFEED_INLINE Ints zip_low32(Ints a, Ints b) { return PIXFEED_MM(unpacklo_epi32)(a, b); }
PIXFEED_INLINE Ints zip_high32(Ints a, Ints b) { return PIXFEED_MM(unpackhi_epi32)(a, b); }
PIXFEED_INLINE Ints zip_low64(Ints a, Ints b) { return PIXFEED_MM(unpacklo_epi64)(a, b); }
PIXFEED_INLINE Ints zip_high64(Ints a, Ints b) { return PIXFEED_MM(unpackhi_epi64)(a, b); }
PIXFEED_INLINE Ints pack_to_int16(Ints a, Ints b) { return PIXFEED_MM(packs_epi32)(a, b); }
PIXFEED_INLINE Ints pack_to_uint8(Ints a, Ints b) { return PIXFEED_MM(packus_epi16)(a, b); }

// 32-bit float lanes.
PIXFEED_INLINE Floats splat(float x) { return PIXFEED_MM(set1_ps)(x); }
PIXFEED_INLINE Floats add(Floats a, Floats b) { return PIXFEED_MM(add_ps)(a, b); }
PIXFEED_INLINE Floats sub(Floats a, Floats b) { return PIXFEED_MM(sub_ps)(a, b); }
PIXFEED_INLINE Floats mul(Floats a, Floats b) { return PIXFEED_MM(mul_ps)(a, b); }
PIXFEED_INLINE Floats div(Floats a, Floats b) { return PIXFEED_MM(div_ps)(a, b); }
PIXFEED_INLINE Floats lesser(Floats a, Floats b) { return PIXFEED_MM(min_ps)(a, b); }
PIXFEED_INLINE Floats greater(Floats a, Floats b) { return PIXFEED_MM(max_ps)(a, b); }
PIXFEED_INLINE Floats to_floats(Ints a) { return PIXFEED_MM(cvtepi32_ps)(a); }
// Both conversions need a value that fits in 32 bits.
PIXFEED_INLINE Ints round_to_even(Floats a) { return PIXFEED_MM(cvtps_epi32)(a); }
PIXFEED_INLINE Ints truncate(Floats a) { return PIXFEED_MM(cvttps_epi32)(a); }
PIXFEED_INLINE Ints as_ints(Floats a) { return PIXFEED_MM_SIZED(castps_si)(a); }

#if defined(PIXFEED_ISA_AVX2)
// A store past the cache, to a multiple of 16 bytes. Other threads may not see it until `finish_streaming`.
PIXFEED_INLINE void stream(float* p, Floats v) {
  _mm_stream_ps(p, _mm256_castps256_ps128(v));
  _mm_stream_ps(p + 4, _mm256_extractf128_ps(v, 1));
}
// One byte into each lane.
PIXFEED_INLINE Ints load_widened(const uint8_t* p) { return _mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(p))); }
// Block b is the 16 bytes at rows[4 * b] + offset, so that transpose_blocks puts row r in lane r.
PIXFEED_INLINE Ints load_blocks(const uint8_t* const* rows, ptrdiff_t offset) {
  return _mm256_inserti128_si256(_mm256_castsi128_si256(load_block(rows[0] + offset)), load_block(rows[4] + offset), 1);
}
PIXFEED_INLINE void store_blocks(uint8_t* const* rows, ptrdiff_t offset, Ints v) {
  store_block(rows[0] + offset, _mm256_castsi256_si128(v));
  store_block(rows[4] + offset, _mm256_extracti128_si256(v, 1));
}
PIXFEED_INLINE Ints repeat_block(const void* p) { return _mm256_broadcastsi128_si256(load_block(p)); }
// Each lane is the four bytes at base + offsets[lane].
PIXFEED_INLINE Ints gather(const void* base, Ints offsets) { return _mm256_i32gather_epi32(static_cast<const int*>(base), offsets, 1); }
PIXFEED_INLINE Ints add_dot_halves(Ints sum, Ints a, Ints b) { return add(sum, dot_halves(a, b)); }
// Bit n is set where lane n is negative.
PIXFEED_INLINE unsigned sign_bits(Ints a) { return static_cast<unsigned>(_mm256_movemask_ps(_mm256_castsi256_ps(a))); }
// One byte from each lane, clamped to 0..255.
PIXFEED_INLINE void store_narrowed(uint8_t* p, Ints a) {
  const __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128(a), _mm256_extracti128_si256(a, 1));
  _mm_storel_epi64(reinterpret_cast<__m128i*>(p), _mm_packus_epi16(halves, halves));
}
// 255 where they are equal, else 0.
PIXFEED_INLINE Ints equal_bytes(Ints a, Ints b) { return _mm256_cmpeq_epi8(a, b); }
// `yes` where the top bit of the mask's byte is set.
PIXFEED_INLINE Ints select_bytes(Ints mask, Ints yes, Ints no) { return _mm256_blendv_epi8(no, yes, mask); }
// Packing four registers twice leaves their blocks interleaved; this restores the order of the lanes.
PIXFEED_INLINE Ints order_packed(Ints a) { return _mm256_permutevar8x32_epi32(a, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)); }
PIXFEED_INLINE Floats as_floats(Ints a) { return _mm256_castsi256_ps(a); }
// Every lane of block b is p[b].
PIXFEED_INLINE Floats splat_blocks(const float* p) { return _mm256_blend_ps(_mm256_broadcast_ss(p), _mm256_broadcast_ss(p + 1), 0xf0); }
// Each lane of the mask has all bits set, which picks `yes`, or none.
PIXFEED_INLINE Floats select(Ints mask, Floats yes, Floats no) { return _mm256_blendv_ps(no, yes, as_floats(mask)); }
#else
PIXFEED_INLINE void stream(float* p, Floats v) {
  _mm_stream_ps(p, _mm512_castps512_ps128(v));
  _mm_stream_ps(p + 4, _mm512_extractf32x4_ps(v, 1));
  _mm_stream_ps(p + 8, _mm512_extractf32x4_ps(v, 2));
  _mm_stream_ps(p + 12, _mm512_extractf32x4_ps(v, 3));
}
PIXFEED_INLINE Ints load_widened(const uint8_t* p) { return _mm512_cvtepu8_epi32(load_block(p)); }
PIXFEED_INLINE Ints load_blocks(const uint8_t* const* rows, ptrdiff_t offset) {
  Ints v = _mm512_castsi128_si512(load_block(rows[0] + offset));
  v = _mm512_inserti32x4(v, load_block(rows[4] + offset), 1);
  v = _mm512_inserti32x4(v, load_block(rows[8] + offset), 2);
  return _mm512_inserti32x4(v, load_block(rows[12] + offset), 3);
}
PIXFEED_INLINE void store_blocks(uint8_t* const* rows, ptrdiff_t offset, Ints v) {
  store_block(rows[0] + offset, _mm512_castsi512_si128(v));
  store_block(rows[4] + offset, _mm512_extracti32x4_epi32(v, 1));
  store_block(rows[8] + offset, _mm512_extracti32x4_epi32(v, 2));
  store_block(rows[12] + offset, _mm512_extracti32x4_epi32(v, 3));
}
PIXFEED_INLINE Ints repeat_block(const void* p) { return _mm512_broadcast_i32x4(load_block(p)); }
PIXFEED_INLINE Ints gather(const void* base, Ints offsets) { return _mm512_i32gather_epi32(offsets, base, 1); }
PIXFEED_INLINE Ints add_dot_halves(Ints sum, Ints a, Ints b) { return _mm512_dpwssd_epi32(sum, a, b); }
PIXFEED_INLINE unsigned sign_bits(Ints a) { return _mm512_movepi32_mask(a); }
PIXFEED_INLINE void store_narrowed(uint8_t* p, Ints a) {
  const Ints halves = _mm512_packs_epi32(a, a), first_lanes = _mm512_set4_epi32(12, 8, 4, 0);
  store_block(p, _mm512_castsi512_si128(_mm512_permutexvar_epi32(first_lanes, _mm512_packus_epi16(halves, halves))));
}
PIXFEED_INLINE Ints equal_bytes(Ints a, Ints b) { return _mm512_movm_epi8(_mm512_cmpeq_epi8_mask(a, b)); }
PIXFEED_INLINE Ints select_bytes(Ints mask, Ints yes, Ints no) { return _mm512_mask_blend_epi8(_mm512_movepi8_mask(mask), no, yes); }
PIXFEED_INLINE Ints order_packed(Ints a) {
  return _mm512_permutexvar_epi32(_mm512_set_epi32(15, 11, 7, 3, 14, 10, 6, 2, 13, 9, 5, 1, 12, 8, 4, 0), a);
}
PIXFEED_INLINE Floats as_floats(Ints a) { return _mm512_castsi512_ps(a); }
PIXFEED_INLINE Floats splat_blocks(const float* p) {
  const Ints block_of_lane = _mm512_set_epi32(3, 3, 3, 3, 2, 2, 2, 2, 1, 1, 1, 1, 0, 0, 0, 0);
  return _mm512_permutexvar_ps(block_of_lane, _mm512_castps128_ps512(_mm_loadu_ps(p)));
}
PIXFEED_INLINE Floats select(Ints mask, Floats yes, Floats no) { return _mm512_mask_blend_ps(_mm512_movepi32_mask(mask), no, yes); }
#endif

}  // namespace pixfeed::simd
