// What a plan is made of. It is plain data, which csrc/run executes.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "base/image/view.h"
#include "plan/pixel_operations.h"
#include "kernels/remap/remap.h"
#include "kernels/resample/method.h"

namespace pixfeed::plan {

// One number for all channels, or one for each.
using PerChannel = std::vector<double>;
inline double of_channel(const PerChannel& values, int channel) { return values[size_t(channel) % values.size()]; }

// (value * scale - mean) / std, in one library's order of operations; Normalize documents them.
struct Normalization {
  enum class Order { divide, multiply, fused, double_scale, all_double, reciprocal };

  PerChannel mean, std;
  double scale;  // 0 until the plan has chosen it
  Order order;

  bool operator==(const Normalization& o) const { return mean == o.mean && std == o.std && scale == o.scale && order == o.order; }
};

// To whole numbers within these bounds.
struct Rounded {
  float least, most;

  bool operator==(const Rounded& o) const { return least == o.least && most == o.most; }
};

// What happens to each value by itself. On uint8 any number of them collapse into one table per channel.
using ValueMap = std::variant<Normalization, Rounded>;

struct Fill {
  PerChannel colour;
  Dtype dtype;          // of the image when it was padded
  size_t maps_applied;  // how many of the stage's maps the image had been through by then

  bool operator==(const Fill& o) const { return colour == o.colour && dtype == o.dtype && maps_applied == o.maps_applied; }
};

// One axis of a stage. The source from `start` is resized as `resize` says, and lands at `canvas_offset`.
struct StageAxis {
  int64_t start;
  resample::Axis resize;
  int64_t canvas_offset, canvas_size;

  explicit StageAxis(int64_t length)
      : start(0), resize{length, 0, double(length), length, 0, length}, canvas_offset(0), canvas_size(length) {}

  bool is_padded() const { return resize.count != canvas_size; }
  bool is_whole() const { return resize.count == resize.length && !is_padded(); }
};

// How many source pixels each way, at most, a filter reads when it shrinks by `scale`.
double filter_reach(double scale);

// Crop, resize, crop or pad, flip and map the values, in that order, in one pass over the rows.
struct Stage {
  StageAxis y, x;
  resample::Method method;  // identity until the stage resizes
  bool gives_bytes;         // whether the resize gives uint8; anything else is float32
  bool mirror = false, upside_down = false;
  std::optional<Fill> fill;
  std::vector<ValueMap> maps;
  Dtype dtype;  // of the canvas

  Stage(Size size, bool bytes) : y(size.height), x(size.width), gives_bytes(bytes), dtype(bytes ? Dtype::uint8 : Dtype::float32) {}

  Size size() const { return {y.canvas_size, x.canvas_size}; }
  bool is_padded() const { return y.is_padded() || x.is_padded(); }
  bool filters() const { return method.arithmetic != resample::Arithmetic::pick; }
  bool only_crops() const {
    return method.sampling == resample::Sampling::identity && !mirror && !upside_down && maps.empty() && !is_padded();
  }
  bool does_nothing() const { return only_crops() && y.is_whole() && x.is_whole(); }

  // Keeps this window of the canvas. It may reach outside, where `fill` is set.
  void reframe(const Window& window);
  // Returns the part of the source that the stage reads, which is never empty, and makes it expect only that part.
  Window crop_source();
};

// Padding that copies pixels.
struct Border {
  int64_t top, left;
  Size size;
  PadMode mode;
};

// A plan's first and last operations are stages. The images between operations are planar uint8 or float32.
using Operation = std::variant<Stage, Border, Lookup, Recolour, Permute, Blur, Warp, remap::Remap, Erase, Curves, Contrast, Stretch,
                               Convert, Equalize, Clahe, ToGrey, Saturation, Hue, WindowFilter, Noise, Accumulate>;

}  // namespace pixfeed::plan
