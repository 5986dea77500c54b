// Albumentations' steps that move no pixel. Their settings are the fields of the Python class, under its names.
#pragma once

#include "plan/errors.h"
#include "plan/sizes.h"
#include "plan/steps/pixels.h"
#include "plan/steps/steps.h"

namespace pixfeed::plan {

template <void (*Add)(Plan&, const Settings&, Draws&)> Step with_settings(const Settings& step) {
  return [step](Plan& plan, Draws& draws) { Add(plan, step, draws); };
}

inline double uniform(const Settings& step, const char* range, Draws& draws) {
  return draws.uniform(step.number(range, 0), step.number(range, 1));
}

// Both bounds are included.
inline int64_t between(int64_t least, int64_t most, Draws& draws) { return least + draws.below(most - least + 1); }
inline int64_t between(const Settings& step, const char* range, Draws& draws) {
  return between(step.integer(range, 0), step.integer(range, 1), draws);
}

}  // namespace pixfeed::plan
