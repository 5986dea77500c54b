#include "kernels/mix/mix.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/image/samples.h"

namespace pixfeed::mix {
namespace {

float from_bits(uint32_t bits) {
  float value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

float from_float16(uint16_t half) {
  const uint32_t magnitude = uint32_t(half & 0x7fff) << 13;
  // Scaling by 2^112 mends the exponent's bias, of subnormals too.
  const float value = magnitude >= 0x0f800000 ? from_bits(magnitude | 0x7f800000) : from_bits(magnitude) * 0x1p112f;
  return half & 0x8000 ? -value : value;
}

template <class Real> void blend_exactly(uint8_t* line, const uint8_t* partner, int64_t count, const Share& share) {
  Real* const a = reinterpret_cast<Real*>(line);
  const Real *const b = reinterpret_cast<const Real*>(partner), own = Real(share.own), other = Real(share.other);
  for (int64_t x = 0; x < count; ++x) a[x] = a[x] * own + b[x] * other;
}

// Narrower samples are blended in float32 and rounded once, to even.
template <class Sample, class Widen>
void blend_widened(uint8_t* line, const uint8_t* partner, int64_t count, const Share& share, Dtype dtype, Widen widen) {
  constexpr int64_t kChunk = 256;
  constexpr float kRounder = 0x1.8p23f;  // a sum with this has no fraction
  const bool is_whole = dtype != Dtype::float16 && dtype != Dtype::bfloat16;
  const float own = float(share.own), other = float(share.other);
  float values[kChunk];
  for (int64_t start = 0; start < count; start += kChunk) {
    const int64_t size = std::min(kChunk, count - start);
    Sample* const a = reinterpret_cast<Sample*>(line) + start;
    const Sample* const b = reinterpret_cast<const Sample*>(partner) + start;
    for (int64_t x = 0; x < size; ++x) values[x] = widen(a[x]) * own + widen(b[x]) * other;
    if (is_whole)
      for (int64_t x = 0; x < size; ++x) values[x] = values[x] + kRounder - kRounder;
    store_samples(values, size, dtype, reinterpret_cast<uint8_t*>(a), sizeof(Sample));
  }
}

bool changes_line(const Share& share, int64_t y) { return share.own != 1 || (share.top <= y && y < share.bottom); }

void mix_line(uint8_t* line, const uint8_t* partner, const Images& images, const Share& share) {
  if (share.own != 1) return blend(line, partner, images.samples, share, images.dtype);
  const int64_t size = size_of(images.dtype);
  std::memcpy(line + share.left * size, partner + share.left * size, size_t((share.right - share.left) * size));
}

}  // namespace

void blend(uint8_t* line, const uint8_t* partner, int64_t count, const Share& share, Dtype dtype) {
  const auto whole = [](auto sample) { return float(sample); };
  switch (dtype) {
    case Dtype::uint8: return blend_widened<uint8_t>(line, partner, count, share, dtype, whole);
    case Dtype::uint16: return blend_widened<uint16_t>(line, partner, count, share, dtype, whole);
    case Dtype::int16: return blend_widened<int16_t>(line, partner, count, share, dtype, whole);
    case Dtype::float16: return blend_widened<uint16_t>(line, partner, count, share, dtype, [](uint16_t v) { return from_float16(v); });
    case Dtype::bfloat16: return blend_widened<uint16_t>(line, partner, count, share, dtype, [](uint32_t v) { return from_bits(v << 16); });
    case Dtype::float32: return blend_exactly<float>(line, partner, count, share);
    case Dtype::float64: return blend_exactly<double>(line, partner, count, share);
  }
}

void with_partners(const Images& images, const Share* shares) {
  const int64_t line_bytes = images.samples * size_of(images.dtype), lines = images.planes * images.lines;
  std::vector<uint8_t> unmixed(static_cast<size_t>(line_bytes));
  for (int64_t first = 0, second = images.count - 1; first < second; ++first, --second) {
    for (int64_t line = 0; line < lines; ++line) {
      uint8_t* const a = images.data + (first * lines + line) * line_bytes;
      uint8_t* const b = images.data + (second * lines + line) * line_bytes;
      const int64_t y = line % images.lines;
      const bool second_changes = changes_line(shares[second], y);
      if (second_changes) std::memcpy(unmixed.data(), a, unmixed.size());
      if (changes_line(shares[first], y)) mix_line(a, b, images, shares[first]);
      if (second_changes) mix_line(b, unmixed.data(), images, shares[second]);
    }
  }
}

}  // namespace pixfeed::mix
