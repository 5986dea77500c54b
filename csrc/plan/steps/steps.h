// Steps: functions that add to the plan of one image.
#pragma once

#include <functional>

#include "plan/draws.h"
#include "plan/errors.h"
#include "plan/plan.h"
#include "plan/sizes.h"

namespace pixfeed::plan {

// Threads call it at once, so it must not change what it captures.
using Step = std::function<void(Plan&, Draws&)>;

// Most kinds look their settings up for each image. Those for which that would show on tiny images have a factory instead.
using AddToPlan = void (*)(Plan&, const Settings&, Draws&);
using Factory = Step (*)(const Settings&);
using StepKinds = std::vector<std::pair<std::string_view, std::variant<AddToPlan, Factory>>>;

// By its "kind", among the lists below.
Step make_step(const Settings& settings);
// Its "steps", in turn.
Step in_turn(const Settings& settings);

StepKinds fixed_steps(), random_steps(), detection_steps(), augment_steps(), warp_steps();
StepKinds albumentations_framing_steps(), albumentations_warp_steps(), albumentations_colour_steps(), albumentations_filter_steps();

// A setting that is (least, most), or one number. Where it has a range for x and then one for y, `axis` says which.
inline std::pair<double, double> range_of(const Settings& step, const char* name, size_t axis = 0) {
  const std::vector<double>& bounds = step.numbers(name);
  return {bounds[2 * axis % bounds.size()], bounds[(2 * axis + 1) % bounds.size()]};
}

inline double uniform(const Settings& step, const char* range, Draws& draws, size_t axis = 0) {
  const auto [least, most] = range_of(step, range, axis);
  return draws.uniform(least, most);
}

inline int64_t between(const Settings& step, const char* range, Draws& draws) {
  return draws.between(step.integer(range, 0), step.integer(range, 1));
}

}  // namespace pixfeed::plan
