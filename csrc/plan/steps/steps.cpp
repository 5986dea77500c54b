#include "plan/steps/steps.h"

#include "plan/errors.h"

namespace pixfeed::plan {

Step make_step(const Settings& settings) {
  const std::string& name = settings.word("kind");
  for (const auto list : {
           fixed_steps,
           framing_steps,
           random_steps,
           detection_steps,
           yolo_steps,
           augment_steps,
           torchvision_steps,
           albumentations_framing_steps,
           albumentations_warp_steps,
           albumentations_colour_steps,
           albumentations_filter_steps,
           albumentations_dropout_steps,
       }) {
    for (const StepKind& kind : list())
      if (kind.name == name) return kind.make(settings);
  }
  throw std::logic_error(message("the engine has no step '", name, "'"));
}

}  // namespace pixfeed::plan
