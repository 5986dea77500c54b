// The steps of detection and segmentation recipes, with the distributions of torchvision's v2 and of Ultralytics' dataset.
// Where torchvision's multiply a size by a float32 tensor, so do these: a fixed factor then gives the same size.
#include "plan/steps/pixels.h"

namespace pixfeed::plan {
namespace {

// torchvision draws overlaps until one can be met, which may be never. With its defaults one in seven ends the search.
constexpr int kMostRounds = 200;

int64_t times(int64_t length, float factor) { return truncated(float(length) * factor); }

void random_shortest_size(Plan& plan, const Settings& step, Draws& draws) {
  const double height = double(plan.size().height), width = double(plan.size().width), side = draws.one_of(step.numbers("min_size"));
  const double factor = std::min(side / std::min(height, width), step.number_or("max_size", HUGE_VAL) / std::max(height, width));
  plan.resize(at_least_a_pixel(truncated(height * factor), truncated(width * factor)), ResizeRule::from(step));
}

void random_resize(Plan& plan, const Settings& step, Draws& draws) {
  const int64_t side = draws.between(step.integer("min_size"), step.integer("max_size") - 1);
  plan.resize(Sizing{Sizing::Rule::short_side, {side, side}}.output(plan.size()), ResizeRule::from(step));
}

void scale_jitter(Plan& plan, const Settings& step, Draws& draws) {
  const Size size = plan.size();
  const double fit = std::min(step.number("target_size", 1) / double(size.height), step.number("target_size", 0) / double(size.width));
  const float factor = float(fit) * float(uniform(step, "scale_range", draws));
  plan.resize(at_least_a_pixel(times(size.height, factor), times(size.width, factor)), ResizeRule::from(step));
}

void random_zoom_out(Plan& plan, const Settings& step, Draws& draws) {
  if (draws.uniform() >= step.number("p")) return;
  const Size size = plan.size();
  const float factor = float(uniform(step, "side_range", draws));
  const Size canvas{std::max(times(size.height, factor), size.height), std::max(times(size.width, factor), size.width)};
  const int64_t left = truncated(double(canvas.width - size.width) * draws.uniform());
  const int64_t top = truncated(double(canvas.height - size.height) * draws.uniform());
  plan.reframe({-top, -left, canvas.height, canvas.width}, step.numbers("fill"));
}

// The last part of RandomPhotometricDistort, whose others are effects.
void shuffle_channels(Plan& plan, const Settings& step, Draws& draws) {
  if (draws.uniform() < step.number("p")) permute_channels(plan, draws.shuffled(plan.channels()));
}

template <class Rule> void drop_unless(Plan& plan, const Objects& objects, Rule stays) {
  Dropped dropped{plan.size(), {}};
  for (const Object& object : objects)
    if (!stays(object)) dropped.objects.push_back(object.number);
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

void random_iou_crop(Plan& plan, const Settings& step, Draws& draws) {
  const Objects objects = plan.objects();
  const Size image = plan.size();
  const double least = step.number("min_scale"), most = step.number("max_scale");
  const double narrowest = step.number("min_aspect_ratio"), widest = step.number("max_aspect_ratio");
  for (int round = 0; round < kMostRounds && !objects.empty(); ++round) {
    const double overlap = draws.one_of(step.numbers("sampler_options"));
    if (overlap >= 1) return;
    for (int64_t trials = step.integer("trials"); trials > 0; --trials) {
      const int64_t width = times(image.width, float(draws.uniform(least, most)));
      const int64_t height = times(image.height, float(draws.uniform(least, most)));
      if (width < 1 || height < 1 || double(width) / double(height) < narrowest || double(width) / double(height) > widest) continue;
      const int64_t left = truncated(double(image.width - width) * draws.uniform());
      const Window window{truncated(double(image.height - height) * draws.uniform()), left, height, width};
      const Box crop = as_box(window);
      const auto meets = [&](const Object& each) {
        return holds_centre(crop, each.box) && intersection_over_union(crop, each.box) >= overlap;
      };
      if (std::none_of(objects.begin(), objects.end(), meets)) continue;
      drop_unless(plan, objects, [&](const Object& each) { return holds_centre(crop, each.box); });
      return plan.reframe(window);
    }
  }
}

void sanitize_bounding_boxes(Plan& plan, const Settings& step, Draws&) {
  drop_unless(plan, plan.objects(), [side = step.number("min_size"), area = step.number("min_area")](const Object& each) {
    return std::min(each.box.width(), each.box.height()) >= side && each.box.area() >= area;
  });
}

double either_way(const Settings& step, const char* reach, Draws& draws) { return draws.uniform(-step.number(reach), step.number(reach)); }

// From source to output: about the centre, the perspective, the turn and scale, the shear, and then the shift.
remap::Terms yolo_matrix(const Settings& step, Size source, double scale, Draws& draws) {
  const auto angle = [&](const char* reach) { return either_way(step, reach, draws) * warp::kPi / 180; };
  const auto tilt = [&] { return either_way(step, "perspective", draws); };
  const auto shift = [&](size_t axis) { return (0.5 + either_way(step, "translate", draws)) * step.number("size", axis); };
  const double turn = angle("degrees"), cosine = scale * std::cos(turn), sine = scale * std::sin(turn);
  remap::Terms result{1, 0, -0.5 * double(source.width), 0, 1, -0.5 * double(source.height), 0, 0, 1};
  for (const remap::Terms& next :
       {remap::Terms{1, 0, 0, 0, 1, 0, tilt(), tilt(), 1}, remap::Terms{cosine, sine, 0, -sine, cosine, 0, 0, 0, 1},
        remap::Terms{1, std::tan(angle("shear")), 0, std::tan(angle("shear")), 1, 0, 0, 0, 1},
        remap::Terms{1, 0, shift(1), 0, 1, shift(0), 0, 0, 1}})
    result = remap::product(next, result);
  return result;
}

void yolo_affine(Plan& plan, const Settings& step, Draws& draws) {
  constexpr double kLeastSide = 2, kMostAspect = 100;
  const double scale = uniform(step, "scale", draws), least_share = step.number("min_visibility");
  const remap::Terms m = yolo_matrix(step, plan.size(), scale, draws);
  const Objects objects = plan.objects();
  plan.remap({step.flag("perspective") ? remap::Kind::perspective : remap::Kind::affine, remap::inverse(m), {}}, step.size("size"),
             {remap::Filter::bilinear, PadMode::constant, step.numbers("fill")});
  auto earlier = objects.begin();
  drop_unless(plan, plan.objects(), [&](const Object& object) {
    while (earlier->number != object.number) ++earlier;
    const Box &before = earlier->box, &after = object.box;
    const auto [narrow, wide] = std::minmax({after.width(), after.height()});
    // A box that reaches past the horizon has no bounds.
    const double least_divisor = std::min(m[6] * before.x1, m[6] * before.x2) + std::min(m[7] * before.y1, m[7] * before.y2) + m[8];
    return least_divisor > 0 && narrow > kLeastSide && wide < kMostAspect * narrow &&
           after.area() > least_share * before.area() * scale * scale;
  });
}

void random_hsv(Plan& plan, const Settings& step, Draws& draws) {
  const double turn = either_way(step, "hue", draws), saturation = 1 + either_way(step, "saturation", draws);
  const double value = 1 + either_way(step, "value", draws);
  check_rgb_or_grey(plan, "RandomHSV");
  plan.note("RandomHSV", {{"hue", turn}, {"saturation", saturation}, {"value", value}});
  const auto scaled = [](double gain) { return colour::tabulate([=](int level) { return level * gain; }); };
  if (plan.channels() == 1) look_up(plan, {scaled(value)});
  else if (step.flag("hue") || step.flag("saturation") || step.flag("value"))
    look_up_hsv(plan, turned_hues(180 * turn), scaled(saturation), scaled(value));
}

}  // namespace

StepKinds detection_steps() {
  return {{"RandomShortestSize", random_shortest_size},
          {"RandomResize", random_resize},
          {"ScaleJitter", scale_jitter},
          {"RandomZoomOut", random_zoom_out},
          {"RandomIoUCrop", random_iou_crop},
          {"ShuffleChannels", shuffle_channels},
          {"SanitizeBoundingBoxes", sanitize_bounding_boxes},
          {"YOLOAffine", yolo_affine},
          {"RandomHSV", random_hsv}};
}

}  // namespace pixfeed::plan
