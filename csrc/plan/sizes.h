// Output sizes and offsets. Libraries round these differently, and a pixel's difference changes every value.
#pragma once

#include <algorithm>
#include <cmath>

#include "plan/settings.h"

namespace pixfeed::plan {

constexpr int64_t kMaxSide = INT32_MAX;

// Python's int() and round(). Whatever would overflow stays far past every limit.
inline int64_t truncated(double value) { return static_cast<int64_t>(std::clamp(value, -0x1p60, 0x1p60)); }
inline int64_t rounded(double value) { return truncated(std::nearbyint(value)); }

inline Size at_least_a_pixel(int64_t height, int64_t width) { return {std::max<int64_t>(height, 1), std::max<int64_t>(width, 1)}; }

// How a resize finds its output size; Resize documents the rules.
struct Sizing {
  enum class Rule {
    short_side,
    short_side_rounded,
    exact,
    cover,
    contain,
    contain_floor,
    short_side_yolos,
    scale_floor,
    scale_half_up,
    scale_half_even,
    least_change,
    shrink_floor,
    thumbnail,
  };
  enum class Rounding { nearest, up, down };

  Rule rule;
  Size size;             // for the rules of one side, `height` is the short side, or 0 where it is not given
  int64_t max_size = 0;  // like the four after it, 0 where it is not given
  Size multiple{};
  int64_t min_size = 0;
  double min_pixels = 0, max_pixels = 0;
  Rounding rounding = Rounding::nearest;
  bool upscale = true;

  static Sizing from(const Settings& step);
  Size output(Size source) const;  // throws Unsuitable where it leaves a side of no pixels
};

enum class CropRounding { even, floor, floor_pad_ceil };
CropRounding crop_rounding(std::string_view name);

// Where a centred window starts; negative where the window is the larger, and padding is needed.
int64_t centre_offset(int64_t length, int64_t wanted, CropRounding rounding);

Size letterbox_size(Size source, Size target, bool upscale);

}  // namespace pixfeed::plan
