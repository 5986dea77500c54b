// The effects that move no pixel, in Pillow's arithmetic for bytes, or in torchvision's for tensors of bytes or floats.
#include "plan/steps/effects.h"
#include "plan/steps/pixels.h"

namespace pixfeed::plan {
namespace {

using pixels::Grey;

// Those up to `grayscale` mix the channels.
enum class Colour { contrast, saturation, hue, grayscale, brightness, sharpness, invert, autocontrast, equalize, posterize, solarize, add };

// In the same order: the public function, and its argument for the amount.
constexpr std::pair<const char*, const char*> kFunctions[] = {
    {"adjust_contrast", "factor"},   {"adjust_saturation", "factor"}, {"adjust_hue", "factor"},  {"grayscale", nullptr},
    {"adjust_brightness", "factor"}, {"adjust_sharpness", "factor"},  {"invert", nullptr},       {"autocontrast", nullptr},
    {"equalize", nullptr},           {"posterize", "bits"},           {"solarize", "threshold"}, {"solarize_add", "add"}};

void add_like_pillow(Plan& plan, Colour effect, double amount, double threshold) {
  using Kind = Recolour::Kind;
  switch (effect) {
    case Colour::contrast: return plan.append(Recolour{Kind::contrast, amount});
    case Colour::saturation: return plan.append(Recolour{Kind::saturation, amount});
    case Colour::hue: return plan.append(Recolour{Kind::hue, amount});
    case Colour::grayscale: return plan.append(Recolour{Kind::grayscale, 0});
    case Colour::brightness: return look_up(plan, {colour::blend_table(0, amount)});
    case Colour::sharpness: return plan.append(Recolour{Kind::sharpness, amount});
    case Colour::invert: return look_up(plan, {tabulate([](int value) { return 255 - value; })});
    case Colour::autocontrast: return plan.append(Recolour{Kind::autocontrast, 0});
    case Colour::equalize: return plan.append(Equalize{colour::Equalization::pillow, plan.channels()});
    case Colour::posterize: return look_up(plan, {colour::posterize_table(int(amount))});
    case Colour::solarize: return look_up(plan, {tabulate([=](int value) { return value < amount ? value : 255 - value; })});
    case Colour::add: return look_up(plan, {tabulate([=](int value) { return value < threshold ? value + int(amount) : value; })});
  }
}

void add_like_tensor(Plan& plan, Colour effect, double amount, Levels levels) {
  using Kind = Curve::Kind;
  const float factor = colour::blend_factor(amount), white = levels.most;
  switch (effect) {
    case Colour::contrast: return plan.append(Contrast{amount, 1 - amount, 0, Grey::torch, false, levels});
    case Colour::brightness: return apply_curves(plan, {{Kind::line, factor, 0, levels}});
    case Colour::sharpness: return plan.append(Recolour{Recolour::Kind::sharpness, amount}), keep_within(plan, levels);
    case Colour::invert: return apply_curves(plan, {{Kind::line, -1, white, kAnyFloat}});
    case Colour::autocontrast: return plan.append(Stretch{true, false, 0, float(1 / double(white)), levels});
    case Colour::posterize:
      return apply_curves(plan, {{Kind::posterize, float(1 << int(amount)), levels.whole ? white + 1 : white, levels}});
    case Colour::solarize: return apply_curves(plan, {{Kind::solarize, float(amount / (255 / double(white))), white, kAnyFloat}});
    case Colour::equalize:
      if (!levels.whole) {
        apply_curves(plan, {{Kind::line, 255.999f / white, 0, {0, 255, true}}});
        apply_curves(plan, {{Kind::line, white / 255, 0, levels}});
      }
      return on_bytes(plan, "equalize", [&] { add_like_pillow(plan, effect, 0, 0); });
    default: break;
  }
  // The rest leave a grey image as it is.
  if (plan.channels() == 3) {
    if (effect == Colour::grayscale) to_grey(plan, Grey::torch, 3);
    else if (effect == Colour::hue) plan.append(Hue{amount, white});
    else plan.append(Saturation{Grey::torch, {factor, colour::blend_factor(1 - amount), false, white}});
  }
  if (levels.whole) keep_within(plan, levels);
}

}  // namespace

Effect colour_effect(const Settings& step) {
  const auto is_named = [&](const auto& each) { return each.first == step.word("function"); };
  const auto* const found = std::find_if(std::begin(kFunctions), std::end(kFunctions), is_named);
  if (found == std::end(kFunctions)) throw std::logic_error(message("the engine has no effect '", step.word("function"), "'"));
  return [found, tensor = step.flag("tensor"), threshold = step.number_or("threshold", 0)](Plan& plan, double amount, Draws&) {
    const auto [function, argument] = *found;
    const Colour effect = Colour(found - kFunctions);
    if (effect <= Colour::grayscale) check_rgb_or_grey(plan, function);
    if (!tensor) plan.round_to_bytes(function);
    if (plan.calls) {
      Arguments arguments;
      if (argument)
        arguments.emplace_back(argument, effect == Colour::posterize || effect == Colour::add ? Argument(truncated(amount)) : amount);
      if (effect == Colour::add) arguments.emplace_back("threshold", threshold);
      if (tensor) arguments.emplace_back("arithmetic", std::string("tensor"));
      plan.note(function, std::move(arguments));
    }
    tensor ? add_like_tensor(plan, effect, amount, levels_of(plan, function)) : add_like_pillow(plan, effect, amount, threshold);
  };
}

Effect blur_effect(const Settings& step) {
  const std::optional<Size> kernel = step.has("kernel") ? std::optional(step.size("kernel")) : std::nullopt;
  return [kernel, tensor = step.flag("tensor")](Plan& plan, double sigma, Draws&) {
    Arguments arguments = {{"sigma", sigma}};
    if (kernel && kernel->width == kernel->height) arguments.emplace_back("kernel_size", kernel->width);
    else if (kernel) arguments.emplace_back("kernel_size", Integers{kernel->width, kernel->height});
    if (tensor) arguments.emplace_back("arithmetic", std::string("tensor"));
    else plan.round_to_bytes("gaussian_blur");
    plan.note("gaussian_blur", std::move(arguments));
    if (!tensor) return plan.append(Blur{sigma, kernel});
    separable_gaussian(plan, sigma, *kernel);
    if (plan.dtype() != Dtype::float32) keep_within(plan, levels_of(plan, "gaussian_blur"));
  };
}

}  // namespace pixfeed::plan
