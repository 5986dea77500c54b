#include "plan/parts.h"

#include "plan/errors.h"
#include "plan/sizes.h"

namespace pixfeed::plan {

void arrange_mosaic(const Settings& step, std::vector<Part>& tiles, Draws& draws) {
  const int64_t size = step.integer("size");
  const bool is_grid = step.flag("grid"), is_alone = tiles.size() == 1;
  const ResizeRule rule = ResizeRule::from(step);
  Size half = is_grid ? Size{0, 0} : Size{size, size};
  for (Part& tile : tiles) {
    Plan& plan = tile.plan;
    plan.round_to_bytes("Mosaic");
    const double factor = double(size) / double(std::max(plan.size().height, plan.size().width));
    const auto scaled = [&](int64_t side) { return std::min(truncated(std::ceil(double(side) * factor)), size); };  // as in YOLO
    if (!is_grid) plan.resize({scaled(plan.size().height), scaled(plan.size().width)}, rule);
    else if (!is_alone) plan.resize(Sizing{Sizing::Rule::short_side, {size, size}}.output(plan.size()), rule);
    plan.round_to_bytes("Mosaic");  // TensorFlow's filters give floats
    half = {std::max(half.height, plan.size().height), std::max(half.width, plan.size().width)};
  }
  const Size canvas = is_grid && is_alone ? half : Size{2 * half.height, 2 * half.width};
  const auto meeting = [&](int64_t middle) { return is_grid ? middle : truncated(draws.uniform(0.5, 1.5) * double(middle)); };
  const int64_t y = meeting(half.height), x = meeting(half.width);
  for (size_t i = 0; i < tiles.size(); ++i) {
    const auto [height, width] = tiles[i].plan.size();
    const bool below = i / 2, right = i % 2;
    Window place{below ? y : 0, right ? x : 0, below ? canvas.height - y : y, right ? canvas.width - x : x};
    int64_t top = below || is_grid ? place.top : y - height, left = right || is_grid ? place.left : x - width;
    if (is_alone) place = {0, 0, canvas.height, canvas.width}, top = (canvas.height - height) / 2, left = (canvas.width - width) / 2;
    tiles[i].plan.reframe({-top, -left, canvas.height, canvas.width}, step.numbers("fill"));
    tiles[i].place = place;
  }
}

void blend(Part& first, Part& second, int64_t alpha, Draws& draws) {
  const Size size = first.plan.size();
  if (second.plan.size() != size)
    throw Mistake(message("DetectionMixUp blends pictures of one size, got ", size, " and ", second.plan.size(),
                          "; put it after a step of fixed size, such as YOLOAffine or Letterbox"));
  // The median of 2 alpha - 1 uniform numbers has that distribution, and needs no function that differs between CPUs.
  std::vector<double> numbers(size_t(2 * alpha - 1));
  for (double& number : numbers) number = draws.uniform();
  const auto median = numbers.begin() + (alpha - 1);
  std::nth_element(numbers.begin(), median, numbers.end());
  first.place = second.place = {0, 0, size.height, size.width};
  second.share = std::min(*median, 1 - *median);
}

void crop_parts(Plan& plan, std::vector<Part>& parts) {
  if (parts.empty()) return;
  const Window read = plan.crop_source();
  std::vector<Part> shown;
  for (Part& part : parts) {
    const Window& place = part.place;
    const int64_t top = std::max(place.top, read.top), bottom = std::min(place.top + place.height, read.top + read.height);
    const int64_t left = std::max(place.left, read.left), right = std::min(place.left + place.width, read.left + read.width);
    if (top >= bottom || left >= right) continue;
    part.plan.reframe({top, left, bottom - top, right - left});
    part.plan.finish(Dtype::uint8);
    part.place = {top - read.top, left - read.left, bottom - top, right - left};
    crop_parts(part.plan, part.parts);
    shown.push_back(std::move(part));
  }
  parts = std::move(shown);
}

}  // namespace pixfeed::plan
