// What lies beyond an image's edges. The names are those of NumPy's pad.
#pragma once

#include <cstdint>

namespace pixfeed {

// "reflect" does not repeat the edge pixel, and "symmetric" does.
enum class PadMode { constant, edge, reflect, symmetric, wrap };

constexpr const char* kPadModeNames[] = {"constant", "edge", "reflect", "symmetric", "wrap"};

// How a mode folds positions onto an axis: with r the position modulo `period`, to the lesser of r and `mirror` - r.
// Without a period, they go to the nearer edge. The functions are static, so that vector files may use them.
struct Folding {
  int64_t period, mirror;
};

static inline Folding folding_of(PadMode mode, int64_t length) {
  if (mode == PadMode::constant || mode == PadMode::edge || length == 1) return {0, 0};
  if (mode == PadMode::reflect) return {2 * length - 2, 2 * length - 2};
  return {mode == PadMode::wrap ? length : 2 * length, 2 * length - 1};
}

// The position inside the image that this one shows.
static inline int64_t copied_position(int64_t position, int64_t length, PadMode mode) {
  if (position >= 0 && position < length) return position;
  const Folding folding = folding_of(mode, length);
  if (!folding.period) return position < 0 ? 0 : length - 1;
  const int64_t rest = (position % folding.period + folding.period) % folding.period;
  return rest < length ? rest : folding.mirror - rest;
}

}  // namespace pixfeed
