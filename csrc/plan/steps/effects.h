// Effects: pixfeed's public functions, which a step adds to a plan once it has drawn their amount.
#pragma once

#include "plan/steps/steps.h"

namespace pixfeed::plan {

using Effect = std::function<void(Plan&, double amount, Draws&)>;

// Each takes the settings of the effect that its name says, or for the first, of any in colours.cpp's list.
Effect colour_effect(const Settings& step);
Effect blur_effect(const Settings& step);
Effect rotation_effect(const Settings& step);
Effect matrix_entry_effect(const Settings& step);

struct WarpStyle {
  warp::Filter filter;
  PerChannel fill;      // for a tensor it may be empty, which is torchvision's None
  bool tensor = false;  // torchvision's arithmetic for tensors, instead of Pillow's
};

void affine(Plan&, const warp::Matrix& matrix, Size size, const WarpStyle&);

}  // namespace pixfeed::plan
