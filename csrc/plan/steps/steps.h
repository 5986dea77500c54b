// Steps: each kind turns its settings, once, into a function that adds to the plan of one image.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "plan/draws.h"
#include "plan/plan.h"
#include "plan/settings.h"

namespace pixfeed::plan {

// Threads call it at once, so it must not change what it captures.
using Step = std::function<void(Plan&, Draws&)>;

struct StepKind {
  std::string_view name;  // of the Python class
  Step (*make)(const Settings&);
};

// By its "kind", among the lists below.
Step make_step(const Settings& settings);

std::vector<StepKind> fixed_steps();
std::vector<StepKind> framing_steps();
std::vector<StepKind> random_steps();
std::vector<StepKind> detection_steps();
std::vector<StepKind> yolo_steps();
std::vector<StepKind> augment_steps();
std::vector<StepKind> torchvision_steps();
std::vector<StepKind> albumentations_framing_steps();
std::vector<StepKind> albumentations_warp_steps();
std::vector<StepKind> albumentations_colour_steps();
std::vector<StepKind> albumentations_filter_steps();
std::vector<StepKind> albumentations_dropout_steps();

}  // namespace pixfeed::plan
