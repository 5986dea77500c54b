#include "plan/steps/albumentations/pixel_steps.h"

namespace pixfeed::plan {
namespace {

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
  if (step.has("fill_mask")) group.mask_fill = step.numbers("fill_mask");
  plan.record(std::move(group), [&] { plan.record(Holes{plan.size(), holes, step.has("fill_mask")}); });
  plan.append(Erase{std::move(holes), paint, colour, draws.word()}, plan.size());
}

void coarse_dropout(Plan& plan, const Settings& step, Draws& draws) {
  const Size size = plan.size();
  const bool in_pixels = step.number("hole_height_range", 1) >= 1;
  const auto length = [&](const char* range, int64_t side) {
    if (!in_pixels) return truncated(double(side) * uniform(step, range, draws));
    const int64_t least = truncated(step.number(range, 0));
    if (least > side) throw Unsuitable(message(range, " starts at ", least, " pixels, which is more than the image has: ", size));
    return between(least, std::min(truncated(step.number(range, 1)), side), draws);
  };
  std::vector<Window> holes(size_t(between(step, "num_holes_range", draws)));
  for (Window& hole : holes) {
    hole.height = length("hole_height_range", size.height), hole.width = length("hole_width_range", size.width);
    hole.top = between(0, size.height - hole.height, draws), hole.left = between(0, size.width - hole.width, draws);
  }
  cut_holes(plan, step, std::move(holes), draws);
}

// The lengths of the cells along one side. Which of them take the odd pixels is random.
Integers cell_lengths(int64_t side, int64_t count, Draws& draws) {
  Integers lengths = shuffled(count = std::clamp<int64_t>(count, 1, side), draws);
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
  const auto place = [&, ratio = step.number("ratio"), is_random = step.flag("random_offset")](int64_t start, int64_t cell, int64_t shift,
                                                                                               int64_t side) {
    const int64_t length = std::min(std::max<int64_t>(truncated(double(cell) * ratio), 1), cell - 1);
    return std::pair{std::min(start + (is_random ? between(0, cell - length, draws) : shift), side - length), length};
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

std::vector<StepKind> albumentations_dropout_steps() {
  return {{"A.CoarseDropout", with_settings<coarse_dropout>}, {"A.GridDropout", with_settings<grid_dropout>}};
}

}  // namespace pixfeed::plan
