#include "kernels/erase/noise.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace pixfeed::erase {
namespace {

// SplitMix64.
class Words {
 public:
  Words(uint64_t seed, int64_t line) : state_(mixed(mixed(seed) + static_cast<uint64_t>(line))) {}
  uint64_t next() { return mixed(state_ += 0x9e3779b97f4a7c15u); }

 private:
  static uint64_t mixed(uint64_t z) {
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
    z = (z ^ z >> 27) * 0x94d049bb133111ebu;
    return z ^ z >> 31;
  }
  uint64_t state_;
};

constexpr int kBits = 10, kQuantiles = 1 << kBits;

// Evenly spaced quantiles of the standard normal distribution. They are rounded to 20 bits, so that the last
// bits of one C library's erfc or another's do not show.
std::array<float, kQuantiles> normal_quantiles() {
  std::array<double, kQuantiles / 2> upper;
  double x = 0, squares = 0;
  for (int i = 0; i < kQuantiles / 2; ++i) {
    const double two_tails = 1 - (2 * i + 1.0) / kQuantiles;
    for (int step = 0; step < 8; ++step) x += (std::erfc(x) - two_tails) * std::exp(x * x) * 0.886226925452758;  // Newton's
    upper[i] = x;
    squares += 2 * x * x;
  }
  std::array<float, kQuantiles> quantiles;
  for (int i = 0; i < kQuantiles / 2; ++i) {
    quantiles[2 * i] = static_cast<float>(std::round(upper[i] * std::sqrt(kQuantiles / squares) * 0x1p20) * 0x1p-20);
    quantiles[2 * i + 1] = -quantiles[2 * i];
  }
  return quantiles;
}

}  // namespace

// Two reads of a small table give a million values, out to 4.6 deviations. Equal weights would often cancel to zero.
void normal_noise(uint64_t seed, int64_t line, int64_t count, float* out) {
  static const auto quantiles = normal_quantiles();
  Words words(seed, line);
  const auto sample = [](uint64_t bits) { return 0.6f * quantiles[bits % kQuantiles] + 0.8f * quantiles[(bits >> kBits) % kQuantiles]; };
  int64_t x = 0;
  for (; x + 3 <= count; x += 3) {
    const uint64_t word = words.next();
    for (int k = 0; k < 3; ++k) out[x + k] = sample(word >> 2 * kBits * k);
  }
  for (; x < count; ++x) out[x] = sample(words.next());
}

void uniform_noise(uint64_t seed, int64_t line, int64_t count, float white, float* out) {
  const float step = white / 255;
  Words words(seed, line);
  for (int64_t x = 0; x < count; x += 8) {
    const uint64_t word = words.next();
    for (int k = 0; k < std::min<int64_t>(8, count - x); ++k) out[x + k] = static_cast<uint8_t>(word >> 8 * k) * step;
  }
}

}  // namespace pixfeed::erase
