#include "plan/conventions.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace pixfeed::plan {
namespace {

using resample::Arithmetic;
using resample::Filter;
using resample::Method;
using resample::Rounding;
using resample::Sampling;

const std::initializer_list<std::string_view> kLikes = {"pillow", "pillow-12",  "torch", "torch-v1",
                                                        "opencv", "tensorflow", "stb",   "hasktorch"};
const std::initializer_list<std::string_view> kInterpolations = {"nearest", "nearest-exact", "bilinear", "linear-exact", "bicubic",
                                                                 "lanczos", "box",           "hamming",  "area"};

Filter filter_of(Interpolation interpolation) {
  switch (interpolation) {
    case Interpolation::bicubic: return Filter::cubic;
    case Interpolation::lanczos: return Filter::lanczos3;
    case Interpolation::box: return Filter::box;
    case Interpolation::hamming: return Filter::hamming;
    default: return Filter::linear;
  }
}

// Sums in float32. Only uint8 is rounded by the kernels; the plan rounds the other integers.
Method float_sums(const ResizeRequest& request, Sampling sampling, Filter filter, Rounding rounding) {
  return {sampling, filter, Arithmetic::singles, request.dtype == Dtype::uint8 ? rounding : Rounding::none};
}

// Pillow's Image.resize. Two and four channels are LA and RGBA, whose colours are weighted by alpha.
Method pillow(const ResizeRequest& request) {
  const bool is_16bit = request.dtype == Dtype::uint16;
  if (request.rule.interpolation == Interpolation::nearest) return {is_16bit ? Sampling::pillow_nearest_16bit : Sampling::pillow_nearest};
  Method method{Sampling::pillow_window, filter_of(request.rule.interpolation)};
  method.arithmetic = request.dtype == Dtype::uint8 ? Arithmetic::fixed22 : is_16bit ? Arithmetic::doubles_uint16 : Arithmetic::doubles;
  method.premultiply = request.dtype == Dtype::uint8 && (request.channels == 2 || request.channels == 4);
  // Version 13 goes vertically first when that removes many more rows than columns, which changes the rounding.
  const int64_t fewer_rows = request.source.height - request.output.height;
  const int64_t fewer_columns = request.source.width - request.output.width;
  method.vertical_first = request.rule.like == Like::pillow && fewer_rows > std::max<int64_t>(0, 2 * fewer_columns);
  return method;
}

// torchvision on tensors: v2's int16 path for uint8, and the float path that v1 and GPUs use for every dtype.
Method torch(const ResizeRequest& request) {
  const auto [like, interpolation, antialias] = request.rule;
  if (interpolation == Interpolation::nearest) return {Sampling::torch_nearest};
  if (interpolation == Interpolation::nearest_exact) return {Sampling::torch_nearest_exact};
  const Filter filter = interpolation == Interpolation::bicubic && !antialias ? Filter::sharp_cubic : filter_of(interpolation);
  if (like == Like::torch && request.dtype == Dtype::uint8)
    return {antialias ? Sampling::pillow_window : Sampling::torch_point, filter, Arithmetic::fixed16};
  return float_sums(request, antialias ? Sampling::torch_window_single : Sampling::torch_point_single, filter, Rounding::half_even);
}

Method opencv_linear(const ResizeRequest& request, Sampling sampling) {
  if (request.dtype == Dtype::uint8) return {sampling, Filter::linear, Arithmetic::opencv_linear, Rounding::half_even};
  return float_sums(request, sampling, Filter::linear, Rounding::none);
}

Method opencv_area(const ResizeRequest& request, double down, double across) {
  if (std::min(down, across) < 1) return opencv_linear(request, Sampling::opencv_area_enlarging);
  const auto is_whole = [](double scale) { return std::abs(scale - std::nearbyint(scale)) < DBL_EPSILON; };
  // A block, and each of its rows, must also sum exactly in float32.
  if (request.dtype == Dtype::uint8 && is_whole(down) && is_whole(across) && across < 0x1p16 && down * across < 0x1p23) {
    const bool half_up = down == 2 && across == 2 && request.channels != 2 && request.channels <= 4;
    return {Sampling::opencv_area_blocks, Filter::box, Arithmetic::block_mean, half_up ? Rounding::half_up : Rounding::half_even};
  }
  return float_sums(request, Sampling::opencv_area, Filter::box, Rounding::half_even);
}

// OpenCV's resize. Only "area" antialiases, and alpha is a channel like any other.
Method opencv(const ResizeRequest& request) {
  const Interpolation interpolation = request.rule.interpolation;
  if (interpolation == Interpolation::nearest) return {Sampling::opencv_nearest};
  if (interpolation == Interpolation::nearest_exact) return {Sampling::pillow_nearest};
  const double down = 1 / (double(request.output.height) / double(request.source.height));
  const double across = 1 / (double(request.output.width) / double(request.source.width));
  if (interpolation == Interpolation::area || (interpolation == Interpolation::bilinear && down == 2 && across == 2))
    return opencv_area(request, down, across);
  // The x86 wheels run Intel's closed code here, which the unquantised filter matches best.
  if (interpolation == Interpolation::bicubic) return float_sums(request, Sampling::opencv_point, Filter::sharp_cubic, Rounding::half_even);
  if (interpolation == Interpolation::lanczos) return float_sums(request, Sampling::opencv_point, Filter::lanczos4, Rounding::half_up);
  const bool bytes = request.dtype == Dtype::uint8;
  // Weights of 8 bits on both axes leave every sum exact in float32.
  if (interpolation == Interpolation::linear_exact && bytes)
    return float_sums(request, Sampling::opencv_linear_exact, Filter::linear, Rounding::half_up);
  return opencv_linear(request, bytes ? Sampling::opencv_linear : Sampling::opencv_point);
}

// tf.image.resize. Every filter but nearest returns float32, neither rounded nor clamped.
Method tensorflow(const ResizeRule& rule) {
  const Filter filter = filter_of(rule.interpolation);
  if (rule.interpolation == Interpolation::nearest) return {Sampling::torch_nearest_exact};
  if (rule.interpolation == Interpolation::area) return {Sampling::tensorflow_area, Filter::box, Arithmetic::singles};
  if (rule.antialias) return {Sampling::tensorflow_window, filter, Arithmetic::singles};
  if (filter == Filter::linear) return {Sampling::tensorflow_linear, filter, Arithmetic::lerp};
  return {filter == Filter::cubic ? Sampling::tensorflow_cubic : Sampling::tensorflow_point, filter, Arithmetic::singles};
}

}  // namespace

Interpolation interpolation_named(std::string_view name) { return static_cast<Interpolation>(Settings::position(name, kInterpolations)); }

std::string interpolation_name(Interpolation interpolation) { return std::string(kInterpolations.begin()[int(interpolation)]); }

ResizeRule ResizeRule::from(const Settings& step) {
  return {step.choice<Like>("like", kLikes), interpolation_named(step.word("interpolation")), step.flag("antialias")};
}

Arguments ResizeRule::described(Arguments arguments) const {
  arguments.emplace_back("interpolation", interpolation_name(interpolation));
  arguments.emplace_back("antialias", antialias);
  arguments.emplace_back("like", std::string(kLikes.begin()[int(like)]));
  return arguments;
}

Method choose_method(const ResizeRequest& request) {
  switch (request.rule.like) {
    case Like::pillow:
    case Like::pillow_12: return pillow(request);
    case Like::torch:
    case Like::torch_v1: return torch(request);
    case Like::opencv: return opencv(request);
    case Like::tensorflow: return tensorflow(request.rule);
    // stb_image_resize 0.9x: Catmull-Rom when enlarging, else Mitchell, even at the same size.
    case Like::stb: return float_sums(request, Sampling::stb, Filter::cubic, Rounding::half_up);
    default: return {Sampling::hasktorch_nearest};
  }
}

Sampling nearest_rule(Like like) {
  const ResizeRule rule{like == Like::stb ? Like::pillow : like, Interpolation::nearest, false};
  return choose_method({rule, {1, 1}, {1, 1}, 1, Dtype::uint8}).sampling;
}

}  // namespace pixfeed::plan
