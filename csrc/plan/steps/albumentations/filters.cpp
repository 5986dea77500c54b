#include "plan/steps/albumentations/pixel_steps.h"

namespace pixfeed::plan {
namespace {

using Kind = WindowFilter::Kind;

// The bounds are odd.
int64_t odd_side(const Settings& step, Draws& draws) {
  return 2 * between(step.integer("blur_limit", 0) / 2, step.integer("blur_limit", 1) / 2, draws) + 1;
}

void convolve(Plan& plan, const char* step, int64_t side, std::vector<float> weights) {
  filter(plan, {Kind::weighted, {side, side}, std::move(weights)});
  keep_within(plan, levels_of(plan, step));
}

void box_blur(Plan& plan, const Settings& step, Draws& draws) {
  const int64_t side = odd_side(step, draws);
  plan.note("A.Blur", {{"kernel", side}});
  if (plan.dtype() == Dtype::uint8) return filter(plan, {Kind::mean, {side, side}});
  for (const Size window : {Size{1, side}, Size{side, 1}})
    filter(plan, {Kind::weighted, window, std::vector<float>(size_t(side), 1.f / float(side))});
  if (plan.dtype() != Dtype::float32) keep_within(plan, levels_of(plan, "Blur"));
}

void median_blur(Plan& plan, const Settings& step, Draws& draws) {
  const int64_t side = odd_side(step, draws);
  plan.note("A.MedianBlur", {{"kernel", side}});
  on_bytes(plan, "MedianBlur", [&] { filter(plan, {Kind::median, {side, side}}, PadMode::edge); });
}

void gaussian_blur(Plan& plan, const Settings& step, Draws& draws) {
  const double sigma = std::max(uniform(step, "sigma_limit", draws), 1e-6);
  const int64_t drawn = between(step, "blur_limit", draws), side = drawn ? drawn | 1 : int64_t(sigma * 3.5) * 2 + 1;
  plan.note("A.GaussianBlur", {{"sigma", sigma}, {"kernel", side}});
  separable_gaussian(plan, sigma, {side, side});
  keep_within(plan, levels_of(plan, "GaussianBlur"));
}

// The mean of the pixels that `side` points on a line fall in. `direction` shortens one end of the line.
void motion_blur(Plan& plan, const Settings& step, Draws& draws) {
  const int64_t side = odd_side(step, draws);
  const double angle = uniform(step, "angle_range", draws) * (warp::kPi / 180), direction = uniform(step, "direction_range", draws);
  const double reach = double(side / 2), first = -reach * (1 - std::max(direction, 0.0)), last = reach * (1 + std::min(direction, 0.0));
  const double most_shift = step.flag("allow_shifted") ? reach / 2 : 0;
  const double right = draws.uniform(-most_shift, most_shift), down = draws.uniform(-most_shift, most_shift);
  const auto pixel = [&](double along, double shift) { return std::clamp<int64_t>(rounded(reach + along + shift), 0, side - 1); };
  std::vector<float> weights(size_t(side * side));
  for (int64_t i = 0; i < side; ++i) {
    const double t = i == side - 1 ? last : first + double(i) * ((last - first) / double(side - 1));
    weights[size_t(pixel(std::sin(angle) * t, down) * side + pixel(std::cos(angle) * t, right))] = 1;
  }
  std::replace(weights.begin(), weights.end(), 1.f, 1.f / float(std::count(weights.begin(), weights.end(), 1.f)));
  if (plan.calls) plan.note("A.MotionBlur", {{"kernel", std::vector<double>(weights.begin(), weights.end())}});
  convolve(plan, "MotionBlur", side, std::move(weights));
}

void sharpen(Plan& plan, const Settings& step, Draws& draws) {
  const double alpha = uniform(step, "alpha", draws), lightness = uniform(step, "lightness", draws);
  plan.note("A.Sharpen", {{"alpha", alpha}, {"lightness", lightness}});
  if (step.word("method") == "kernel") {
    std::vector<float> weights(9, -float(alpha));
    weights[4] = float(1 - alpha) + float(alpha) * float(8 + lightness);
    return convolve(plan, "Sharpen", 3, std::move(weights));
  }
  const std::vector<double>& line = step.numbers("gaussian");
  const int64_t side = int64_t(line.size());
  if (plan.dtype() == Dtype::uint8) return filter(plan, {Kind::unsharp, {side, side}, {line.begin(), line.end()}, alpha});
  std::vector<float> weights;
  for (const double down : line)
    for (const double across : line) weights.push_back(float(-alpha * down * across));
  weights[weights.size() / 2] += float(1 + alpha);
  convolve(plan, "Sharpen", side, std::move(weights));
}

void gauss_noise(Plan& plan, const Settings& step, Draws& draws) {
  const Levels levels = levels_of(plan, "GaussNoise");
  const double sigma = uniform(step, "std_range", draws), mean = uniform(step, "mean_range", draws);
  const auto scaled = [&](int64_t side) { return std::max<int64_t>(truncated(double(side) * step.number("noise_scale_factor")), 1); };
  const Size grain{scaled(plan.size().height), scaled(plan.size().width)};
  plan.note("A.GaussNoise", {{"std", sigma}, {"mean", mean}});
  plan.append(Noise{float(mean * levels.most), float(sigma * levels.most), step.flag("per_channel"), grain, draws.word(), levels},
              plan.size());
}

void downscale(Plan& plan, const Settings& step, Draws& draws) {
  constexpr int64_t kParts = 1'000'000'000;  // a scale written in decimals is a whole number of these
  const int64_t parts = std::max<int64_t>(rounded(uniform(step, "scale_range", draws) * kParts), 1);
  const auto scaled = [&](int64_t side) { return std::max<int64_t>(rounded(double(side) * (double(parts) / kParts)), 1); };
  const Size size = plan.size(), small{scaled(size.height), scaled(size.width)};
  const size_t moves = plan.moves().size();
  plan.note("A.Downscale", {{"scale", double(parts) / kParts}});
  on_bytes(plan, "Downscale", [&] {
    if (small == size) return;
    const ResizeRule rule = ResizeRule::from(step.children("downscale")[0]);
    // OpenCV averages whole blocks where the scale is one over an integer, and leaves out what is past the last.
    const int64_t block = kParts % parts ? 0 : kParts / parts;
    const Size blocks{small.height * block, small.width * block};
    const bool by_blocks =
        rule.interpolation == Interpolation::area && (block == 2 || (block && blocks.height <= size.height && blocks.width <= size.width));
    if (by_blocks && block == 2 && blocks != size) plan.pad({0, 0, size.height + 1, size.width + 1}, {0}, PadMode::edge);
    if (by_blocks) plan.reframe({0, 0, blocks.height, blocks.width});
    plan.resize(small, rule, by_blocks ? std::nullopt : std::optional(Ratio{kParts, parts}));
    plan.resize(size, ResizeRule::from(step.children("upscale")[0]));
  });
  plan.drop_moves_from(moves);  // masks keep their detail
}

}  // namespace

std::vector<StepKind> albumentations_filter_steps() {
  return {{"A.Blur", with_settings<box_blur>},
          {"A.MedianBlur", with_settings<median_blur>},
          {"A.GaussianBlur", with_settings<gaussian_blur>},
          {"A.MotionBlur", with_settings<motion_blur>},
          {"A.Sharpen", with_settings<sharpen>},
          {"A.GaussNoise", with_settings<gauss_noise>},
          {"A.Downscale", with_settings<downscale>}};
}

}  // namespace pixfeed::plan
