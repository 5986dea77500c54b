#include "batch/job.h"

#include <algorithm>
#include <stdexcept>

#include "base/image/samples.h"
#include "kernels/resample/writer.h"
#include "run/run.h"

namespace pixfeed::batch {
namespace {

void make_plan(Result& result, const plan::Input& source) {
  const View* applied = result.applied ? &*result.applied : nullptr;
  const plan::Plan& plan = result.plan.emplace(
      result.program->plan(applied ? plan::Input{applied->size(), applied->channels, applied->dtype} : source, result.cursor));
  result.is_planned = true;
  result.form = {plan.size(), plan.channels(), plan.dtype()};
  result.moves.insert(result.moves.end(), plan.moves().begin(), plan.moves().end());
}

// The result's corner of its destination. The rest is set to zero.
View padded_canvas(const Result& result) {
  const Window content{0, 0, result.form.size.height, result.form.size.width};
  const View& whole = *result.destination;
  if (whole.size() != result.form.size)
    resample::fill_around(whole, content, std::vector<uint8_t>(size_t(whole.channels * whole.sample_size())).data());
  return whole.window(content);
}

}  // namespace

bool Job::fits(const Form& form, const View& destination, bool padded) {
  return form.channels == destination.channels && form.dtype == destination.dtype &&
         (padded ? form.size.height <= destination.height && form.size.width <= destination.width : form.size == destination.size());
}

Need Job::advance(const Reading& reading, bool padded, bool borrowed, const std::function<bool()>& find_destinations) {
  try {
    if (!results.front().is_planned && !results.front().applied) {
      if (!open.open(source, reading)) return Need::decode;
      source_size = open.input().size;
      for (Result& result : results) result.cursor.objects = plan::objects_in(source_size, boxes);
    }
    return run(padded, borrowed, find_destinations);
  } catch (const Declined&) {
    for (Result& result : results) {
      Result fresh(result.program, result.cursor.shared_draws.key());
      fresh.destination = result.destination, fresh.patches = result.patches;
      result = std::move(fresh);
    }
    return Need::decode;
  } catch (...) {
    error = std::current_exception();
    open = {};
    return Need::report;
  }
}

Need Job::run(bool padded, bool borrowed, const std::function<bool()>& find_destinations) {
  for (Result& result : results)
    if (!result.is_planned) make_plan(result, open.input());
  const bool at_apply = std::any_of(results.begin(), results.end(), [](const Result& each) { return each.cursor.at_apply; });
  const bool placed = !at_apply && find_destinations();
  if (!placed && !at_apply && !borrowed) return Need::output;

  for (Result& result : results) {
    const bool direct = placed && fits(result.form, *result.destination, padded);
    if (result.patches) {
      if (!direct || !result.plan || result.applied) throw std::logic_error("the patches do not fit the plan");
      run::PatchWriter writer(*result.plan, *result.patches);
      if (!writer.borrow(*result.plan, open.pixels())) open.execute(*result.plan, writer.canvas(), results.size() > 1);
      writer.write();
      result.plan.reset();
    } else if (result.plan) {
      if (!direct) result.own = result.memory.interleaved(result.form.size, result.form.channels, result.form.dtype);
      const View canvas = direct ? padded_canvas(result) : *result.own;
      if (result.applied) run::execute(*result.plan, *result.applied, canvas);
      else open.execute(*result.plan, canvas, results.size() > 1);
      result.plan.reset();
    } else if (direct && result.own) {
      copy_samples(*result.own, padded_canvas(result));
      result.own.reset(), result.memory = {};
    }
  }
  open = {};
  return at_apply ? Need::apply : !placed ? Need::output : has_target ? Need::follow : Need::nothing;
}

}  // namespace pixfeed::batch
