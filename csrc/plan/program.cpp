#include "plan/program.h"

#include "plan/errors.h"

namespace pixfeed::plan {

Program::Program(const Settings& settings)
    : channels_(settings.has("channels") ? int(settings.integer("channels")) : 0), max_pixels_(settings.integer("max_pixels")),
      shrink_on_load_(settings.flag("shrink_on_load")) {
  if (settings.has("dtype"))
    dtype_ = settings.choice<Dtype>("dtype", {"uint8", "uint16", "int16", "float16", "bfloat16", "float32", "float64"});
  for (const Settings& step : settings.children("steps")) {
    const std::string stream = "step " + std::to_string(entries_.size());
    entries_.push_back({step.word("kind") == "Apply" ? Step() : make_step(step), step.flag("shares_draws"), stream});
  }
}

Plan Program::plan(const Input& input, Cursor& cursor) const {
  Plan result(input.size, channels_ ? channels_ : input.channels, input.dtype, max_pixels_);
  cursor.at_apply = false;
  while (cursor.next_step < entries_.size() && !cursor.at_apply) {
    const Entry& entry = entries_[cursor.next_step++];
    if (!entry.step) {
      cursor.at_apply = true, ++cursor.applies_reached;
      cursor.apply_seed = cursor.shared_draws.word();
    } else if (entry.shares_draws) {
      entry.step(result, cursor.shared_draws);
    } else {
      Draws own(entry.stream, cursor.shared_draws.key());
      entry.step(result, own);
    }
  }
  if (cursor.at_apply && result.white() != 255)
    throw Mistake(message("Apply works on uint8 images, got ", name_of(result.dtype()), "; put it before Normalize"));
  result.finish(cursor.at_apply ? Dtype::uint8 : dtype_);
  if (shrink_on_load_ && input.shrinkable) result.shrink_on_load(Turn::of(input.shrinkable));
  return result;
}

}  // namespace pixfeed::plan
