// Albumentations' blurs, noise and holes. Their settings are the fields of the Python class.
#include "plan/steps/pixels.h"

namespace pixfeed::plan {
namespace {

using Kind = WindowFilter::Kind;

// The bounds are odd.
int64_t odd_side(const Settings& step, Draws& draws) {
  return 2 * draws.between(step.integer("blur_limit", 0) / 2, step.integer("blur_limit", 1) / 2) + 1;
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
  plan.append(Noise{float(mean * levels.most), float(sigma * levels.most), step.flag("per_channel"), grain, draws.word(), levels});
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

void cut_holes(Plan& plan, const Settings& step, std::vector<Window> holes, Draws& draws) {
  using Paint = Erase::Paint;
  const Paint paint = step.words("fill").empty()      ? Paint::colour
                      : step.word("fill") == "random" ? Paint::uniform_noise
                                                      : Paint::random_colour;
  const PerChannel colour = paint == Paint::colour ? step.numbers("fill") : PerChannel{levels_of(plan, "a random fill").most};
  plan.check_fill(colour);
  for (size_t i = 0; plan.calls && i < holes.size(); ++i) {
    const auto [top, left, height, width] = holes[i];
    plan.note("erase", {{"box", Integers{left, top, left + width, top + height}},
                        {"fill", paint == Paint::colour ? Argument(colour) : step.word("fill")}});
  }
  Grouped group{};
  group.mask_fill = step.numbers_or("fill_mask", {});
  plan.record(std::move(group), [&] { plan.record(Holes{plan.size(), holes, step.has("fill_mask")}); });
  plan.append(Erase{std::move(holes), paint, colour, draws.word()});
}

void coarse_dropout(Plan& plan, const Settings& step, Draws& draws) {
  const Size size = plan.size();
  const bool in_pixels = step.number("hole_height_range", 1) >= 1;
  const auto length = [&](const char* range, int64_t side) {
    if (!in_pixels) return truncated(double(side) * uniform(step, range, draws));
    const int64_t least = truncated(step.number(range, 0));
    if (least > side) throw Unsuitable(message(range, " starts at ", least, " pixels, which is more than the image has: ", size));
    return draws.between(least, std::min(truncated(step.number(range, 1)), side));
  };
  std::vector<Window> holes(size_t(between(step, "num_holes_range", draws)));
  for (Window& hole : holes) {
    hole.height = length("hole_height_range", size.height), hole.width = length("hole_width_range", size.width);
    hole.top = draws.between(0, size.height - hole.height), hole.left = draws.between(0, size.width - hole.width);
  }
  cut_holes(plan, step, std::move(holes), draws);
}

// The lengths of the cells along one side. Which of them take the odd pixels is random.
Integers cell_lengths(int64_t side, int64_t count, Draws& draws) {
  Integers lengths = draws.shuffled(count = std::clamp<int64_t>(count, 1, side));
  for (int64_t& length : lengths) length = side / count + (length < side % count);
  return lengths;
}

void grid_dropout(Plan& plan, const Settings& step, Draws& draws) {
  const Size size = plan.size();
  Size unit{std::max<int64_t>(size.height / 10, 2), std::max<int64_t>(size.width / 10, 2)};
  if (step.has("unit_size_range") && !step.has("holes_number_xy")) {
    const int64_t least = step.integer("unit_size_range", 0), most = step.integer("unit_size_range", 1);
    if (most > std::min(size.height, size.width))
      throw Unsuitable(message("unit_size_range reaches ", most, " pixels, which is more than the image has: ", size));
    unit.height = unit.width = least + draws.below(most - least);
  }
  // Albumentations takes the first of holes_number_xy as the rows, whatever its name says.
  const Size grid = step.has("holes_number_xy") ? step.size("holes_number_xy") : Size{size.height / unit.height, size.width / unit.width};
  const Integers heights = cell_lengths(size.height, grid.height, draws), widths = cell_lengths(size.width, grid.width, draws);
  const double ratio = step.number("ratio");
  const auto place = [&, is_random = step.flag("random_offset")](int64_t start, int64_t cell, int64_t shift, int64_t side) {
    const int64_t length = std::min(std::max<int64_t>(truncated(double(cell) * ratio), 1), cell - 1);
    return std::pair{std::min(start + (is_random ? draws.between(0, cell - length) : shift), side - length), length};
  };
  const int64_t shift_x = step.integer("shift_xy", 0), shift_y = step.integer("shift_xy", 1);
  std::vector<Window> holes;
  for (int64_t row = 0, y = 0; y < size.height; y += heights[size_t(row++)])
    for (int64_t column = 0, x = 0; x < size.width; x += widths[size_t(column++)]) {
      const auto [top, height] = place(y, heights[size_t(row)], shift_y, size.height);
      const auto [left, width] = place(x, widths[size_t(column)], shift_x, size.width);
      holes.push_back({top, left, height, width});
    }
  cut_holes(plan, step, std::move(holes), draws);
}

}  // namespace

StepKinds albumentations_filter_steps() {
  return {
      {"A.Blur", box_blur},           {"A.MedianBlur", median_blur}, {"A.GaussianBlur", gaussian_blur}, {"A.MotionBlur", motion_blur},
      {"A.Sharpen", sharpen},         {"A.GaussNoise", gauss_noise}, {"A.Downscale", downscale},        {"A.CoarseDropout", coarse_dropout},
      {"A.GridDropout", grid_dropout}};
}

}  // namespace pixfeed::plan
