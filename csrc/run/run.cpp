#include "run/run.h"

#include <algorithm>
#include <stdexcept>

#include "base/image/samples.h"
#include "kernels/mix/mix.h"
#include "run/operations.h"
#include "run/values.h"

namespace pixfeed::run {
namespace {

using plan::Plan;
using plan::Stage;

std::vector<uint8_t> fill_samples(const Stage& stage, const View& canvas) {
  const size_t size = size_t(canvas.sample_size());
  std::vector<uint8_t> samples(size_t(canvas.channels) * size);
  for (int c = 0; c < canvas.channels; ++c) {
    float value = float(plan::of_channel(stage.fill->colour, c));
    map_values(stage.maps, stage.fill->maps_applied, c, &value, 1);
    store_samples(&value, 1, canvas.dtype, &samples[size_t(c) * size], 0);
  }
  return samples;
}

template <class Source> void run_stage(const Stage& stage, const Source& source, const View& canvas, int64_t max_pixels) {
  resample::Stage call;
  call.source_top = stage.y.start, call.source_left = stage.x.start;
  call.vertical = stage.y.resize, call.horizontal = stage.x.resize;
  call.method = stage.method;
  call.mirror = stage.mirror, call.upside_down = stage.upside_down;
  call.top = stage.y.canvas_offset, call.left = stage.x.canvas_offset;
  call.most_pixels = max_pixels;
  if (stage.gives_bytes && (!stage.maps.empty() || canvas.dtype != Dtype::uint8)) {
    const ValueTable& table = value_table(stage.maps, canvas.channels, canvas.dtype);
    call.table = table.samples.data();
    if (!table.formulas.empty()) call.formulas = table.formulas.data();
  } else if (!stage.maps.empty()) {
    call.map = [&](int channel, float* values, int64_t count) { map_values(stage.maps, 0, channel, values, count); };
  }
  const std::vector<uint8_t> fill = stage.is_padded() ? fill_samples(stage, canvas) : std::vector<uint8_t>();
  if (!fill.empty()) call.fill = fill.data();
  resample::run(call, source, canvas);
}

// The last stage, or the one before it where only erasing lies between: that spares a copy of the finished tensor.
const plan::Operation* canvas_writer(const std::vector<plan::Operation>& operations) {
  const plan::Operation* const last = &operations.back();
  if (operations.size() == 1 || !std::get<Stage>(*last).does_nothing()) return last;
  const plan::Operation* before = last - 1;
  while (std::holds_alternative<plan::Erase>(*before)) --before;
  return before + 1 != last && std::holds_alternative<Stage>(*before) ? before : last;
}

// What a first stage would only copy for a warp, where the warp can read it in the source.
std::optional<View> read_in_place(const Stage& stage, const View& source, int channels) {
  if (!stage.only_crops() || source.channels != channels || !remap::takes_interleaved(channels, source.dtype) ||
      source.pixel_step != channels || (channels > 1 && source.channel_step != 1) || source.row_step < 0)
    return {};
  return source.window(
      {stage.y.start + stage.y.resize.first, stage.x.start + stage.x.resize.first, stage.size().height, stage.size().width});
}

std::optional<View> read_in_place(const Stage&, const resample::DecodedSource&, int) { return {}; }

// The part of a padded stage's canvas that a resize after it reads. Of a zoomed-out image, that is a small part.
std::optional<Window> read_by_resize(const Stage& stage, const plan::Operation& following) {
  const Stage* const next = std::get_if<Stage>(&following);
  if (!stage.is_padded() || !next || next->method.arithmetic != resample::Arithmetic::fixed22) return {};
  const auto read = [](const plan::StageAxis& axis, int64_t side) {
    const double scale = axis.resize.extent / double(axis.resize.resized), reach = plan::filter_reach(scale);
    const int64_t begin = std::clamp<int64_t>(axis.start + int64_t(double(axis.resize.first) * scale - reach), 0, side - 1);
    const int64_t end = axis.start + int64_t(double(axis.resize.first + axis.resize.count) * scale + reach) + 1;
    return std::pair{begin, std::clamp(end, begin + 1, side) - begin};
  };
  const auto [top, height] = read(next->y, stage.size().height);
  const auto [left, width] = read(next->x, stage.size().width);
  return Window{top, left, height, width};
}

template <class Source> void run_operations(const Plan& plan, const Source& source, const View& canvas) {
  if (canvas.size() != plan.size() || canvas.channels != plan.channels() || canvas.dtype != plan.dtype())
    throw std::logic_error("the canvas does not fit the plan");
  thread_local Scratch scratch;
  const std::vector<plan::Operation>& operations = plan.operations();
  const plan::Operation* const writer = canvas_writer(operations);
  View image{};
  image.channels = plan.first_channels();
  std::optional<remap::Warper> warper;  // whose rows the next stage takes as they are made
  int slack = 0;
  for (const plan::Operation& operation : operations) {
    if (const Stage* const stage = std::get_if<Stage>(&operation)) {
      if (&operation > writer) break;
      const bool is_first = &operation == &operations.front(), is_writer = &operation == writer;
      const bool feeds_warp = !is_writer && std::holds_alternative<remap::Remap>(*(&operation + 1));
      if (const std::optional<View> window = is_first && feeds_warp ? read_in_place(*stage, source, image.channels) : std::nullopt) {
        image = *window;
        continue;
      }
      const View result = is_writer    ? canvas
                          : feeds_warp ? scratch.next_for_remap(stage->size(), image.channels, stage->dtype)
                                       : scratch.next(stage->size(), image.channels, stage->dtype);
      const std::optional<Window> part = is_writer ? std::nullopt : read_by_resize(*stage, *(&operation + 1));
      std::optional<Stage> cropped;
      if (part) cropped.emplace(*stage).reframe(*part);
      const auto run_from = [&](const auto& input) {
        run_stage(part ? *cropped : *stage, input, part ? result.window(*part) : result, plan.max_pixels());
      };
      if (is_first) run_from(source);
      else if (warper) run_from(resample::DecodedSource{*warper, image.height, image.width, image.channels, 1});
      else run_from(image);
      warper.reset(), slack = Buffer::kSlack, image = result;
    } else if (const auto* const warp = std::get_if<remap::Remap>(&operation)) {
      warper.emplace(*warp, image, slack);
      image = {nullptr, warp->wanted.height, warp->wanted.width, image.channels, image.dtype, 0, 0, 0};
      if (remap::takes_interleaved(image.channels, image.dtype) && std::holds_alternative<Stage>(*(&operation + 1))) continue;
      image = scratch.next(image.size(), image.channels, image.dtype);
      warper->write(image), warper.reset();
    } else {
      image = run::apply(operation, image, scratch);
    }
  }
  scratch.trim();
}

}  // namespace

void execute(const Plan& plan, const View& source, const View& canvas) { run_operations(plan, source, canvas); }

void execute(const Plan& plan, const resample::DecodedSource& source, const View& canvas) { run_operations(plan, source, canvas); }

void execute_parts(const Plan& plan, const std::vector<plan::Part>& parts, const RunOnPicture& run_on_picture, const View& canvas) {
  const bool blends = parts.back().share < 1;
  thread_local Scratch scratches[2];  // a blend's parts may be mosaics
  Scratch& scratch = scratches[blends];
  const Window& last = parts.back().place;
  const Size size{last.top + last.height, last.left + last.width};
  const bool feeds_warp = !blends && plan.operations().size() > 1 && std::holds_alternative<remap::Remap>(plan.operations()[1]);
  const int channels = plan.first_channels();
  scratch.step_back();  // the same memory each time, which may still be in the cache
  const View source = feeds_warp ? scratch.next_for_remap(size, channels, Dtype::uint8) : scratch.next(size, channels, Dtype::uint8);
  for (const plan::Part& part : parts) {
    const View place = part.share < 1 ? scratch.spare(size, channels, Dtype::uint8) : source.window(part.place);
    if (part.parts.empty()) run_on_picture(part.plan, part.picture, place);
    else execute_parts(part.plan, part.parts, run_on_picture, place);
    for (int c = 0; c < channels && part.share < 1; ++c)
      for (int64_t y = 0; y < size.height; ++y)
        mix::blend(source.row(y, c), place.row(y, c), size.width, {1 - part.share, part.share, 0, 0, 0, 0}, Dtype::uint8);
  }
  execute(plan, source, canvas);
  scratch.trim();
}

bool takes_rows(const Plan& plan, int orientation) {
  return orientation == 1 || resample::takes_turned_rows(std::get<Stage>(plan.operations().front()).method);
}

}  // namespace pixfeed::run
