#include "plan/steps/pixels.h"

#include "kernels/blur/blur.h"

namespace pixfeed::plan {

Levels levels_of(const Plan& plan, const char* step) {
  const bool floats = plan.dtype() == Dtype::float32;
  if (!floats && plan.white() == 0) throw Mistake(message(step, " works on uint8, uint16 or float values, got ", name_of(plan.dtype())));
  return {0, plan.white() == 0 ? 1 : float(plan.white()), !floats};
}

void check_rgb_or_grey(const Plan& plan, const char* step) {
  if (plan.channels() != 1 && plan.channels() != 3)
    throw Mistake(message(step, " needs an RGB or a grey image, got ", plan.channels(), " channels"));
}

void look_up(Plan& plan, std::vector<colour::Table> tables) {
  auto* const before = std::get_if<Lookup>(plan.last_appended());
  if (!before) return plan.append(Lookup{std::move(tables)});
  if (before->tables.size() < tables.size()) before->tables.resize(tables.size(), colour::Table(before->tables[0]));
  for (size_t c = 0; c < before->tables.size(); ++c) before->tables[c] = colour::composed(before->tables[c], tables[c % tables.size()]);
}

void apply_curves(Plan& plan, std::vector<Curve> curves) {
  if (plan.dtype() != Dtype::uint8) return plan.append(Curves{std::move(curves)});
  std::vector<colour::Table> tables;
  for (const Curve& curve : curves) tables.push_back(colour::curve_table(curve));
  look_up(plan, std::move(tables));
}

colour::Table turned_hues(double shift) {
  return colour::tabulate([=](int hue) { return int(hue + shift - 180 * std::floor((hue + shift) / 180)) % 180; });
}

void look_up_hsv(Plan& plan, const colour::Table& hue, const colour::Table& saturation, const colour::Table& value) {
  plan.append(Convert{pixels::Space::hsv, false});
  look_up(plan, {hue, saturation, value});
  plan.append(Convert{pixels::Space::hsv, true});
}

void to_grey(Plan& plan, std::optional<pixels::Grey> grey, int channels) {
  plan.append(ToGrey{grey, channels});
  plan.set_channels(channels);
}

void keep_within(Plan& plan, Levels levels) {
  if (plan.dtype() != Dtype::uint8) apply_curves(plan, {{Curve::Kind::line, 1, levels.whole ? 0.5f : 0, levels}});
}

void on_bytes(Plan& plan, const char* step, const std::function<void()>& add) {
  if (plan.dtype() != Dtype::float32) return plan.round_to_bytes(step), add();
  const double white = plan.white(), scale = white == 0 ? 255 : 255 / white;
  plan.unlisted([&] {
    plan.normalize({{0}, {1}, scale, Normalization::Order::multiply});
    plan.set_white(255);
    plan.round_to_bytes(step);
    add();
    plan.normalize({{0}, {1}, 1 / scale, Normalization::Order::divide});
    plan.set_white(white);
  });
}

void filter(Plan& plan, WindowFilter operation, PadMode border) {
  const Size size = plan.size(), window = operation.window, padded{size.height + window.height - 1, size.width + window.width - 1};
  plan.append(Border{window.height / 2, window.width / 2, padded, border}, padded);
  plan.append(std::move(operation), size);
}

void separable_gaussian(Plan& plan, double sigma, Size kernel) {
  if (plan.dtype() == Dtype::uint8) return plan.append(Blur{sigma, kernel});
  for (const bool down : {false, true}) {
    std::vector<float> weights = blur::gaussian_weights(sigma, down ? kernel.height : kernel.width);
    const std::vector<float> half = weights;
    weights.insert(weights.begin(), half.rbegin(), half.rend() - 1);
    const int64_t length = int64_t(weights.size());
    filter(plan, {WindowFilter::Kind::weighted, down ? Size{length, 1} : Size{1, length}, std::move(weights)});
  }
}

void permute_channels(Plan& plan, const Integers& order) {
  plan.note("permute_channels", {{"order", order}});
  if (!std::is_sorted(order.begin(), order.end())) plan.append(Permute{order});
}

}  // namespace pixfeed::plan
