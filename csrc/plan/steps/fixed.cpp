// The steps that do the same to every image of a size.
#include "plan/steps/steps.h"

namespace pixfeed::plan {
namespace {

Step resize(const Settings& step) {
  return
      [sizing = Sizing::from(step), rule = ResizeRule::from(step)](Plan& plan, Draws&) { plan.resize(sizing.output(plan.size()), rule); };
}

// The picture's place in the target, and the ratio of both axes if it is not that of their sizes.
struct Fit {
  Window picture;
  std::optional<Ratio> ratio;
};

// Hasktorch works in integers throughout, and can leave no row at all.
Fit hasktorch_fit(Size source, Size target) {
  const auto other_axis = [](int64_t length, int64_t canvas, Ratio ratio) {
    const int64_t scaled = length * ratio.output, offset = std::max<int64_t>(canvas - scaled / ratio.source, 0) / 2;
    return std::pair{offset, std::min(canvas - 2 * offset, (scaled + ratio.source - 1) / ratio.source)};
  };
  if (source.width * target.height / source.height > target.width) {
    const Ratio ratio{source.width, target.width};
    const auto [top, rows] = other_axis(source.height, target.height, ratio);
    return {{top, 0, rows, target.width}, ratio};
  }
  const Ratio ratio{source.height, target.height};
  const auto [left, columns] = other_axis(source.width, target.width, ratio);
  return {{0, left, target.height, columns}, ratio};
}

Fit centred(Size size, Size canvas) {
  return {{(canvas.height - size.height) / 2, (canvas.width - size.width) / 2, size.height, size.width}, {}};
}

void fit_and_centre(Plan& plan, const Settings& step, const ResizeRule& rule) {
  PerChannel fill = step.numbers("fill");
  if (step.flag("scale_fill") && plan.white() > 255)
    for (double& level : fill) level *= plan.white() / 255;
  const bool upscale = step.flag("upscale");
  const Size source = plan.size(), target = step.size("size"), fitted = letterbox_size(source, target, upscale);
  const bool in_integers = rule.like == Like::hasktorch && (upscale || fitted != source);
  Fit fit = in_integers ? hasktorch_fit(source, target) : centred(fitted, target);
  const Size size{fit.picture.height, fit.picture.width};
  Size canvas = target;
  if (const int64_t stride = int64_t(step.number_or("stride", 0))) {
    canvas = {size.height + (target.height - size.height) % stride, size.width + (target.width - size.width) % stride};
    fit.picture = centred(size, canvas).picture;
  }
  if (canvas.height == 0 || canvas.width == 0) throw Unsuitable(message("Letterbox leaves nothing of the image, ", source));
  if (size.height == 0 || size.width == 0) return plan.reframe({source.height, source.width, canvas.height, canvas.width}, fill);
  plan.resize(size, rule, fit.ratio);
  plan.reframe({-fit.picture.top, -fit.picture.left, canvas.height, canvas.width}, fill);
}

// It is listed as one call, because no call of resize can scale as Hasktorch's letterbox does.
void letterbox(Plan& plan, const Settings& step, Draws&) {
  const ResizeRule rule = ResizeRule::from(step);
  plan.unlisted([&] { fit_and_centre(plan, step, rule); });
  if (!plan.calls) return;
  const Size size = step.size("size");
  Arguments arguments = {{"size", Integers{size.height, size.width}}, {"fill", step.numbers("fill")}, {"upscale", step.flag("upscale")}};
  if (step.has("stride")) arguments.emplace_back("stride", step.integer("stride"));
  plan.note("letterbox", rule.described(arguments));
}

Window middle(Size image, Size size, CropRounding rounding) {
  return {centre_offset(image.height, size.height, rounding), centre_offset(image.width, size.width, rounding), size.height, size.width};
}

Step center_crop(const Settings& step) {
  return [size = step.size("size"), rounding = crop_rounding(step.word("rounding")), fill = step.numbers("fill")](Plan& plan, Draws&) {
    plan.reframe(middle(plan.size(), size, rounding), fill);
  };
}

void center_crop_fraction(Plan& plan, const Settings& step, Draws&) {
  const double side = double(std::min(plan.size().height, plan.size().width));
  const Size size{truncated(step.number("fraction", 0) * side), truncated(step.number("fraction", 1) * side)};
  if (size.height == 0 || size.width == 0) throw Unsuitable(message("CenterCropFraction leaves nothing of the image, ", plan.size()));
  plan.reframe(middle(plan.size(), size, crop_rounding(step.word("rounding"))));
}

Step crop(const Settings& step) {
  const int64_t x1 = step.integer("box", 0), y1 = step.integer("box", 1), x2 = step.integer("box", 2), y2 = step.integer("box", 3);
  return [=, box = step.numbers("box")](Plan& plan, Draws&) {
    const Size size = plan.size();
    if (x2 > size.width || y2 > size.height)
      throw Unsuitable(message("box ", box, " reaches outside the image, which is ", size.width, " wide and ", size.height, " high"));
    plan.reframe({y1, x1, y2 - y1, x2 - x1});
  };
}

Step pad(const Settings& step) {
  const int64_t left = step.integer("left"), top = step.integer("top");
  const int64_t right = step.integer("right"), bottom = step.integer("bottom");
  return [=, mode = step.pad_mode("mode"), fill = step.numbers("fill")](Plan& plan, Draws&) {
    plan.pad({-top, -left, top + plan.size().height + bottom, left + plan.size().width + right}, fill, mode);
  };
}

void pad_to_canvas(Plan& plan, Size canvas, const Settings& step) {
  const Window picture = step.flag("center") ? centred(plan.size(), canvas).picture : Window{};
  plan.reframe({-picture.top, -picture.left, canvas.height, canvas.width}, step.numbers("fill"));
}

void pad_to(Plan& plan, const Settings& step, Draws&) {
  const Size size = step.size("size");
  if (plan.size().height > size.height || plan.size().width > size.width)
    throw Unsuitable(message("PadTo of ", size, " is smaller than the image, ", plan.size()));
  pad_to_canvas(plan, size, step);
}

void pad_to_square(Plan& plan, const Settings& step, Draws&) {
  const int64_t side = std::max(plan.size().height, plan.size().width);
  pad_to_canvas(plan, {side, side}, step);
}

void pad_to_multiple(Plan& plan, const Settings& step, Draws&) {
  const auto up = [](int64_t length, int64_t multiple) { return (length + multiple - 1) / multiple * multiple; };
  const Size unit = step.size("multiple");
  pad_to_canvas(plan, {up(plan.size().height, unit.height), up(plan.size().width, unit.width)}, step);
}

Step flip(const Settings& step) {
  return [axis = step.choice<int>("direction", {"vertical", "horizontal"})](Plan& plan, Draws&) { plan.flip(axis); };
}

Step normalize(const Settings& step) {
  const Normalization rule{
      step.numbers("mean"), step.numbers("std"), step.number_or("scale", 0),
      step.choice<Normalization::Order>("arithmetic", {"divide", "multiply", "fused", "double-scale", "double", "reciprocal"})};
  return [=](Plan& plan, Draws&) { plan.normalize(rule); };
}

}  // namespace

StepKinds fixed_steps() {
  return {{"Resize", resize},
          {"Letterbox", letterbox},
          {"CenterCrop", center_crop},
          {"Crop", crop},
          {"Pad", pad},
          {"PadTo", pad_to},
          {"Flip", flip},
          {"Normalize", normalize},
          {"PadToSquare", pad_to_square},
          {"PadToMultiple", pad_to_multiple},
          {"CenterCropFraction", center_crop_fraction}};
}

}  // namespace pixfeed::plan
