// The conventions that `like` names: each library's choice of taps and rounding. What a name means never changes.
#pragma once

#include "plan/settings.h"
#include "kernels/resample/method.h"

namespace pixfeed::plan {

enum class Like { pillow, pillow_12, torch, torch_v1, opencv, tensorflow, stb, hasktorch };
enum class Interpolation { nearest, nearest_exact, bilinear, linear_exact, bicubic, lanczos, box, hamming, area };

Interpolation interpolation_named(std::string_view name);
std::string interpolation_name(Interpolation interpolation);

// Python has checked that the convention offers this combination.
struct ResizeRule {
  Like like;
  Interpolation interpolation;
  bool antialias;

  static ResizeRule from(const Settings& step);  // its "like", "interpolation" and "antialias"
  // Those three as a function's arguments, after the ones given.
  Arguments described(Arguments arguments) const;

  bool copies_same_size() const { return like != Like::tensorflow && like != Like::stb; }
  // A filter's result stays float32 instead of returning to the image's dtype.
  bool gives_floats() const { return like == Like::tensorflow; }
};

struct ResizeRequest {
  ResizeRule rule;
  Size source, output;
  int channels;
  Dtype dtype;
};

resample::Method choose_method(const ResizeRequest& request);

// What "nearest" means to the convention. stb has none, and is given Pillow's.
resample::Sampling nearest_rule(Like like);

}  // namespace pixfeed::plan
