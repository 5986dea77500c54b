// The steps of detection and segmentation recipes, with the distributions of torchvision's v2 transforms.
// Where those multiply a size by a float32 tensor, so do these: a fixed factor then gives the same size.
#include <numeric>

#include "plan/steps/effects.h"
#include "plan/sizes.h"
#include "plan/steps/steps.h"

namespace pixfeed::plan {
namespace {

// torchvision draws overlaps until one can be met, which may be never. With its defaults one in seven ends the search.
constexpr int kMostRounds = 200;

int64_t times(int64_t length, float factor) { return truncated(float(length) * factor); }

Size at_least_a_pixel(int64_t height, int64_t width) { return {std::max<int64_t>(height, 1), std::max<int64_t>(width, 1)}; }

Step random_shortest_size(const Settings& step) {
  const double longest = step.has("max_size") ? step.number("max_size") : HUGE_VAL;
  return [=, sides = step.numbers("min_size"), rule = ResizeRule::from(step)](Plan& plan, Draws& draws) {
    const double height = double(plan.size().height), width = double(plan.size().width);
    const double side = sides[size_t(draws.below(int64_t(sides.size())))];
    const double factor = std::min(side / std::min(height, width), longest / std::max(height, width));
    plan.resize(at_least_a_pixel(truncated(height * factor), truncated(width * factor)), rule);
  };
}

Step random_resize(const Settings& step) {
  const int64_t least = step.integer("min_size"), count = step.integer("max_size") - least;
  return [=, rule = ResizeRule::from(step)](Plan& plan, Draws& draws) {
    Sizing sizing{};
    sizing.rule = Sizing::Rule::short_side, sizing.upscale = true;
    sizing.size.height = sizing.size.width = least + draws.below(count);
    plan.resize(sizing.output(plan.size()), rule);
  };
}

Step scale_jitter(const Settings& step) {
  const double width = step.number("target_size", 0), height = step.number("target_size", 1);
  const double least = step.number("scale_range", 0), most = step.number("scale_range", 1);
  return [=, rule = ResizeRule::from(step)](Plan& plan, Draws& draws) {
    const Size size = plan.size();
    const float factor = float(std::min(height / double(size.height), width / double(size.width))) * float(draws.uniform(least, most));
    plan.resize(at_least_a_pixel(times(size.height, factor), times(size.width, factor)), rule);
  };
}

Step random_zoom_out(const Settings& step) {
  const double least = step.number("side_range", 0), most = step.number("side_range", 1);
  return [=, p = step.number("p"), fill = step.numbers("fill")](Plan& plan, Draws& draws) {
    if (draws.uniform() >= p) return;
    const Size size = plan.size();
    const float factor = float(draws.uniform(least, most));
    const Size canvas{std::max(times(size.height, factor), size.height), std::max(times(size.width, factor), size.width)};
    const int64_t left = truncated(double(canvas.width - size.width) * draws.uniform());
    const int64_t top = truncated(double(canvas.height - size.height) * draws.uniform());
    plan.reframe({-top, -left, canvas.height, canvas.width}, fill);
  };
}

// The last part of RandomPhotometricDistort, whose others are effects.
Step shuffle_channels(const Settings& step) {
  return [p = step.number("p")](Plan& plan, Draws& draws) {
    if (draws.uniform() >= p) return;
    Integers order(size_t(plan.channels()));
    std::iota(order.begin(), order.end(), 0);
    for (size_t left = order.size(); left > 1; --left) std::swap(order[left - 1], order[size_t(draws.below(int64_t(left)))]);
    permute_channels(plan, order);
  };
}

template <class Rule> void drop_unless(Plan& plan, const Objects& objects, Rule stays) {
  Dropped dropped{plan.size(), {}};
  for (const Object& object : objects)
    if (!stays(object.box)) dropped.objects.push_back(object.number);
  if (!dropped.objects.empty()) plan.record(std::move(dropped));
}

bool holds_centre(const Box& crop, const Box& box) {
  const double x = (box.x1 + box.x2) / 2, y = (box.y1 + box.y2) / 2;
  return crop.x1 < x && x < crop.x2 && crop.y1 < y && y < crop.y2;
}

// Of boxes that meet.
double intersection_over_union(const Box& a, const Box& b) {
  const double shared = Box{std::max(a.x1, b.x1), std::max(a.y1, b.y1), std::min(a.x2, b.x2), std::min(a.y2, b.y2)}.area();
  return shared / (a.area() + b.area() - shared);
}

struct IouCrop {
  double min_scale, max_scale, min_aspect, max_aspect;
  std::vector<double> overlaps;
  int64_t trials;

  std::optional<Window> trial(Size image, const Objects& objects, double overlap, Draws& draws) const {
    const int64_t width = times(image.width, float(draws.uniform(min_scale, max_scale)));
    const int64_t height = times(image.height, float(draws.uniform(min_scale, max_scale)));
    if (width < 1 || height < 1) return {};
    if (const double aspect = double(width) / double(height); aspect < min_aspect || aspect > max_aspect) return {};
    const int64_t left = truncated(double(image.width - width) * draws.uniform());
    const Window window{truncated(double(image.height - height) * draws.uniform()), left, height, width};
    const Box crop = as_box(window);
    for (const Object& object : objects)
      if (holds_centre(crop, object.box) && intersection_over_union(crop, object.box) >= overlap) return window;
    return {};
  }

  void operator()(Plan& plan, Draws& draws) const {
    const Objects objects = plan.objects();
    for (int round = 0; round < kMostRounds && !objects.empty(); ++round) {
      const double overlap = overlaps[size_t(draws.below(int64_t(overlaps.size())))];
      if (overlap >= 1) return;
      for (int64_t attempt = 0; attempt < trials; ++attempt) {
        if (const std::optional<Window> window = trial(plan.size(), objects, overlap, draws)) {
          drop_unless(plan, objects, [crop = as_box(*window)](const Box& box) { return holds_centre(crop, box); });
          return plan.reframe(*window);
        }
      }
    }
  }
};

Step random_iou_crop(const Settings& step) {
  return IouCrop{step.number("min_scale"),        step.number("max_scale"),        step.number("min_aspect_ratio"),
                 step.number("max_aspect_ratio"), step.numbers("sampler_options"), step.integer("trials")};
}

Step sanitize_bounding_boxes(const Settings& step) {
  return [side = step.number("min_size"), area = step.number("min_area")](Plan& plan, Draws&) {
    const auto is_large = [&](const Box& box) { return std::min(box.width(), box.height()) >= side && box.area() >= area; };
    drop_unless(plan, plan.objects(), is_large);
  };
}

}  // namespace

std::vector<StepKind> detection_steps() {
  return {{"RandomShortestSize", random_shortest_size},
          {"RandomResize", random_resize},
          {"ScaleJitter", scale_jitter},
          {"RandomZoomOut", random_zoom_out},
          {"RandomIoUCrop", random_iou_crop},
          {"ShuffleChannels", shuffle_channels},
          {"SanitizeBoundingBoxes", sanitize_bounding_boxes}};
}

}  // namespace pixfeed::plan
