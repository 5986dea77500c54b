// Albumentations' resizes, padding and crops, where pixfeed's own steps differ from them. Python puts them in a Group.
#include <numeric>

#include "plan/steps/steps.h"

namespace pixfeed::plan {
namespace {

// One transform: its steps in turn, and its rules for annotations.
Step group(const Settings& step) {
  const Grouped rules{
      {}, 0, interpolation_named(step.word("mask_interpolation")), step.numbers("mask_fill"), 0, 0, {}, step.word("method")};
  return [=, steps = in_turn(step)](Plan& plan, Draws& draws) { plan.record(rules, [&] { steps(plan, draws); }); };
}

void box_rules(Plan& plan, const Settings& step, Draws&) { plan.record(BoxRules{plan.size(), step.numbers("limits")}); }

void transpose(Plan& plan, const Settings&, Draws&) { plan.transpose(); }

// Keypoints follow `factor`, if there is one, and not the sizes that it was rounded to.
void scale_to(Plan& plan, const Settings& step, Size size, double factor = 0) {
  const bool shrinks = factor ? factor < 1 : size.height < plan.size().height || size.width < plan.size().width;
  const bool by_area = shrinks && step.has("area_for_downscale");
  plan.last_group().point_scale = factor;
  if (by_area && step.word("area_for_downscale") == "image_mask") plan.last_group().mask_interpolation = Interpolation::area;
  plan.resize(size, by_area ? ResizeRule{Like::opencv, Interpolation::area, true} : ResizeRule::from(step));
}

void scale_by(Plan& plan, const Settings& step, double factor, int64_t (*whole)(double)) {
  scale_to(plan, step, at_least_a_pixel(whole(double(plan.size().height) * factor), whole(double(plan.size().width) * factor)), factor);
}

void scale_to_size(Plan& plan, const Settings& step, Draws&) { scale_to(plan, step, step.size("size")); }

void scale_by_factor(Plan& plan, const Settings& step, Draws& draws) {
  scale_by(plan, step, uniform(step, "scale_limit", draws) + 1, truncated);
}

// Fits inside one of the (height, width) pairs, or covers it. A side of 0 is not given.
void scale_to_fit(Plan& plan, const Settings& step, Draws& draws) {
  const std::vector<double>& sides = step.numbers("max_size_hw");
  const size_t pair = sides.size() > 2 ? 2 * size_t(draws.below(int64_t(sides.size() / 2))) : 0;
  const double down = sides[pair] / double(plan.size().height), across = sides[pair + 1] / double(plan.size().width);
  scale_by(plan, step, step.flag("covers") || down == 0 || across == 0 ? std::max(down, across) : std::min(down, across), rounded);
}

// To at least `size`, or where a side of that is 0, to a multiple.
void pad_if_needed(Plan& plan, const Settings& step, Draws& draws) {
  const auto lack = [&](int64_t length, int64_t least, size_t axis) {
    const int64_t unit = least ? 0 : step.integer("multiple", axis);
    return least ? std::max<int64_t>(least - length, 0) : (unit - length % unit) % unit;
  };
  const Size image = plan.size(), size = step.size("size");
  const int64_t rows = lack(image.height, size.height, 0), columns = lack(image.width, size.width, 1);
  if (rows == 0 && columns == 0) return;
  if (step.has("refusal")) throw Unsuitable(message("the image, ", image, ", is smaller than ", size, "; ", step.word("refusal")));
  const auto before = [&, place = std::string_view(step.word("position"))](int64_t pixels, const char* far) -> int64_t {
    if (place == "center") return pixels / 2;
    if (place == "random") return draws.below(pixels + 1);
    return place.find(far) != place.npos ? pixels : 0;
  };
  const int64_t top = before(rows, "bottom"), left = before(columns, "right");
  const Size extra = step.flag("all_after") ? Size{top, left} : Size{0, 0};
  plan.pad({-top, -left, image.height + rows + extra.height, image.width + columns + extra.width}, step.numbers("fill"),
           step.pad_mode("border"));
}

// Anywhere, and no larger than the image.
void crop_anywhere(Plan& plan, int64_t height, int64_t width, Draws& draws) {
  const Size image = plan.size(), size{std::clamp<int64_t>(height, 1, image.height), std::clamp<int64_t>(width, 1, image.width)};
  const int64_t top = draws.below(image.height - size.height + 1);
  plan.reframe({top, draws.below(image.width - size.width + 1), size.height, size.width});
}

void sized_crop(Plan& plan, const Settings& step, Draws& draws) {
  const int64_t height = between(step, "min_max_height", draws);
  crop_anywhere(plan, height, truncated(double(height) * step.number("w2h_ratio")), draws);
}

// Keeps the box round all the boxes. If there are several, `erosion` is the share of its sides that may be lost.
void box_safe_crop(Plan& plan, const Settings& step, Draws& draws) {
  const double erosion = step.number("erosion_rate");
  const Objects objects = plan.objects();
  const Size image = plan.size();
  if (objects.empty() || erosion == 1) {
    const int64_t height = draws.between(truncated(double(image.height) * (1 - erosion)), image.height);
    return crop_anywhere(plan, height, height * image.width / image.height, draws);
  }
  Box all = objects[0].box;
  for (const auto& [number, box] : objects)
    all = {std::min(all.x1, box.x1), std::min(all.y1, box.y1), std::max(all.x2, box.x2), std::max(all.y2, box.y2)};
  const auto span = [&](double low, double high, int64_t length) {
    const double lost = objects.size() > 1 ? (high - low) * erosion / 2 : 0;
    const int64_t start = truncated(draws.uniform(0, low + lost));
    return std::pair{start, std::max<int64_t>(truncated(draws.uniform(high - lost, double(length))) - start, 1)};
  };
  const auto [left, width] = span(all.x1, all.x2, image.width);
  const auto [top, height] = span(all.y1, all.y2, image.height);
  plan.reframe({top, left, height, width});
}

// Sets `marks` to 1 where row y shows an object, and counts those.
template <class Value>
int32_t mark(const View& mask, int64_t y, const PerChannel& ignored_values, const PerChannel& ignored_channels,
             std::vector<uint8_t>& marks) {
  const int64_t width = mask.width;
  marks.assign(size_t(width), 0);
  uint8_t* const out = marks.data();
  for (int c = 0; c < mask.channels; ++c) {
    if (mask.channels > 1 && std::count(ignored_channels.begin(), ignored_channels.end(), c)) continue;
    const Value* const row = reinterpret_cast<const Value*>(mask.row(y, c));
    if (ignored_values.empty())
      for (int64_t x = 0; x < width; ++x) out[x] |= row[x] != 0;
    else
      for (int64_t x = 0; x < width; ++x) out[x] |= row[x] != 0 && !std::count(ignored_values.begin(), ignored_values.end(), row[x]);
  }
  return std::accumulate(marks.begin(), marks.end(), 0);
}

void mask_crop(Plan& plan, const Settings& step, Draws& draws) {
  const Size image = plan.size(), size = step.size("size");
  const PerChannel values = step.numbers_or("ignore_values", {}), channels = step.numbers_or("ignore_channels", {});
  Buffer memory;
  const std::optional<View> mask = mask_window(plan, {0, 0, image.height, image.width}, 0, memory);
  std::vector<uint8_t> marks;
  const auto count = [&](int64_t y) {
    return (mask->dtype == Dtype::uint8 ? mark<uint8_t> : mark<float>)(*mask, y, values, channels, marks);
  };
  std::vector<double> counts;
  for (int64_t y = 0; mask && y < image.height; ++y) counts.push_back(count(y));
  if (std::accumulate(counts.begin(), counts.end(), 0.0) == 0) return crop_anywhere(plan, size.height, size.width, draws);
  const int64_t y = int64_t(draws.weighted(counts));
  count(y);
  const int64_t x = int64_t(draws.weighted({marks.begin(), marks.end()}));
  const int64_t top = std::clamp<int64_t>(y - draws.below(size.height), 0, image.height - size.height);
  plan.reframe({top, std::clamp<int64_t>(x - draws.below(size.width), 0, image.width - size.width), size.height, size.width});
}

}  // namespace

StepKinds albumentations_framing_steps() {
  return {{"Group", group},
          {"BoxRules", box_rules},
          {"Transpose", transpose},
          {"ScaleToSize", scale_to_size},
          {"ScaleByFactor", scale_by_factor},
          {"ScaleToFit", scale_to_fit},
          {"PadIfNeeded", pad_if_needed},
          {"MaskCrop", mask_crop},
          {"SizedCrop", sized_crop},
          {"BoxSafeCrop", box_safe_crop}};
}

}  // namespace pixfeed::plan
