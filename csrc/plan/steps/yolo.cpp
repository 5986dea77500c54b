// The steps of YOLO's training recipe, with the distributions of Ultralytics' dataset.
#include <cmath>

#include "kernels/colour/tables.h"
#include "plan/steps/pixels.h"
#include "plan/steps/steps.h"

namespace pixfeed::plan {
namespace {

constexpr double kLeastSide = 2, kMostAspect = 100;

double either_way(double reach, Draws& draws) { return draws.uniform(-reach, reach); }

struct YoloAffine {
  Settings step;
  Size size = step.size("size");
  double degrees = step.number("degrees"), translate = step.number("translate"), shear = step.number("shear");
  double perspective = step.number("perspective"), min_visibility = step.number("min_visibility");

  // From source to output: about the centre, the perspective, the turn and scale, the shear, and then the shift.
  remap::Terms matrix(Size source, double scale, Draws& draws) const {
    const auto angle = [&](double reach) { return either_way(reach, draws) * warp::kPi / 180; };
    const auto shift = [&](int64_t side) { return (0.5 + either_way(translate, draws)) * double(side); };
    const double turn = angle(degrees), cosine = scale * std::cos(turn), sine = scale * std::sin(turn);
    remap::Terms result{1, 0, -0.5 * double(source.width), 0, 1, -0.5 * double(source.height), 0, 0, 1};
    for (const remap::Terms& next : {remap::Terms{1, 0, 0, 0, 1, 0, either_way(perspective, draws), either_way(perspective, draws), 1},
                                     remap::Terms{cosine, sine, 0, -sine, cosine, 0, 0, 0, 1},
                                     remap::Terms{1, std::tan(angle(shear)), 0, std::tan(angle(shear)), 1, 0, 0, 0, 1},
                                     remap::Terms{1, 0, shift(size.width), 0, 1, shift(size.height), 0, 0, 1}})
      result = remap::product(next, result);
    return result;
  }

  bool keeps(const Box& before, const Box& after, const remap::Terms& forward, double scale) const {
    const auto [narrow, wide] = std::minmax({after.width(), after.height()});
    const double least_divisor =
        std::min(forward[6] * before.x1, forward[6] * before.x2) + std::min(forward[7] * before.y1, forward[7] * before.y2) + forward[8];
    // A box that reaches past the horizon has no bounds.
    return least_divisor > 0 && narrow > kLeastSide && wide < kMostAspect * narrow &&
           after.area() > min_visibility * before.area() * scale * scale;
  }

  void operator()(Plan& plan, Draws& draws) const {
    const double scale = draws.uniform(step.number("scale", 0), step.number("scale", 1));
    const remap::Terms forward = matrix(plan.size(), scale, draws);
    const Objects before = plan.objects();
    plan.remap({perspective > 0 ? remap::Kind::perspective : remap::Kind::affine, remap::inverse(forward), {}}, size,
               {remap::Filter::bilinear, PadMode::constant, step.numbers("fill")});
    Dropped dropped{size, {}};
    auto earlier = before.begin();
    for (const Object& object : plan.objects()) {
      while (earlier->number != object.number) ++earlier;
      if (!keeps(earlier->box, object.box, forward, scale)) dropped.objects.push_back(object.number);
    }
    if (!dropped.objects.empty()) plan.record(std::move(dropped));
  }
};

Step random_hsv(const Settings& step) {
  return [hue = step.number("hue"), saturation = step.number("saturation"), value = step.number("value")](Plan& plan, Draws& draws) {
    const double turn = either_way(hue, draws), gains[] = {1 + either_way(saturation, draws), 1 + either_way(value, draws)};
    check_rgb_or_grey(plan, "RandomHSV");
    plan.note("RandomHSV", {{"hue", turn}, {"saturation", gains[0]}, {"value", gains[1]}});
    const auto times = [](double gain) { return colour::tabulate([=](int level) { return level * gain; }); };
    if (plan.channels() == 1) look_up(plan, {times(gains[1])});
    else if (hue > 0 || saturation > 0 || value > 0) look_up_hsv(plan, turned_hues(180 * turn), times(gains[0]), times(gains[1]));
  };
}

}  // namespace

std::vector<StepKind> yolo_steps() {
  return {{"YOLOAffine", [](const Settings& step) -> Step { return YoloAffine{step}; }}, {"RandomHSV", random_hsv}};
}

}  // namespace pixfeed::plan
