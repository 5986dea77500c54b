// The steps that pad or crop by a rule of the image's own size.
#include "plan/errors.h"
#include "plan/sizes.h"
#include "plan/steps/steps.h"

namespace pixfeed::plan {
namespace {

void pad(Plan& plan, Size canvas, bool center, const PerChannel& fill) {
  const int64_t rows = canvas.height - plan.size().height, columns = canvas.width - plan.size().width;
  plan.reframe({center ? -(rows / 2) : 0, center ? -(columns / 2) : 0, canvas.height, canvas.width}, fill);
}

Step pad_to_square(const Settings& step) {
  return [center = step.flag("center"), fill = step.numbers("fill")](Plan& plan, Draws&) {
    const int64_t side = std::max(plan.size().height, plan.size().width);
    pad(plan, {side, side}, center, fill);
  };
}

Step pad_to_multiple(const Settings& step) {
  return [unit = step.size("multiple"), center = step.flag("center"), fill = step.numbers("fill")](Plan& plan, Draws&) {
    const auto up = [](int64_t length, int64_t multiple) { return (length + multiple - 1) / multiple * multiple; };
    pad(plan, {up(plan.size().height, unit.height), up(plan.size().width, unit.width)}, center, fill);
  };
}

Step center_crop_fraction(const Settings& step) {
  const PerChannel fraction = step.numbers("fraction");
  return [=, rounding = crop_rounding(step.word("rounding"))](Plan& plan, Draws&) {
    const Size size = plan.size();
    const double side = double(std::min(size.height, size.width));
    const int64_t height = truncated(fraction.front() * side), width = truncated(fraction.back() * side);
    if (height == 0 || width == 0) throw Unsuitable(message("CenterCropFraction leaves nothing of the image, ", size));
    plan.reframe({centre_offset(size.height, height, rounding), centre_offset(size.width, width, rounding), height, width});
  };
}

}  // namespace

std::vector<StepKind> framing_steps() {
  return {{"PadToSquare", pad_to_square}, {"PadToMultiple", pad_to_multiple}, {"CenterCropFraction", center_crop_fraction}};
}

}  // namespace pixfeed::plan
