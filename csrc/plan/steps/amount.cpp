#include "plan/steps/amount.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/warp/matrix.h"

namespace pixfeed::plan {

// Box and Muller's method.
double standard_normal(Draws& draws) {
  const double radius = std::sqrt(-2 * std::log(1 - draws.uniform()));
  return radius * std::cos(draws.uniform(0, 2 * warp::kPi));
}

size_t weighted_index(const std::vector<double>& weights, Draws& draws) {
  double left = draws.uniform(0, std::accumulate(weights.begin(), weights.end(), 0.0));
  size_t chosen = 0;
  for (size_t i = 0; i < weights.size() && left >= 0; ++i) {
    if (weights[i] > 0) chosen = i;
    left -= weights[i];
  }
  return chosen;
}

Selection::Selection(const Settings& settings)
    : weights_(settings.numbers("weights")), count_(settings.has("count") ? settings.integer("count") : 1),
      replace_(settings.flag("replace")), sorted_(settings.flag("sorted")) {}

std::vector<size_t> Selection::draw(Draws& draws) const {
  std::vector<size_t> taken;
  std::vector<double> left = weights_;
  while (int64_t(taken.size()) < count_) {
    taken.push_back(left.size() > 1 ? weighted_index(left, draws) : 0);
    if (!replace_) left[taken.back()] = 0;
  }
  if (sorted_) std::sort(taken.begin(), taken.end());
  return taken;
}

Amount::Amount(const Settings& settings)
    : levels_(settings.numbers("levels")), is_range_(settings.flag("is_range")), is_signed_(settings.flag("signed")),
      is_whole_(settings.flag("whole")), deviation_(settings.number("deviation")), highest_level_(settings.number("highest_level")),
      slope_(settings.number("slope")), offset_(settings.number("offset")), least_(settings.number("least")),
      most_(settings.number("most")), down_to_(settings.number("down_to")) {}

double Amount::draw(Draws& draws) const {
  double level =
      is_range_ ? draws.uniform(levels_[0], levels_[1]) : levels_[levels_.size() > 1 ? size_t(draws.below(int64_t(levels_.size()))) : 0];
  if (deviation_ > 0) level = std::max(level + deviation_ * standard_normal(draws), 0.0);
  double change = std::min(level, highest_level_) * slope_;
  if (is_signed_ && draws.below(2)) change = -change;
  const double amount = std::clamp(offset_ + (is_whole_ ? std::trunc(change) : change), least_, most_);
  return down_to_ > 0 ? draws.uniform(down_to_, amount) : amount;
}

}  // namespace pixfeed::plan
