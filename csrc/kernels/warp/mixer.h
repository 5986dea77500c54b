// Pillow's interpolation for warps, in float64.
#pragma once

#include <algorithm>
#include <cstdint>

namespace pixfeed::warp {

// Mixes the samples around `at` along an axis of `size`, repeating its ends.
// The cubic is Pillow's for warps, with a = -1: sharper than the one that it resizes with.
template <int Taps> struct Mixer {
  int64_t indices[Taps];
  double fraction;

  Mixer(double at, int64_t size) {
    at -= 0.5;
    const int64_t whole = at < 0 ? -1 : static_cast<int64_t>(at);
    fraction = at - static_cast<double>(whole);
    for (int i = 0; i < Taps; ++i) indices[i] = std::clamp<int64_t>(whole + i - (Taps / 2 - 1), 0, size - 1);
  }

  template <class Sample> double mix(Sample sample) const {
    if (fraction == 0) return sample(indices[Taps / 2 - 1]);
    const auto a = sample(indices[0]), b = sample(indices[1]);
    if constexpr (Taps == 2) {
      return a + (b - a) * fraction;
    } else {
      const auto c = sample(indices[2]), d = sample(indices[3]);
      return b + fraction * (c - a + fraction * (2 * (a - b) + c - d + fraction * (b - a - c + d)));
    }
  }
};

}  // namespace pixfeed::warp
