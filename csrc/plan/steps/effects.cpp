#include "plan/steps/effects.h"

#include <algorithm>
#include <utility>

#include "plan/errors.h"
#include "plan/steps/pixels.h"

namespace pixfeed::plan {
namespace {

using Kind = Recolour::Kind;

void begin(Plan& plan, const char* function, Arguments arguments = {}) {
  plan.round_to_bytes(function);
  plan.note(function, std::move(arguments));
}

// A deeper image keeps its depth.
void begin_warp(Plan& plan, const char* function, Arguments arguments) {
  if (plan.white() == 255) plan.round_to_bytes(function);
  plan.note(function, std::move(arguments));
}

void mix_channels(Plan& plan, const char* function, Kind kind, std::optional<double> factor) {
  check_rgb_or_grey(plan, function);
  begin(plan, function, factor ? Arguments{{"factor", *factor}} : Arguments{});
  plan.append(Recolour{kind, factor.value_or(0)}, plan.size());
}

Arguments described(const WarpStyle& style, Arguments arguments) {
  constexpr const char* kNames[] = {"nearest", "bilinear", "bicubic"};
  arguments.emplace_back("interpolation", std::string(kNames[static_cast<int>(style.filter)]));
  if (!style.fill.empty()) arguments.emplace_back("fill", style.fill);
  if (style.tensor) arguments.emplace_back("arithmetic", std::string("tensor"));
  return arguments;
}

void append_warp(Plan& plan, const warp::Matrix& matrix, Size size, const WarpStyle& style) {
  const auto [a, b, right, d, e, down] = matrix;
  if (style.tensor)
    return remap_like_torchvision(plan, {remap::Kind::affine, from_centres({a, b, right, d, e, down, 0, 0, 1}), {}}, size, style);
  plan.check_fill(style.fill);
  std::vector<uint8_t> fill;
  for (int c = 0; c < plan.channels(); ++c) fill.push_back(uint8_t(of_channel(style.fill, c)));
  if (size == plan.size() && matrix == warp::Matrix{1, 0, 0, 0, 1, 0}) return;
  plan.record(Warped{plan.size(), size, matrix});
  plan.append(Warp{matrix, style.filter, size, std::move(fill), plan.dtype()}, size);
}

Integers box_of(const Window& window) { return {window.left, window.top, window.left + window.width, window.top + window.height}; }

}  // namespace

void adjust_brightness(Plan& plan, double factor) {
  begin(plan, "adjust_brightness", {{"factor", factor}});
  look_up(plan, {colour::blend_table(0, factor)});
}

void adjust_contrast(Plan& plan, double factor) { mix_channels(plan, "adjust_contrast", Kind::contrast, factor); }
void adjust_saturation(Plan& plan, double factor) { mix_channels(plan, "adjust_saturation", Kind::saturation, factor); }
void adjust_hue(Plan& plan, double factor) { mix_channels(plan, "adjust_hue", Kind::hue, factor); }
void grayscale(Plan& plan) { mix_channels(plan, "grayscale", Kind::grayscale, {}); }

void adjust_sharpness(Plan& plan, double factor) {
  begin(plan, "adjust_sharpness", {{"factor", factor}});
  plan.append(Recolour{Kind::sharpness, factor}, plan.size());
}

void invert(Plan& plan) {
  begin(plan, "invert");
  look_up(plan, {colour::invert_table()});
}

void autocontrast(Plan& plan) {
  begin(plan, "autocontrast");
  plan.append(Recolour{Kind::autocontrast, 0}, plan.size());
}

void equalize(Plan& plan) {
  begin(plan, "equalize");
  plan.append(Equalize{colour::Equalization::pillow, plan.channels()}, plan.size());
}

void posterize(Plan& plan, int64_t bits) {
  begin(plan, "posterize", {{"bits", bits}});
  look_up(plan, {colour::posterize_table(int(bits))});
}

void solarize(Plan& plan, double threshold) {
  begin(plan, "solarize", {{"threshold", threshold}});
  look_up(plan, {colour::solarize_table(threshold)});
}

void solarize_add(Plan& plan, int64_t add, double threshold) {
  begin(plan, "solarize_add", {{"add", add}, {"threshold", threshold}});
  look_up(plan, {colour::solarize_add_table(int(add), threshold)});
}

void permute_channels(Plan& plan, const Integers& order) {
  plan.note("permute_channels", {{"order", order}});
  if (!std::is_sorted(order.begin(), order.end())) plan.append(Permute{order}, plan.size());
}

void gaussian_blur(Plan& plan, double sigma, std::optional<Size> kernel, bool tensor) {
  Arguments arguments = {{"sigma", sigma}};
  if (kernel && kernel->width == kernel->height) arguments.emplace_back("kernel_size", kernel->width);
  else if (kernel) arguments.emplace_back("kernel_size", Integers{kernel->width, kernel->height});
  if (tensor) {
    arguments.emplace_back("arithmetic", std::string("tensor"));
    plan.note("gaussian_blur", std::move(arguments));
    separable_gaussian(plan, sigma, *kernel);
    if (plan.dtype() != Dtype::float32) keep_within(plan, levels_of(plan, "gaussian_blur"));
    return;
  }
  begin(plan, "gaussian_blur", std::move(arguments));
  plan.append(Blur{sigma, kernel}, plan.size());
}

std::vector<WarpStyle> warp_styles(const Settings& step) {
  std::vector<WarpStyle> styles;
  for (const std::string& name : step.words("interpolation"))
    styles.push_back({warp::Filter(Settings::position(name, {"nearest", "bilinear", "bicubic"})),
                      step.has("fill") ? step.numbers("fill") : PerChannel{}, step.flag("tensor")});
  return styles;
}

remap::Terms from_centres(const remap::Terms& matrix) {
  return remap::product({1, 0, -0.5, 0, 1, -0.5, 0, 0, 1}, remap::product(matrix, {1, 0, 0.5, 0, 1, 0.5, 0, 0, 1}));
}

void remap_like_torchvision(Plan& plan, remap::Mapping mapping, Size size, const WarpStyle& style) {
  Calls* const calls = std::exchange(plan.calls, nullptr);  // it is not one of OpenCV's warps
  plan.remap(std::move(mapping), size, {remap::Filter(style.filter), PadMode::constant, style.fill.empty() ? PerChannel{0} : style.fill});
  plan.calls = calls;
  auto& made = std::get<remap::Remap>(*plan.last_appended());
  if (made.filter == remap::Filter::bilinear && !style.fill.empty())
    made.outline = style.tensor ? remap::Outline::torchvision : remap::Outline::pillow;
}

void affine(Plan& plan, const warp::Matrix& matrix, Size size, const WarpStyle& style) {
  Arguments arguments = {{"matrix", std::vector<double>(matrix.begin(), matrix.end())}};
  if (size != plan.size()) arguments.emplace_back("size", Integers{size.height, size.width});
  begin_warp(plan, "affine", described(style, std::move(arguments)));
  append_warp(plan, matrix, size, style);
}

void rotate(Plan& plan, double angle, std::optional<warp::Point> centre, bool expand, const WarpStyle& style) {
  Arguments arguments = {{"angle", angle}};
  if (expand) arguments.emplace_back("expand", true);
  if (centre) arguments.emplace_back("center", std::vector<double>{centre->x, centre->y});
  begin_warp(plan, "rotate", described(style, std::move(arguments)));
  const warp::Rotation rotation = warp::rotation(plan.size().height, plan.size().width, angle, centre, expand);
  append_warp(plan, rotation.matrix, {rotation.height, rotation.width}, style);
}

void erase(Plan& plan, const Window& window, const PerChannel& fill) {
  plan.check_fill(fill);
  plan.note("erase", {{"box", box_of(window)}, {"fill", fill}});
  plan.append(Erase{{window}, Erase::Paint::colour, fill, 0}, plan.size());
}

void erase_with_noise(Plan& plan, const Window& window, int64_t seed) {
  const bool bytes = plan.dtype() == Dtype::uint8;
  if (!bytes && plan.dtype() != Dtype::float32)
    throw Mistake(message("erasing with noise needs uint8 or float values, got ", name_of(plan.dtype())));
  plan.note("erase", {{"box", box_of(window)}, {"fill", std::string("noise")}, {"seed", seed}});
  plan.append(Erase{{window}, bytes ? Erase::Paint::uniform_noise : Erase::Paint::normal_noise, {255}, uint64_t(seed)}, plan.size());
}

}  // namespace pixfeed::plan
