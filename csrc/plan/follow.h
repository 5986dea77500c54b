// Makes one picture move as another did: a mask, or an aligned picture.
#pragma once

#include "plan/plan.h"

namespace pixfeed::plan {

struct Following {
  // Without one it is a mask, which takes the nearest pixel and `fill`, unless a Grouped move has other rules for masks.
  std::optional<ResizeRule> rule;
  PerChannel fill = {0};
  int64_t scale = 1;         // how many times as large as the other picture this one is
  bool fixed_point = false;  // as in RemapStyle
};

void follow(Plan& plan, const std::vector<Move>& moves, const Following& how);

}  // namespace pixfeed::plan
