#include "batch/sample.h"

#include <algorithm>

#include "base/image/samples.h"
#include "kernels/resample/writer.h"
#include "plan/errors.h"
#include "run/run.h"

namespace pixfeed::batch {
namespace {

// The top left corner of a place. The rest is set to zero.
View corner(const View& place, Size size) {
  const Window content{0, 0, size.height, size.width};
  if (place.size() != size)
    resample::fill_around(place, content, std::vector<uint8_t>(size_t(place.channels * place.sample_size())).data());
  return place.window(content);
}

}  // namespace

bool Form::fits(const Form& place, bool padded) const {
  return channels == place.channels && dtype == place.dtype && frames == place.frames &&
         (padded ? size.height <= place.size.height && size.width <= place.size.width : size == place.size);
}

void Output::annotate(Size picture, const Annotations& annotations) {
  cursor.objects = plan::objects_in(picture, annotations.boxes);
  cursor.mask.reset();
  if (annotations.mask) cursor.mask = {*annotations.mask, run::execute};
}

void Output::move_to(const View& place) {
  const View pixels = own ? *own : destination->window({0, 0, form.size.height, form.size.width});
  if (pixels.dtype != place.dtype) {
    plan::Cursor start({});
    run::execute(column.rest->plan({form.size, form.channels, form.dtype}, start), pixels, corner(place, form.size));
  } else if (pixels.data != place.data) {
    copy_samples(pixels, corner(place, form.size));
  }
  destination = place, form.dtype = place.dtype;
  own.reset(), memory = {};
}

bool Sample::has_own_pixels() const {
  return std::any_of(outputs.begin(), outputs.end(), [](const Output& each) { return each.own.has_value(); });
}

void Sample::add_outputs(const std::vector<Column>& columns) {
  const size_t last_entry = inputs.back().entry;  // a sample that has only its first entry uses that for all
  outputs.reserve(std::max(columns.size(), inputs.size()));
  for (size_t number = 0; number < columns.size(); ++number)
    for (size_t input = 0; input < (roles.empty() ? inputs.size() : 1); ++input)
      if (inputs[input].entry == std::min(columns[number].entry, last_entry))
        outputs.emplace_back(columns[number], number, input, key.of_view(columns[number].view));
}

void Sample::check_sizes(const std::vector<Entry>& entries) const {
  using plan::message, plan::operator<<;
  for (size_t i = 1; i < inputs.size(); ++i) {
    const Input& input = inputs[i];
    const Entry& entry = entries[input.entry];
    const Size first = inputs[0].size, wanted{first.height * entry.scale, first.width * entry.scale};
    if (input.frames && input.frame && input.size != inputs[i - 1].size)
      throw plan::Unsuitable(message("a clip's frames must have one size, but frame ", input.frame, " is ", input.size,
                                     " and the one before is ", inputs[i - 1].size));
    if (entry.scale && input.size != wanted)
      throw plan::Mistake(message("aligned pictures must agree in size, but '", entries[0].name, "' is ", first, " and '", entry.name,
                                  "' is ", input.size, ", where a scale of ", entry.scale, " needs ", wanted, "; see scales="));
  }
  for (const Input& input : inputs) {
    const Entry& entry = entries[input.entry];
    const bool sizes_settle_it = input.orientation > 4 && input.size.height != input.size.width;
    if (!entry.scale || entry.states_orient || input.orientation == 1 || sizes_settle_it) continue;
    for (const Input& other : inputs)
      if (other.entry != input.entry && other.orientation != input.orientation)
        throw plan::Mistake(
            message("'", entry.name, "' has the EXIF orientation ", input.orientation, ", unlike '", entries[other.entry].name,
                    "'; give its pipeline orient=True if the upright pictures match, or orient=False if the stored ones do"));
  }
}

std::vector<plan::Picture> Sample::pictures() const {
  std::vector<plan::Picture> result;
  ptrdiff_t first = 0;
  for (size_t i = 0; i < roles.size(); first += ptrdiff_t(roles[i++].box_count)) {
    result.push_back({inputs[i].open.input(), roles[i].layer, {}});
    if (!target) continue;
    const auto boxes = target->boxes.begin() + first;
    result[i].objects = plan::objects_in(inputs[i].size, {boxes, boxes + ptrdiff_t(roles[i].box_count)});
    for (plan::Object& object : result[i].objects) object.number += first;
  }
  return result;
}

void Sample::plan(Output& output) {
  const Input& input = inputs[output.input];
  plan::Input start = input.open.input();
  if (output.resumed) {
    start = {output.resumed->size(), output.resumed->channels, output.resumed->dtype};
  } else {
    if (start.dtype != Dtype::uint8 && output.column.whole) output.column.program = output.column.whole;
    if (!roles.empty()) output.cursor.pictures = pictures();
    else if (target) output.annotate(inputs[0].size, *target);
  }
  const plan::Plan& made = output.plan.emplace(output.column.program->plan(start, output.cursor));
  output.form = {made.size(), made.channels(), made.dtype(), input.frames};
  output.moves.insert(output.moves.end(), made.moves().begin(), made.moves().end());
}

void Sample::execute(Output& output, bool direct) {
  OpenSource& source = inputs[output.input].open;
  const auto run_on_input = [&](const plan::Plan& plan, size_t input, const View& canvas) {
    const auto uses_it = [&](const Output& each) { return each.input == input; };
    try {
      inputs[input].open.execute(plan, canvas, std::count_if(outputs.begin(), outputs.end(), uses_it) > 1);
    } catch (const Declined&) {
      throw DeclinedInput{input};
    }
  };
  const auto run_into = [&](const View& canvas) {
    if (output.resumed) run::execute(*output.plan, *output.resumed, canvas);
    else if (output.cursor.parts.empty()) run_on_input(*output.plan, output.input, canvas);
    else run::execute_parts(*output.plan, output.cursor.parts, run_on_input, canvas);
  };
  if (output.patches) {
    if (!direct || output.resumed) throw std::logic_error("the patches do not fit the plan");
    run::PatchWriter writer(*output.plan, *output.patches);
    if (!writer.borrow(*output.plan, source.pixels())) run_into(writer.canvas());
    writer.write();
  } else if (direct) {
    run_into(corner(*output.destination, output.form.size));
  } else {
    run_into(output.own.emplace(output.memory.interleaved(output.form.size, output.form.channels, output.form.dtype)));
  }
  output.plan.reset(), output.cursor.parts.clear();
}

void Sample::restart(size_t input) {
  inputs[input].is_open = false;
  for (Output& output : outputs) {
    if (output.input != input && roles.empty()) continue;
    Output fresh(output.column, output.number, output.input, output.cursor.shared_draws.key());
    fresh.destination = output.destination, fresh.patches = output.patches;
    output = std::move(fresh);
  }
}

void Sample::close() {
  for (Input& input : inputs) input.open = {}, input.copy = {};
  has_run = true;
}

void Sample::clear() {
  inputs.clear(), outputs.clear(), roles.clear(), target.reset();
  is_borrowed = has_run = false;
}

}  // namespace pixfeed::batch
