#include "codecs/jpeg/kernels/huffman/band_loops.h"
#include "base/simd/vector.h"

namespace pixfeed::jpeg::avx2 {
namespace {

// For each place in a block: a shuffle that fetches its byte of a mask, and its bit in that byte.
struct MaskBits {
  alignas(32) uint16_t byte[64] = {};
  alignas(32) uint16_t bit[64] = {};

  constexpr MaskBits() {
    for (int k = 0; k < 64; ++k) {
      byte[kPlaces.of[k]] = (63 - k) / 8;
      bit[kPlaces.of[k]] = 1 << (63 - k) % 8;
    }
  }
};

constexpr MaskBits kMaskBits;

PIXFEED_INLINE void correct(Block& block, uint64_t mask, uint64_t corrections, int step) {
  const __m256i changed = _mm256_set1_epi64x(int64_t(_pdep_u64(corrections, mask))), steps = _mm256_set1_epi16(int16_t(step));
  for (int i = 0; i < 64; i += 16) {
    const __m256i bytes = _mm256_shuffle_epi8(changed, simd::load_ints(kMaskBits.byte + i));
    const __m256i change = _mm256_sign_epi16(steps, _mm256_and_si256(bytes, simd::load_ints(kMaskBits.bit + i)));
    const __m256i values = simd::load_ints(block.values + i);
    simd::store(block.values + i, _mm256_add_epi16(values, _mm256_sign_epi16(change, values)));
  }
}

}  // namespace

bool decode_band(ScanReader& reader, uint64_t* masks, int count, Block* blocks) {
  return decode_band_with<correct>(reader, masks, count, blocks);
}

}  // namespace pixfeed::jpeg::avx2
