// Chroma upsampling and YCbCr to RGB, with libjpeg's rounding.
#include "codecs/jpeg/kernels/pixels/colour_x86.h"

namespace pixfeed::jpeg::avx2 {
namespace {

// Sixteen samples and their neighbours, paired up for weighing.
struct Neighbours {
  __m256i with_left, with_right;

  explicit Neighbours(const uint8_t* row) {
    // The low half starts from the left neighbour, and the high half ends on the right one.
    const __m256i samples = _mm256_blend_epi32(repeat_block(row - 1), repeat_block(row + 1), 0xf0);
    with_left = _mm256_shuffle_epi8(samples, _mm256_setr_epi8(1, 0, 2, 1, 3, 2, 4, 3, 5, 4, 6, 5, 7, 6, 8, 7,  //
                                                              7, 6, 8, 7, 9, 8, 10, 9, 11, 10, 12, 11, 13, 12, 14, 13));
    with_right = _mm256_shuffle_epi8(samples, _mm256_setr_epi8(1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 8, 9,  //
                                                               7, 8, 8, 9, 9, 10, 10, 11, 11, 12, 12, 13, 13, 14, 14, 15));
  }
};

template <int kShift> PIXFEED_INLINE void store_doubled(__m256i left, int left_bias, __m256i right, int right_bias, uint8_t* out) {
  left = _mm256_srli_epi16(_mm256_add_epi16(left, words(left_bias)), kShift);
  right = _mm256_srli_epi16(_mm256_add_epi16(right, words(right_bias)), kShift);
  store(out, _mm256_or_si256(left, _mm256_slli_epi16(right, 8)));
}

// Byte i of each 16 belongs to channel (i + part) % 3. So one shuffle puts a channel's samples where some part wants
// them, and blends make the parts.
PIXFEED_INLINE void store_pixels(__m256i first, __m256i second, __m256i third, uint8_t* out) {
  const auto both = [](__m128i half) { return _mm256_broadcastsi128_si256(half); };
  const __m256i a = _mm256_shuffle_epi8(first, both(_mm_setr_epi8(0, 11, 6, 1, 12, 7, 2, 13, 8, 3, 14, 9, 4, 15, 10, 5)));
  const __m256i b = _mm256_shuffle_epi8(second, both(_mm_setr_epi8(5, 0, 11, 6, 1, 12, 7, 2, 13, 8, 3, 14, 9, 4, 15, 10)));
  const __m256i c = _mm256_shuffle_epi8(third, both(_mm_setr_epi8(10, 5, 0, 11, 6, 1, 12, 7, 2, 13, 8, 3, 14, 9, 4, 15)));
  const __m256i ones = both(_mm_setr_epi8(0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0));
  const __m256i twos = _mm256_slli_si256(ones, 1);
  const auto mix = [&](__m256i at0, __m256i at1, __m256i at2) { return _mm256_blendv_epi8(_mm256_blendv_epi8(at0, at1, ones), at2, twos); };
  const __m256i part0 = mix(a, b, c), part1 = mix(b, c, a), part2 = mix(c, a, b);
  store(out, _mm256_inserti128_si256(part0, _mm256_castsi256_si128(part1), 1));
  store(out + 32, _mm256_blend_epi32(part2, part0, 0xf0));
  store(out + 64, _mm256_permute2x128_si256(part1, part2, 0x31));
}

template <bool kBgr> void convert_to_pixels(YCbCrRow row, int count, uint8_t* pixels) {
  const auto write = [&](int x, uint8_t* out) {
    const Rgb rgb = convert(row, x);
    store_pixels(kBgr ? rgb.b : rgb.r, rgb.g, kBgr ? rgb.r : rgb.b, out);
  };
  if (count < 32) {
    uint8_t whole[3 * 32];
    write(0, whole);
    std::memcpy(pixels, whole, 3 * count);
    return;
  }
  for (int x = 0; x < count; x += 32) {
    const int start = x + 32 <= count ? x : count - 32;
    write(start, pixels + 3 * start);
  }
}

}  // namespace

void double_by_repeating(const uint8_t* row, int count, uint8_t* out) {
  for (int x = 0; x < count; x += 16) {
    const __m256i samples = _mm256_cvtepu8_epi16(load_block(row + x));
    store(out + 2 * x, _mm256_or_si256(samples, _mm256_slli_epi16(samples, 8)));
  }
}

void double_across(const uint8_t* row, int count, uint8_t* out) {
  const __m256i weights = byte_pairs(3, 1);
  for (int x = 0; x < count; x += 16) {
    const Neighbours samples(row + x);
    store_doubled<2>(_mm256_maddubs_epi16(samples.with_left, weights), 1, _mm256_maddubs_epi16(samples.with_right, weights), 2,
                     out + 2 * x);
  }
}

void double_across_and_down(const uint8_t* nearer, const uint8_t* farther, int count, uint8_t* out) {
  const auto weigh = [](__m256i heavy, __m256i light) {
    return _mm256_add_epi16(_mm256_maddubs_epi16(heavy, byte_pairs(9, 3)), _mm256_maddubs_epi16(light, byte_pairs(3, 1)));
  };
  for (int x = 0; x < count; x += 16) {
    const Neighbours heavy(nearer + x), light(farther + x);
    store_doubled<4>(weigh(heavy.with_left, light.with_left), 8, weigh(heavy.with_right, light.with_right), 7, out + 2 * x);
  }
}

void to_rgb_pixels(YCbCrRow row, int count, bool bgr, uint8_t* pixels) {
  if (bgr) convert_to_pixels<true>(row, count, pixels);
  else convert_to_pixels<false>(row, count, pixels);
}

}  // namespace pixfeed::jpeg::avx2
