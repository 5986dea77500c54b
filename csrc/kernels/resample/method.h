// What a convention asks of the resampler: where the taps are, and how their sum is rounded.
#pragma once

#include <cstdint>

namespace pixfeed::resample {

// Which source pixels an output pixel uses, and their weights.
enum class Sampling {
  identity,
  pillow_nearest,
  pillow_nearest_16bit,
  pillow_window,
  torch_nearest,
  torch_nearest_exact,
  torch_window_single,
  torch_point,
  torch_point_single,
  opencv_nearest,
  opencv_point,
  opencv_linear,
  opencv_linear_exact,
  opencv_area,
  opencv_area_blocks,
  opencv_area_enlarging,
  tensorflow_linear,
  tensorflow_cubic,
  tensorflow_area,
  tensorflow_window,
  tensorflow_point,
  stb,
  hasktorch_nearest,
};

// For the samplings that take one. sharp_cubic has a = -0.75 where cubic has a = -0.5.
enum class Filter { box, linear, hamming, cubic, sharp_cubic, lanczos3, mitchell, lanczos4 };

enum class Arithmetic {
  pick,            // one tap, copied
  fixed22,         // uint8 with 22-bit weights, rounded after each pass
  fixed16,         // the same with weights scaled to fill an int16
  doubles,         // float64 sums, stored as float32 after each pass
  doubles_uint16,  // the same, rounded and clamped to 0..65535
  // The rest keep float32 between the passes and always go horizontally first.
  singles,
  lerp,           // a + (b - a) * weight
  opencv_linear,  // 11-bit weights; the two vertical products are truncated separately
  block_mean,     // an exact integer sum, times the reciprocal of the block's area
};

// How the float32 kinds turn their result into uint8.
enum class Rounding { none, half_even, half_up };

struct Method {
  Sampling sampling = Sampling::identity;
  Filter filter = Filter::linear;
  Arithmetic arithmetic = Arithmetic::pick;
  Rounding rounding = Rounding::none;
  bool vertical_first = false;
  bool premultiply = false;  // the last channel is alpha
};

// `extent` source pixels from `origin` are resized to `resized` pixels, of which [first, first + count) are wanted.
// Only a reduced decode makes the two fractional, and only rules that sample around a centre follow them.
struct Axis {
  int64_t length;
  double origin, extent;
  int64_t resized, first, count;
};

}  // namespace pixfeed::resample
