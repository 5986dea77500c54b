// Albumentations' changes of colour. Their settings are the fields of the Python class.
#include "plan/steps/pixels.h"

namespace pixfeed::plan {
namespace {

using pixels::Grey;
using pixels::Space;
using Kind = Curve::Kind;

void normalize(Plan& plan, const Settings& step, Draws&) {
  const std::string& how = step.word("normalization");
  const bool is_bytes = plan.dtype() == Dtype::uint8, by_deviation = how.rfind("image", 0) == 0;
  if (how != "standard") {
    const bool per_channel = how.find("per_channel") != std::string::npos && plan.channels() > 1;
    plan.normalize({{0}, {1}, 1, Normalization::Order::multiply});
    plan.note("A.Normalize", {{"normalization", how}});
    return plan.append(Stretch{per_channel, by_deviation, is_bytes || per_channel != by_deviation ? 1e-4f : 0, 1, {-20, 20, false}});
  }
  // A grey image takes the first of the statistics, which are ImageNet's three by default.
  const auto fitted = [&](const char* name) { return plan.channels() == 1 ? PerChannel{step.number(name)} : step.numbers(name); };
  plan.normalize({fitted("mean"), fitted("std"), 1 / step.number("max_pixel_value"), Normalization::Order::reciprocal});
}

void to_float(Plan& plan, const Settings& step, Draws&) {
  if (plan.dtype() == Dtype::float32 && plan.white() == 0) return;
  if (!step.has("max_value") && plan.white() == 0) throw Mistake(message("ToFloat needs max_value for ", name_of(plan.dtype()), " values"));
  plan.normalize({{0}, {1}, step.has("max_value") ? 1 / step.number("max_value") : 0, Normalization::Order::divide});
}

void brightness_contrast(Plan& plan, const Settings& step, Draws& draws) {
  const double alpha = 1 + uniform(step, "contrast_limit", draws), beta = uniform(step, "brightness_limit", draws);
  plan.note("A.RandomBrightnessContrast", {{"contrast", alpha - 1}, {"brightness", beta}});
  const Contrast change{alpha, beta, 0, {}, step.flag("ensure_safe_range"), levels_of(plan, "RandomBrightnessContrast")};
  if (step.flag("brightness_by_max")) apply_curves(plan, {change.curve(change.levels.most)});
  else plan.append(change);
}

void gamma(Plan& plan, const Settings& step, Draws& draws) {
  const double power = uniform(step, "gamma_limit", draws) / 100;
  plan.note("A.RandomGamma", {{"gamma", power}});
  if (plan.dtype() == Dtype::float32 && plan.white() == 0) return apply_curves(plan, {{Kind::power, float(power), 0, kAnyFloat}});
  on_bytes(plan, "RandomGamma", [&] { look_up(plan, {tabulate([=](int value) { return std::pow(value * (1. / 255), power) * 255; })}); });
}

void hue_saturation_value(Plan& plan, const Settings& step, Draws& draws) {
  const double hue = uniform(step, "hue_shift_limit", draws), saturation = uniform(step, "sat_shift_limit", draws);
  const double value = uniform(step, "val_shift_limit", draws);
  check_rgb_or_grey(plan, "HueSaturationValue");
  plan.note("A.HueSaturationValue", {{"hue_shift", hue}, {"sat_shift", saturation}, {"val_shift", value}});
  on_bytes(plan, "HueSaturationValue", [&] {
    const colour::Table values = tabulate([=](int v) { return v + int(value); });
    if (plan.channels() == 1) look_up(plan, {values});
    else if (hue != 0 || saturation != 0 || value != 0)
      look_up_hsv(plan, turned_hues(hue), tabulate([=](int s) { return s ? s + int(saturation) : 0; }), values);
  });
}

void colour_jitter(Plan& plan, const Settings& step, Draws& draws) {
  constexpr const char* kNames[] = {"brightness", "contrast", "saturation", "hue"};
  check_rgb_or_grey(plan, "ColorJitter");
  const Levels levels = levels_of(plan, "ColorJitter");
  for (const int64_t which : draws.shuffled(4)) {
    const double factor = uniform(step, kNames[which], draws);
    if (factor == (which == 3 ? 0 : 1) || (which >= 2 && plan.channels() == 1)) continue;
    plan.note("A.ColorJitter", {{kNames[which], factor}});
    if (which == 0) apply_curves(plan, {{Kind::line, float(factor), 0, levels}});
    else if (which == 1) plan.append(Contrast{factor, 1 - factor, factor == 0 && levels.whole ? 0.5 : 0, Grey::opencv, false, levels});
    else if (which == 2) plan.append(Saturation{Grey::opencv, {float(factor), float(1 - factor), true, levels.most}});
    else if (plan.dtype() == Dtype::uint8) look_up_hsv(plan, turned_hues(180 * factor), colour::identity_table(), colour::identity_table());
    else plan.append(Hue{factor, levels.most});
    if (which >= 2 && levels.whole) keep_within(plan, levels);
  }
}

void rgb_shift(Plan& plan, const Settings& step, Draws& draws) {
  check_rgb_or_grey(plan, "RGBShift");
  const Levels levels = levels_of(plan, "RGBShift");
  std::vector<Curve> curves;
  std::vector<double> shifts;
  for (const char* name : {"r_shift_limit", "g_shift_limit", "b_shift_limit"}) {
    // Limits within 1 either way are shares of white already.
    const double low = step.number(name, 0), high = step.number(name, 1), unit = low < -1 || high > 1 ? 255 : 1;
    shifts.push_back(draws.uniform(low / unit, high / unit) * levels.most);
    curves.push_back({Kind::line, 1, float(levels.whole ? std::trunc(shifts.back()) : shifts.back()), levels});
  }
  plan.note("A.RGBShift", {{"shifts", shifts}});
  apply_curves(plan, std::move(curves));
}

// `add` changes the first channel: the lightness of an RGB image, or a grey image's only one.
void on_lightness(Plan& plan, const char* step, Space space, const std::function<void()>& add) {
  check_rgb_or_grey(plan, step);
  on_bytes(plan, step, [&] {
    if (plan.channels() == 3) plan.append(Convert{space, false});
    add();
    if (plan.channels() == 3) plan.append(Convert{space, true});
  });
}

void clahe(Plan& plan, const Settings& step, Draws& draws) {
  const Clahe operation{{step.integer("tile_grid_size", 1), step.integer("tile_grid_size", 0)}, uniform(step, "clip_limit", draws)};
  plan.note("A.CLAHE", {{"clip_limit", operation.clip_limit}});
  on_lightness(plan, "CLAHE", Space::lab, [&] { plan.append(operation); });
}

void equalize(Plan& plan, const Settings& step, Draws&) {
  const bool each = step.flag("by_channels");
  const auto rule = step.word("mode") == "cv" ? colour::Equalization::opencv : colour::Equalization::albumentations_pil;
  const auto add = [&] { plan.append(Equalize{rule, each ? plan.channels() : 1}); };
  plan.note("A.Equalize", {});
  each ? on_bytes(plan, "Equalize", add) : on_lightness(plan, "Equalize", Space::ycrcb, add);
}

void to_gray(Plan& plan, const Settings& step, Draws&) {
  if (plan.channels() == 1) return;
  const int method = Settings::position(step.word("method"), {"weighted_average", "from_lab", "desaturation", "average", "max"});
  const int channels = int(step.integer("num_output_channels"));
  if (method < 2) check_rgb_or_grey(plan, "ToGray");
  plan.note("A.ToGray", {});
  if (method != 1) return to_grey(plan, Grey(method), channels), keep_within(plan, levels_of(plan, "ToGray"));
  on_bytes(plan, "ToGray", [&] {
    plan.append(Convert{Space::lab, false});
    to_grey(plan, {}, channels);
  });
}

void invert(Plan& plan, const Settings&, Draws&) {
  plan.note("A.InvertImg", {});
  apply_curves(plan, {{Kind::line, -1, levels_of(plan, "InvertImg").most, kAnyFloat}});
}

void channel_shuffle(Plan& plan, const Settings&, Draws& draws) { permute_channels(plan, draws.shuffled(plan.channels())); }

void posterize(Plan& plan, const Settings& step, Draws& draws) {
  const size_t count = step.numbers("num_bits").size() / 2;
  if (count > 1 && count != size_t(plan.channels()))
    throw Mistake(message("num_bits has ", count, " ranges, but the image has ", plan.channels(), " channel(s)"));
  Integers bits;
  std::vector<colour::Table> tables;
  for (size_t c = 0; c < count; ++c) {
    bits.push_back(draws.between(step.integer("num_bits", 2 * c), step.integer("num_bits", 2 * c + 1)));
    tables.push_back(colour::posterize_table(int(bits.back())));
  }
  plan.note("A.Posterize", {{"num_bits", bits}});
  on_bytes(plan, "Posterize", [&] { look_up(plan, tables); });
}

void solarize(Plan& plan, const Settings& step, Draws& draws) {
  const Levels levels = levels_of(plan, "Solarize");
  const double threshold = uniform(step, "threshold_range", draws), level = threshold * levels.most;
  plan.note("A.Solarize", {{"threshold", threshold}});
  apply_curves(plan, {{Kind::solarize, float(levels.whole ? std::ceil(level) : level), levels.most, levels}});
}

}  // namespace

StepKinds albumentations_colour_steps() {
  return {{"A.Normalize", normalize},
          {"A.ToFloat", to_float},
          {"A.RandomBrightnessContrast", brightness_contrast},
          {"A.RandomGamma", gamma},
          {"A.HueSaturationValue", hue_saturation_value},
          {"A.ColorJitter", colour_jitter},
          {"A.RGBShift", rgb_shift},
          {"A.CLAHE", clahe},
          {"A.Equalize", equalize},
          {"A.ToGray", to_gray},
          {"A.InvertImg", invert},
          {"A.ChannelShuffle", channel_shuffle},
          {"A.Posterize", posterize},
          {"A.Solarize", solarize}};
}

}  // namespace pixfeed::plan
