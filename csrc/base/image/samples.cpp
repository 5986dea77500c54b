#include "base/image/samples.h"

#include <cstring>

namespace pixfeed {
namespace {

uint32_t bits_of(float value) {
  uint32_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

uint32_t shift_rounding_to_even(uint32_t bits, int shift) { return (bits + (1u << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift; }

uint16_t to_float16(float value) {
  constexpr uint32_t kInfinity = 0x7f800000, kOverflow = 0x477ff000, kLeastNormal = 0x38800000, kBias = 112u << 23;
  const uint32_t magnitude = bits_of(value) & 0x7fffffff, sign = bits_of(value) >> 16 & 0x8000;
  // Adding 0.5 leaves a subnormal's ten bits, already rounded, at the bottom of the float32.
  const uint32_t subnormal = bits_of((value < 0 ? -value : value) + 0.5f) - bits_of(0.5f);
  return uint16_t(sign | (magnitude > kInfinity      ? 0x7e00
                          : magnitude >= kOverflow   ? 0x7c00
                          : magnitude < kLeastNormal ? subnormal
                                                     : shift_rounding_to_even(magnitude - kBias, 13)));
}

uint16_t to_bfloat16(float value) { return uint16_t(value != value ? 0x7fc0 : shift_rounding_to_even(bits_of(value), 16)); }

template <class Convert> void store(const float* values, int64_t count, uint8_t* out, ptrdiff_t step, Convert convert) {
  constexpr ptrdiff_t kSize = sizeof convert(0.f);
  const auto loop = [&](ptrdiff_t stride) {
    for (int64_t x = 0; x < count; ++x) {
      const auto sample = convert(values[x]);
      std::memcpy(out + x * stride, &sample, kSize);
    }
  };
  step == kSize ? loop(kSize) : loop(step);  // a constant step lets the compiler vectorise
}

}  // namespace

void store_samples(const float* values, int64_t count, Dtype dtype, uint8_t* out, ptrdiff_t step) {
  switch (dtype) {
    case Dtype::uint8: return store(values, count, out, step, [](float v) { return uint8_t(int32_t(v)); });
    case Dtype::uint16:
    case Dtype::int16: return store(values, count, out, step, [](float v) { return uint16_t(int32_t(v)); });
    case Dtype::float16: return store(values, count, out, step, [](float v) { return to_float16(v); });
    case Dtype::bfloat16: return store(values, count, out, step, [](float v) { return to_bfloat16(v); });
    case Dtype::float32: return store(values, count, out, step, [](float v) { return v; });
    case Dtype::float64: return store(values, count, out, step, [](float v) { return double(v); });
  }
}

void copy_samples(const View& from, const View& to) {
  with_sample_type(from.sample_size(), [&](auto sample) {
    constexpr ptrdiff_t kSize = sizeof sample;
    const ptrdiff_t in_step = from.pixel_step, out_step = to.pixel_step, width = from.width;
    for (int64_t y = 0; y < from.height; ++y) {
      for (int c = 0; c < from.channels; ++c) {
        const uint8_t* in = from.row(y, c);
        uint8_t* out = to.row(y, c);
        if (in_step == kSize && out_step == kSize) std::memcpy(out, in, size_t(width * kSize));
        else
          for (ptrdiff_t x = 0; x < width; ++x) std::memcpy(out + x * out_step, in + x * in_step, kSize);
      }
    }
  });
}

}  // namespace pixfeed
