// How strong an effect is, as a distribution. ops/effects.py documents the settings.
#pragma once

#include "plan/draws.h"
#include "plan/settings.h"

namespace pixfeed::plan {

double standard_normal(Draws& draws);

// One of `weights`, in proportion. At least one is above zero.
size_t weighted_index(const std::vector<double>& weights, Draws& draws);

// Which options a branch takes: "count" of them (or one) by "weights", perhaps with "replace", and "sorted" or as drawn.
class Selection {
 public:
  explicit Selection(const Settings& settings);

  std::vector<size_t> draw(Draws& draws) const;

 private:
  std::vector<double> weights_;
  int64_t count_;
  bool replace_, sorted_;
};

class Amount {
 public:
  explicit Amount(const Settings& settings);

  double draw(Draws& draws) const;

 private:
  std::vector<double> levels_;
  bool is_range_, is_signed_, is_whole_;
  double deviation_, highest_level_, slope_, offset_, least_, most_, down_to_;
};

}  // namespace pixfeed::plan
