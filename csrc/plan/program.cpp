#include "plan/program.h"

#include <algorithm>

#include "plan/errors.h"

namespace pixfeed::plan {

Program::Program(const Settings& settings)
    : channels_(settings.has("channels") ? int(settings.integer("channels")) : 0), max_pixels_(settings.integer("max_pixels")),
      shrink_on_load_(settings.flag("shrink_on_load")), bands_(settings.flag("bands")) {
  if (settings.has("dtype"))
    dtype_ = settings.choice<Dtype>("dtype", {"uint8", "uint16", "int16", "float16", "bfloat16", "float32", "float64"});
  add(settings.children("steps"), "step ", false);
}

void Program::add(const std::vector<Settings>& steps, const std::string& stream, bool nested) {
  for (size_t place = 0; place < steps.size(); ++place) {
    const Settings& step = steps[place];
    const std::string &kind = step.word("kind"), name = stream + std::to_string(place);
    const bool shares_draws = !nested && step.flag("shares_draws");
    // Whether or not the step fires, so that every sample gets the same dtype, or the same error.
    if (step.has("needs_bytes"))
      entries_.push_back({[user = step.word("needs_bytes")](Plan& plan, Draws&) { plan.round_to_bytes(user.c_str()); }, true, ""});
    if (kind != "Branch") {
      entries_.push_back({kind == "Python" ? Step() : make_step(step), shares_draws, name, kind == "Python" ? python_steps_++ : 0});
      continue;
    }
    const size_t fork = entries_.size();
    entries_.push_back({Step(), false, name, 0, Selection(step)});
    for (const Settings& option : step.children("options")) {
      entries_[fork].targets.push_back(entries_.size());
      add(option.children("steps"), message(name, '.', entries_[fork].targets.size() - 1, '.'), true);
      entries_.emplace_back().ends_option = true;
    }
    entries_[fork].targets.push_back(entries_.size());
  }
}

Plan Program::plan(const Input& input, Cursor& cursor) const {
  Plan result(input.size, channels_ ? channels_ : input.channels, input.dtype, max_pixels_);
  result.calls = cursor.calls;
  result.set_objects(std::move(cursor.objects));
  if (bands_) result.treat_as_bands();
  cursor.python_step.reset();
  while (cursor.next_step < entries_.size() && !cursor.python_step) {
    const Entry& entry = entries_[cursor.next_step];
    const size_t earlier_runs =
        cursor.pending.empty() ? 0 : size_t(std::count(cursor.visited.begin(), cursor.visited.end(), cursor.next_step));
    cursor.visited.push_back(cursor.next_step++);
    std::optional<Draws> own;
    Draws& draws =
        entry.shares_draws ? cursor.shared_draws : own.emplace(entry.stream + std::string(earlier_runs, '+'), cursor.shared_draws.key());
    if (entry.step) {
      entry.step(result, draws);
    } else if (entry.selection || entry.ends_option) {
      if (entry.selection) {
        const std::vector<size_t> options = entry.selection->draw(draws);
        cursor.pending.push_back(entry.targets.back());
        for (auto each = options.rbegin(); each != options.rend(); ++each) cursor.pending.push_back(entry.targets[*each]);
      }
      cursor.next_step = cursor.pending.back();
      cursor.pending.pop_back();
    } else {
      cursor.python_step.emplace(entry.python_number, draws.word());
    }
  }
  if (cursor.python_step) cursor.objects = result.objects();
  if (cursor.python_step && !bands_ && result.white() != 255)
    throw Mistake(message("Apply works on uint8 images, got ", name_of(result.dtype()), "; put it before Normalize"));
  result.finish(!cursor.python_step ? dtype_ : bands_ ? result.dtype() : Dtype::uint8);
  if (shrink_on_load_ && input.shrinkable) result.shrink_on_load(Turn::of(input.shrinkable));
  return result;
}

}  // namespace pixfeed::plan
