// Albumentations' resizes, padding and crops, where pixfeed's own steps differ from them. Python puts them in a Group.
#include <numeric>

#include "plan/errors.h"
#include "plan/mask.h"
#include "plan/sizes.h"
#include "plan/steps/amount.h"
#include "plan/steps/steps.h"

namespace pixfeed::plan {
namespace {

// One transform: its steps in turn, and its rules for annotations.
Step group(const Settings& step) {
  std::vector<Step> steps;
  for (const Settings& each : step.children("steps")) steps.push_back(make_step(each));
  const Grouped rules{
      {}, 0, interpolation_named(step.word("mask_interpolation")), step.numbers("mask_fill"), 0, 0, {}, step.word("method")};
  return [=](Plan& plan, Draws& draws) {
    plan.record(rules, [&] {
      for (const Step& each : steps) each(plan, draws);
    });
  };
}

Step box_rules(const Settings& step) {
  return [limits = step.numbers("limits")](Plan& plan, Draws&) { plan.record(BoxRules{plan.size(), limits}); };
}

Step transpose(const Settings&) {
  return [](Plan& plan, Draws&) { plan.transpose(); };
}

struct Scale {
  ResizeRule rule;
  int64_t shrinks_by_area;  // 1: the image does; 2: masks too

  explicit Scale(const Settings& step) : rule(ResizeRule::from(step)), shrinks_by_area(step.integer("shrinks_by_area")) {}

  // Keypoints follow `factor`, if there is one, and not the sizes that it was rounded to.
  void to(Plan& plan, Size size, double factor = 0) const {
    const bool shrinks = factor ? factor < 1 : size.height < plan.size().height || size.width < plan.size().width;
    plan.last_group().point_scale = factor;
    if (shrinks && shrinks_by_area == 2) plan.last_group().mask_interpolation = Interpolation::area;
    plan.resize(size, shrinks && shrinks_by_area ? ResizeRule{Like::opencv, Interpolation::area, true} : rule);
  }
};

Step scale_to_size(const Settings& step) {
  return [scale = Scale(step), size = step.size("size")](Plan& plan, Draws&) { scale.to(plan, size); };
}

Size times(Size size, double factor, int64_t (*whole)(double)) {
  return {std::max<int64_t>(whole(double(size.height) * factor), 1), std::max<int64_t>(whole(double(size.width) * factor), 1)};
}

Step scale_by_factor(const Settings& step) {
  return [scale = Scale(step), limits = step.numbers("limits")](Plan& plan, Draws& draws) {
    const double factor = draws.uniform(limits[0], limits[1]) + 1;
    scale.to(plan, times(plan.size(), factor, truncated), factor);
  };
}

// Fits inside one of the (height, width) pairs, or covers it. A side of 0 is not given.
Step scale_to_fit(const Settings& step) {
  return [scale = Scale(step), sides = step.numbers("sides"), covers = step.flag("covers")](Plan& plan, Draws& draws) {
    const size_t pair = sides.size() > 2 ? 2 * size_t(draws.below(int64_t(sides.size() / 2))) : 0;
    const double down = sides[pair] / double(plan.size().height), across = sides[pair + 1] / double(plan.size().width);
    const double factor = covers || down == 0 || across == 0 ? std::max(down, across) : std::min(down, across);
    scale.to(plan, times(plan.size(), factor, rounded), factor);
  };
}

// To at least `size`, or where a side of that is 0, to a multiple.
Step pad_if_needed(const Settings& step) {
  enum class Place { center, top_left, top_right, bottom_left, bottom_right, random };
  const auto place = step.choice<Place>("position", {"center", "top_left", "top_right", "bottom_left", "bottom_right", "random"});
  const auto mode = step.choice<PadMode>("border", {"constant", "edge", "reflect", "symmetric", "wrap"});
  return [=, size = step.size("size"), multiple = step.size("multiple"), fill = step.numbers("fill"), refusal = step.word("refusal"),
          all_after = step.flag("all_after")](Plan& plan, Draws& draws) {
    const auto lack = [](int64_t length, int64_t least, int64_t unit) {
      return least ? std::max<int64_t>(least - length, 0) : (unit - length % unit) % unit;
    };
    const Size image = plan.size();
    const int64_t rows = lack(image.height, size.height, multiple.height), columns = lack(image.width, size.width, multiple.width);
    if (rows == 0 && columns == 0) return;
    if (!refusal.empty()) throw Unsuitable(message("the image, ", image, ", is smaller than ", size, "; ", refusal));
    const auto before = [&](int64_t pixels, Place far) {
      return place == Place::center                         ? pixels / 2
             : place == Place::random                       ? draws.below(pixels + 1)
             : place == far || place == Place::bottom_right ? pixels
                                                            : 0;
    };
    const int64_t top = before(rows, Place::bottom_left), left = before(columns, Place::top_right);
    plan.pad({-top, -left, image.height + rows + (all_after ? top : 0), image.width + columns + (all_after ? left : 0)}, fill, mode);
  };
}

// Anywhere, and no larger than the image.
void crop_anywhere(Plan& plan, int64_t height, int64_t width, Draws& draws) {
  const Size image = plan.size(), size{std::clamp<int64_t>(height, 1, image.height), std::clamp<int64_t>(width, 1, image.width)};
  const int64_t top = draws.below(image.height - size.height + 1);
  plan.reframe({top, draws.below(image.width - size.width + 1), size.height, size.width});
}

Step sized_crop(const Settings& step) {
  return [least = step.integer("heights", 0), most = step.integer("heights", 1), shape = step.number("shape")](Plan& plan, Draws& draws) {
    const int64_t height = least + draws.below(most - least + 1);
    crop_anywhere(plan, height, truncated(double(height) * shape), draws);
  };
}

// Keeps the box round all the boxes. If there are several, `erosion` is the share of its sides that may be lost.
Step box_safe_crop(const Settings& step) {
  return [erosion = step.number("erosion")](Plan& plan, Draws& draws) {
    const Objects objects = plan.objects();
    const Size image = plan.size();
    if (objects.empty() || erosion == 1) {
      const int64_t least = truncated(double(image.height) * (1 - erosion)), height = least + draws.below(image.height - least + 1);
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
  };
}

struct MaskCrop {
  Size size;
  std::vector<double> ignored_values, ignored_channels;

  // Sets `marks` to 1 where row y shows an object, and counts those.
  template <class Value> int32_t mark(const View& mask, int64_t y, std::vector<uint8_t>& marks) const {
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

  void operator()(Plan& plan, Draws& draws) const {
    const Size image = plan.size();
    Buffer memory;
    const std::optional<View> mask = mask_window(plan, {0, 0, image.height, image.width}, 0, memory);
    std::vector<uint8_t> marks;
    const auto count = [&](int64_t y) {
      return mask->dtype == Dtype::uint8 ? mark<uint8_t>(*mask, y, marks) : mark<float>(*mask, y, marks);
    };
    std::vector<double> counts;
    for (int64_t y = 0; mask && y < image.height; ++y) counts.push_back(count(y));
    if (std::accumulate(counts.begin(), counts.end(), 0.0) == 0) return crop_anywhere(plan, size.height, size.width, draws);
    const int64_t y = int64_t(weighted_index(counts, draws));
    count(y);
    const int64_t x = int64_t(weighted_index({marks.begin(), marks.end()}, draws));
    const int64_t top = std::clamp<int64_t>(y - draws.below(size.height), 0, image.height - size.height);
    plan.reframe({top, std::clamp<int64_t>(x - draws.below(size.width), 0, image.width - size.width), size.height, size.width});
  }
};

Step mask_crop(const Settings& step) { return MaskCrop{step.size("size"), step.numbers("values"), step.numbers("channels")}; }

}  // namespace

std::vector<StepKind> albumentations_framing_steps() {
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
