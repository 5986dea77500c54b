// A sample's mask, for the steps that draw from it. The target itself is moved later.
#pragma once

#include <optional>
#include <vector>

#include "base/image/buffer.h"
#include "plan/moves.h"

namespace pixfeed::plan {

class Plan;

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
