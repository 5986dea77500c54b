#include "codecs/jpeg/kernels/kernels.h"
#include "base/simd/vector.h"

namespace pixfeed::jpeg::avx512 {

// Vectors find the places, so that each store needs only one load.
const Token* scatter(const Token* token, const Token* end, uint16_t origin, int length, int16_t* strip) {
  using namespace simd;
  const auto half = [](int first) { return _mm512_cvtepi16_epi8(load_ints(kPlaces.of + first)); };
  const Ints places = _mm512_inserti64x4(_mm512_castsi256_si512(half(0)), half(32), 1);
  alignas(64) uint32_t placed[kTokensPerRun], *last = placed;  // each a place above a value
  for (; token < end; token += kLanes) {
    prefetch(token, 1024);
    const Ints offsets = sub_halves(load_ints(token), splat(origin));
    const __mmask16 in_run = end - token < kLanes ? __mmask16((1 << (end - token)) - 1) : __mmask16(0xffff);
    const __mmask16 wanted = _mm512_mask_cmplt_epu32_mask(in_run, shift_left(offsets, 16), splat(length << 16));
    constexpr int kSelect = 0xca;
    const Ints moved = _mm512_ternarylogic_epi32(splat(63), _mm512_permutexvar_epi8(offsets, places), offsets, kSelect);
    store(last, _mm512_mask_rol_epi32(splat(length << 16), wanted, moved, 16));  // the others put a 0 after the strip
    last += kLanes;
    if (wanted == 0xffff) continue;
    end = token + _mm_popcnt_u32(wanted);
    break;
  }
  for (const volatile uint32_t* batch = placed; batch < last; batch += kLanes) {
    for (int i = 0; i < kLanes; ++i) {
      const uint32_t one = batch[i];
      strip[one >> 16] = int16_t(one);
    }
  }
  return end;
}

}  // namespace pixfeed::jpeg::avx512
