#include "kernels/resample/stage.h"

#include <algorithm>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "kernels/resample/passes.h"
#include "kernels/resample/writer.h"

namespace pixfeed::resample {
namespace {

struct SourceShape {
  int64_t height, width;  // upright
  int channels, sample_size;
};

// Whether each pass rounds by itself, so that an unchanged axis needs none and either may go first.
bool passes_stand_alone(Arithmetic arithmetic) { return arithmetic == Arithmetic::pick || is_fixed(arithmetic) || is_double(arithmetic); }

bool fits(int64_t start, int64_t length, int64_t room) { return start >= 0 && length >= 0 && length <= room - start; }

void check(const Stage& stage, const SourceShape& source, const View& canvas) {
  const auto axis_fits = [](const Axis& axis, int64_t start, int64_t source_length, int64_t place, int64_t room) {
    return axis.length > 0 && axis.resized <= INT32_MAX && source_length <= INT32_MAX && axis.extent > 0 && axis.extent <= INT32_MAX &&
           axis.origin >= 0 && axis.origin < 1 && fits(start, axis.length, source_length) && fits(axis.first, axis.count, axis.resized) &&
           fits(place, axis.count, room);
  };
  const Method& method = stage.method;
  const bool bytes = source.sample_size == 1, alone = passes_stand_alone(method.arithmetic);
  const bool needs_bytes = is_fixed(method.arithmetic) || method.rounding != Rounding::none || method.premultiply ||
                           method.arithmetic == Arithmetic::opencv_linear || method.arithmetic == Arithmetic::block_mean;
  const int result_size = alone ? source.sample_size : method.rounding == Rounding::none ? 4 : 1;
  if (!axis_fits(stage.vertical, stage.source_top, source.height, stage.top, canvas.height) ||
      !axis_fits(stage.horizontal, stage.source_left, source.width, stage.left, canvas.width) ||
      (source.channels != canvas.channels && source.channels != 1) || (bytes ? is_double(method.arithmetic) : needs_bytes) ||
      (alone && method.rounding != Rounding::none) || (!alone && method.vertical_first) ||
      (result_size == 1 ? !stage.table && canvas.dtype != Dtype::uint8 : !!stage.table))
    throw std::logic_error("the stage does not fit its source and canvas");
}

struct PlannedAxis {
  Pass pass;
  bool unchanged;
};

// Photos share their sizes, so each thread remembers recent weights. Those of a random crop seldom recur, so they are
// copied only when they are asked for again.
Pass remembered_pass(const Method& method, const Axis& axis, bool vertical) {
  const auto key =
      std::make_tuple(axis.length, axis.resized, axis.first, axis.count, axis.origin, axis.extent, method.sampling, method.filter,
                      method.arithmetic, method.rounding, vertical && method.arithmetic == Arithmetic::opencv_linear);
  constexpr size_t kRemembered = 37, kMostWeights = 1 << 13;
  thread_local std::vector<std::pair<std::decay_t<decltype(key)>, Pass>> recent(kRemembered);
  auto& [known, kept] = recent[size_t(axis.length * 12 + axis.resized) % kRemembered];
  if (known == key && kept.taps.count() > 0) return kept;
  Pass pass{make_taps(method, axis, vertical), method.arithmetic, method.rounding, 0, 0};
  if (is_fixed(method.arithmetic)) pass.bits = fraction_bits(method, axis, pass.taps);
  kept = known == key && pass.taps.weights.size() <= kMostWeights ? pass : Pass{};
  known = key;
  return pass;
}

// The pass along one upright axis, with its taps counted from the edge of the stored image.
PlannedAxis plan_axis(Method method, const Axis& axis, bool vertical, int64_t start, int64_t length, bool reverse) {
  const bool same_size = axis.resized == axis.length && axis.origin == 0 && axis.extent == double(axis.length);
  if (same_size && passes_stand_alone(method.arithmetic) && method.arithmetic != Arithmetic::pick) method = {};
  Pass pass = remembered_pass(method, axis, vertical);
  for (int32_t& first : pass.taps.first) first += static_cast<int32_t>(start);
  if (reverse) mirror(pass.taps, length);
  return {std::move(pass), method.sampling == Sampling::identity};
}

// Lists the source rows that the taps use, and makes the taps count along that list.
std::vector<int32_t> compact_rows(Taps& taps, int64_t begin, int64_t end) {
  std::vector<int32_t> ys;
  for (int64_t i = 0; i < taps.count(); ++i) {
    const int64_t first = taps.first[i], stop = std::min(first + taps.size[i], end);
    for (int64_t y = std::max<int64_t>({first, begin, ys.empty() ? 0 : ys.back() + 1}); y < stop; ++y)
      ys.push_back(static_cast<int32_t>(y));
    taps.first[i] = static_cast<int32_t>(static_cast<int64_t>(ys.size()) - 1 - (ys.back() - first));
  }
  return ys;
}

// Returns the first source column and the number that the taps use, and makes the taps count from there.
std::pair<int64_t, int64_t> compact_columns(Taps& taps) {
  const int32_t left = *std::min_element(taps.first.begin(), taps.first.end());
  int64_t width = 0;
  for (int64_t i = 0; i < taps.count(); ++i) width = std::max(width, int64_t{taps.first[i] -= left} + taps.size[i]);
  return {left, width};
}

// A turned source is resampled as it is stored, with the taps and the target turned the other way.
template <class OpenRows> void run_chain(const Stage& stage, const SourceShape& source, Turn turn, const View& canvas, OpenRows open_rows) {
  const Method& method = stage.method;
  PlannedAxis down = plan_axis(method, stage.vertical, true, stage.source_top, source.height, turn.reverse_rows);
  PlannedAxis across = plan_axis(method, stage.horizontal, false, stage.source_left, source.width, turn.reverse_columns);
  down.pass.block_scale = 1 / static_cast<float>(int64_t{down.pass.taps.size[0]} * across.pass.taps.size[0]);

  View target = canvas.window({stage.top, stage.left, stage.vertical.count, stage.horizontal.count});
  if (turn.reverse_rows != stage.upside_down) target = target.rows_reversed();
  if (turn.reverse_columns != stage.mirror) target = target.columns_reversed();
  if (turn.swap_axes) {
    std::swap(down, across);
    target = target.transposed();
  }

  const bool turned = turn.swap_axes || turn.reverse_rows;  // then no tap lies outside the source
  std::vector<int32_t> ys =
      compact_rows(down.pass.taps, turned ? 0 : stage.source_top, turned ? INT64_MAX : stage.source_top + stage.vertical.length);
  const auto [left, width] = compact_columns(across.pass.taps);
  RowsPtr rows = open_rows(std::move(ys), left, width);
  if (method.premultiply) rows = premultiplied(std::move(rows));
  const bool vertical_first = method.vertical_first != turn.swap_axes;
  if (vertical_first && !down.unchanged) rows = vertical_pass(std::move(rows), std::move(down.pass));
  if (!across.unchanged) rows = horizontal_pass(std::move(rows), std::move(across.pass));
  if (!vertical_first && !down.unchanged) rows = vertical_pass(std::move(rows), std::move(down.pass));
  if (method.premultiply) rows = unpremultiplied(std::move(rows));
  rows->keep(1, stage.most_pixels);
  if (rows->shape.format.sample_size == 4) write_floats(*rows, target, stage.map);
  else write_bytes(*rows, target, stage.table, stage.formulas);
}

// Fills the border, and says whether any of the image is left inside it.
bool prepare_canvas(const Stage& stage, const SourceShape& source, const View& canvas) {
  check(stage, source, canvas);
  if (stage.fill) fill_around(canvas, {stage.top, stage.left, stage.vertical.count, stage.horizontal.count}, stage.fill);
  return stage.vertical.count > 0 && stage.horizontal.count > 0;
}

}  // namespace

void run(const Stage& stage, const View& source, const View& canvas) {
  const SourceShape shape{source.height, source.width, source.channels, source.dtype == Dtype::uint8 ? 1 : 4};
  if (!prepare_canvas(stage, shape, canvas)) return;
  run_chain(stage, shape, Turn::of(1), canvas,
            [&](std::vector<int32_t> ys, int64_t left, int64_t width) { return memory_rows(source, std::move(ys), left, width); });
}

void run(const Stage& stage, const DecodedSource& source, const View& canvas) {
  if (source.orientation < 1 || source.orientation > (takes_turned_rows(stage.method) ? 8 : 1))
    throw std::logic_error("the stage does not take this orientation");
  const Turn turn = Turn::of(source.orientation);
  const SourceShape shape{turn.swap_axes ? source.width : source.height, turn.swap_axes ? source.height : source.width, source.channels, 1};
  if (prepare_canvas(stage, shape, canvas)) {
    run_chain(stage, shape, turn, canvas, [&](std::vector<int32_t> ys, int64_t left, int64_t width) {
      return decoded_rows(source.reader, source.channels, std::move(ys), left, width);
    });
  } else {
    source.reader.start({0, 0, 1, 1});  // damage is an error even where no pixel is wanted
  }
  source.reader.finish();
}

bool takes_turned_rows(const Method& method) { return passes_stand_alone(method.arithmetic); }

}  // namespace pixfeed::resample
