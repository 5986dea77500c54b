#pragma once

// GCC 12 warns about the deliberately undefined registers inside its own intrinsics.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <immintrin.h>

namespace pixfeed::simd {

using Ints = __m512i;
using Floats = __m512;
constexpr int kBlocks = 4;

PIXFEED_INLINE __m128i load_block(const void* p) { return _mm_loadu_si128(static_cast<const __m128i*>(p)); }
PIXFEED_INLINE void store_block(void* p, __m128i v) { _mm_storeu_si128(static_cast<__m128i*>(p), v); }

PIXFEED_INLINE Ints load_ints(const void* p) { return _mm512_loadu_si512(p); }
PIXFEED_INLINE Floats load_floats(const float* p) { return _mm512_loadu_ps(p); }
PIXFEED_INLINE void store(void* p, Ints v) { _mm512_storeu_si512(p, v); }
PIXFEED_INLINE void store(float* p, Floats v) { _mm512_storeu_ps(p, v); }
PIXFEED_INLINE void stream(float* p, Floats v) {
  _mm_stream_ps(p, _mm512_castps512_ps128(v));
  _mm_stream_ps(p + 4, _mm512_extractf32x4_ps(v, 1));
  _mm_stream_ps(p + 8, _mm512_extractf32x4_ps(v, 2));
  _mm_stream_ps(p + 12, _mm512_extractf32x4_ps(v, 3));
}
PIXFEED_INLINE void finish_streaming() { _mm_sfence(); }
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

PIXFEED_INLINE Ints splat(int32_t x) { return _mm512_set1_epi32(x); }
PIXFEED_INLINE Ints add(Ints a, Ints b) { return _mm512_add_epi32(a, b); }
PIXFEED_INLINE Ints mul(Ints a, Ints b) { return _mm512_mullo_epi32(a, b); }
PIXFEED_INLINE Ints lesser(Ints a, Ints b) { return _mm512_min_epi32(a, b); }
PIXFEED_INLINE Ints greater(Ints a, Ints b) { return _mm512_max_epi32(a, b); }
PIXFEED_INLINE Ints bit_and(Ints a, Ints b) { return _mm512_and_si512(a, b); }
PIXFEED_INLINE Ints bit_or(Ints a, Ints b) { return _mm512_or_si512(a, b); }
PIXFEED_INLINE Ints shift_left(Ints a, int bits) { return _mm512_slli_epi32(a, static_cast<unsigned>(bits)); }
PIXFEED_INLINE Ints shift_right(Ints a, int bits) { return _mm512_srai_epi32(a, static_cast<unsigned>(bits)); }
PIXFEED_INLINE Ints dot_halves(Ints a, Ints b) { return _mm512_madd_epi16(a, b); }
PIXFEED_INLINE Ints add_dot_halves(Ints sum, Ints a, Ints b) { return _mm512_dpwssd_epi32(sum, a, b); }
PIXFEED_INLINE Ints high_bytes(Ints a) { return _mm512_srli_epi16(a, 8); }

PIXFEED_INLINE Ints sub(Ints a, Ints b) { return _mm512_sub_epi32(a, b); }
PIXFEED_INLINE Ints bit_xor(Ints a, Ints b) { return _mm512_xor_si512(a, b); }
PIXFEED_INLINE Ints shift_right_unsigned(Ints a, int bits) { return _mm512_srli_epi32(a, static_cast<unsigned>(bits)); }
PIXFEED_INLINE unsigned sign_bits(Ints a) { return _mm512_movepi32_mask(a); }
PIXFEED_INLINE void store_narrowed(uint8_t* p, Ints a) {
  const Ints halves = _mm512_packs_epi32(a, a), first_lanes = _mm512_set4_epi32(12, 8, 4, 0);
  store_block(p, _mm512_castsi512_si128(_mm512_permutexvar_epi32(first_lanes, _mm512_packus_epi16(halves, halves))));
}

PIXFEED_INLINE Ints sub_halves(Ints a, Ints b) { return _mm512_sub_epi16(a, b); }
PIXFEED_INLINE Ints abs_halves(Ints a) { return _mm512_abs_epi16(a); }
PIXFEED_INLINE Ints max_halves(Ints a, Ints b) { return _mm512_max_epi16(a, b); }
PIXFEED_INLINE Ints mul_high_halves(Ints a, Ints b) { return _mm512_mulhi_epi16(a, b); }

PIXFEED_INLINE Ints add_bytes(Ints a, Ints b) { return _mm512_add_epi8(a, b); }
PIXFEED_INLINE Ints sub_bytes(Ints a, Ints b) { return _mm512_sub_epi8(a, b); }
PIXFEED_INLINE Ints min_bytes(Ints a, Ints b) { return _mm512_min_epu8(a, b); }
PIXFEED_INLINE Ints max_bytes(Ints a, Ints b) { return _mm512_max_epu8(a, b); }
PIXFEED_INLINE Ints excess_bytes(Ints a, Ints b) { return _mm512_subs_epu8(a, b); }
PIXFEED_INLINE Ints mean_bytes(Ints a, Ints b) { return _mm512_avg_epu8(a, b); }
PIXFEED_INLINE Ints slide_bytes(Ints a, Ints next) { return _mm512_alignr_epi8(next, a, 1); }
PIXFEED_INLINE Ints sum_bytes(Ints a) { return _mm512_sad_epu8(a, _mm512_setzero_si512()); }
PIXFEED_INLINE Ints weigh_bytes(Ints a, Ints weights) { return _mm512_madd_epi16(_mm512_maddubs_epi16(a, weights), _mm512_set1_epi16(1)); }
PIXFEED_INLINE Ints equal_bytes(Ints a, Ints b) { return _mm512_movm_epi8(_mm512_cmpeq_epi8_mask(a, b)); }
PIXFEED_INLINE Ints select_bytes(Ints mask, Ints yes, Ints no) { return _mm512_mask_blend_epi8(_mm512_movepi8_mask(mask), no, yes); }

PIXFEED_INLINE Ints shuffle_bytes(Ints a, Ints indices) { return _mm512_shuffle_epi8(a, indices); }
PIXFEED_INLINE Ints zip_low8(Ints a, Ints b) { return _mm512_unpacklo_epi8(a, b); }
PIXFEED_INLINE Ints zip_high8(Ints a, Ints b) { return _mm512_unpackhi_epi8(a, b); }
PIXFEED_INLINE Ints zip_low16(Ints a, Ints b) { return _mm512_unpacklo_epi16(a, b); }
PIXFEED_INLINE Ints zip_high16(Ints a, Ints b) { return _mm512_unpackhi_epi16(a, b); }
PIXFEED_INLINE Ints zip_low32(Ints a, Ints b) { return _mm512_unpacklo_epi32(a, b); }
PIXFEED_INLINE Ints zip_high32(Ints a, Ints b) { return _mm512_unpackhi_epi32(a, b); }
PIXFEED_INLINE Ints zip_low64(Ints a, Ints b) { return _mm512_unpacklo_epi64(a, b); }
PIXFEED_INLINE Ints zip_high64(Ints a, Ints b) { return _mm512_unpackhi_epi64(a, b); }
PIXFEED_INLINE Ints pack_to_int16(Ints a, Ints b) { return _mm512_packs_epi32(a, b); }
PIXFEED_INLINE Ints pack_to_uint8(Ints a, Ints b) { return _mm512_packus_epi16(a, b); }
PIXFEED_INLINE Ints order_packed(Ints a) {
  return _mm512_permutexvar_epi32(_mm512_set_epi32(15, 11, 7, 3, 14, 10, 6, 2, 13, 9, 5, 1, 12, 8, 4, 0), a);
}

PIXFEED_INLINE Floats splat(float x) { return _mm512_set1_ps(x); }
PIXFEED_INLINE Floats add(Floats a, Floats b) { return _mm512_add_ps(a, b); }
PIXFEED_INLINE Floats sub(Floats a, Floats b) { return _mm512_sub_ps(a, b); }
PIXFEED_INLINE Floats mul(Floats a, Floats b) { return _mm512_mul_ps(a, b); }
PIXFEED_INLINE Floats div(Floats a, Floats b) { return _mm512_div_ps(a, b); }
PIXFEED_INLINE Floats lesser(Floats a, Floats b) { return _mm512_min_ps(a, b); }
PIXFEED_INLINE Floats greater(Floats a, Floats b) { return _mm512_max_ps(a, b); }
PIXFEED_INLINE Floats to_floats(Ints a) { return _mm512_cvtepi32_ps(a); }
PIXFEED_INLINE Ints round_to_even(Floats a) { return _mm512_cvtps_epi32(a); }
PIXFEED_INLINE Ints truncate(Floats a) { return _mm512_cvttps_epi32(a); }
PIXFEED_INLINE Floats as_floats(Ints a) { return _mm512_castsi512_ps(a); }
PIXFEED_INLINE Ints as_ints(Floats a) { return _mm512_castps_si512(a); }
PIXFEED_INLINE Floats splat_blocks(const float* p) {
  const Ints block_of_lane = _mm512_set_epi32(3, 3, 3, 3, 2, 2, 2, 2, 1, 1, 1, 1, 0, 0, 0, 0);
  return _mm512_permutexvar_ps(block_of_lane, _mm512_castps128_ps512(_mm_loadu_ps(p)));
}
PIXFEED_INLINE Floats select(Ints mask, Floats yes, Floats no) { return _mm512_mask_blend_ps(_mm512_movepi32_mask(mask), no, yes); }

PIXFEED_INLINE void prefetch(const void* p) { _mm_prefetch(static_cast<const char*>(p), _MM_HINT_T0); }

}  // namespace pixfeed::simd
