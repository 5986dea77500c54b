#include "plan/steps/steps.h"

namespace pixfeed::plan {

Step make_step(const Settings& settings) {
  // Never freed, since a thread may outlive the static objects.
  static const auto& lists = *new std::vector<StepKinds>{fixed_steps(),
                                                         random_steps(),
                                                         detection_steps(),
                                                         augment_steps(),
                                                         warp_steps(),
                                                         albumentations_framing_steps(),
                                                         albumentations_warp_steps(),
                                                         albumentations_colour_steps(),
                                                         albumentations_filter_steps()};
  const std::string& kind = settings.word("kind");
  for (const StepKinds& list : lists) {
    for (const auto& [name, function] : list) {
      if (name != kind) continue;
      if (const Factory* make = std::get_if<Factory>(&function)) return (*make)(settings);
      return [add = std::get<AddToPlan>(function), settings](Plan& plan, Draws& draws) { add(plan, settings, draws); };
    }
  }
  throw std::logic_error(message("the engine has no step '", kind, "'"));
}

Step in_turn(const Settings& settings) {
  std::vector<Step> steps;
  for (const Settings& each : settings.children("steps")) steps.push_back(make_step(each));
  return [steps = std::move(steps)](Plan& plan, Draws& draws) {
    for (const Step& each : steps) each(plan, draws);
  };
}

}  // namespace pixfeed::plan
