// Makes one picture move as another did: a mask, or an aligned picture.
#pragma once

#include "base/image/buffer.h"
#include "plan/moves.h"

namespace pixfeed::plan {

class Plan;

struct Following {
  // Without one it is a mask, which takes the nearest pixel and `fill`, unless a Grouped move has other rules for masks.
  std::optional<ResizeRule> rule;
  PerChannel fill = {0};
  int64_t scale = 1;         // how many times as large as the other picture this one is
  bool fixed_point = false;  // as in RemapStyle
};

void follow(Plan& plan, const std::vector<Move>& moves, const Following& how);

// A sample's mask, for the steps that draw from it. The target itself is moved later.
struct Mask {
  View pixels;                                             // the class map, or the union of the objects' masks
  void (*execute)(const Plan&, const View&, const View&);  // run::execute, which lies above the planner
  std::vector<Move> earlier_moves = {};                    // those of the plans before a Python step

  // One of another size than its picture does not, which is reported when the target moves.
  bool fits(Size source) const { return !earlier_moves.empty() || pixels.size() == source; }
};

// A window of `plan.mask` after the moves so far, in `memory`, with every plane. Padding, and what lies outside, is `fill`.
// It is uint8 if the mask is and that holds `fill`, and otherwise float32.
// There is none if the plan has no mask.
std::optional<View> mask_window(const Plan& plan, const Window& window, double fill, Buffer& memory);

}  // namespace pixfeed::plan
