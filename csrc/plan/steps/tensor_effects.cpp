// The colour effects in torchvision's arithmetic for tensors, which hold bytes or floats.
#include "plan/sizes.h"
#include "plan/steps/effects.h"
#include "plan/steps/pixels.h"

namespace pixfeed::plan {

void add_tensor_effect(Plan& plan, const std::string& name, double amount) {
  using Kind = Curve::Kind;
  using pixels::Grey;
  const Levels levels = levels_of(plan, name.c_str());
  const float factor = colour::blend_factor(amount), white = levels.most;
  const Size size = plan.size();
  const auto is = [&](const char* function, const char* argument = nullptr) {
    if (name != function) return false;
    Arguments arguments = {{"arithmetic", std::string("tensor")}};
    if (argument) arguments.insert(arguments.begin(), {argument, name == "posterize" ? Argument(truncated(amount)) : amount});
    plan.note(function, std::move(arguments));
    return true;
  };
  const auto is_rgb = [&] { return check_rgb_or_grey(plan, name.c_str()), plan.channels() == 3; };
  if (is("adjust_brightness", "factor")) return apply_curves(plan, {{Kind::line, factor, 0, levels}});
  if (is("invert")) return apply_curves(plan, {{Kind::line, -1, white, kAnyFloat}});
  if (is("posterize", "bits"))
    return apply_curves(plan, {{Kind::posterize, float(1 << truncated(amount)), levels.whole ? white + 1 : white, levels}});
  if (is("solarize", "threshold")) return apply_curves(plan, {{Kind::solarize, float(amount / (255 / double(white))), white, kAnyFloat}});
  if (is("autocontrast")) return plan.append(Stretch{true, false, 0, float(1 / double(white)), levels}, size);
  if (is("equalize")) {
    if (!levels.whole)
      apply_curves(plan, {{Kind::line, 255.999f / white, 0, {0, 255, true}}}), apply_curves(plan, {{Kind::line, white / 255, 0, levels}});
    return on_bytes(plan, "equalize", [&] { plan.append(Equalize{colour::Equalization::pillow, plan.channels()}, size); });
  }
  if (is("adjust_contrast", "factor")) return is_rgb(), plan.append(Contrast{amount, 1 - amount, 0, Grey::torch, false, levels}, size);
  if (is("grayscale") && is_rgb()) to_grey(plan, Grey::torch, 3);
  if (is("adjust_saturation", "factor") && is_rgb())
    plan.append(Saturation{Grey::torch, {factor, colour::blend_factor(1 - amount), false, white}}, size);
  if (is("adjust_hue", "factor") && is_rgb()) plan.append(Hue{amount, white}, size);
  if (is("adjust_sharpness", "factor")) plan.append(Recolour{Recolour::Kind::sharpness, amount}, size);
  if (name == "adjust_sharpness" || levels.whole) keep_within(plan, levels);
}

}  // namespace pixfeed::plan
