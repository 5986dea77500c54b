#include "plan/plan.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "plan/errors.h"
#include "plan/sizes.h"

namespace pixfeed::plan {
namespace {

using resample::Arithmetic;

// A reduced decode leaves the real filter at least this much to shrink, which hides the decoder's rougher filter.
constexpr double kLeftToFilter = 2;
constexpr int64_t kMostFlatReduction = 1000;  // with more taps, the weights' rounding could add up to a level

Rounded range_of(Dtype dtype) {
  return dtype == Dtype::uint8 ? Rounded{0, 255} : dtype == Dtype::uint16 ? Rounded{0, 65535} : Rounded{-32768, 32767};
}

bool is_integer(Dtype dtype) { return dtype == Dtype::uint8 || dtype == Dtype::uint16 || dtype == Dtype::int16; }

bool fits_channels(const PerChannel& values, int channels) {
  return values.size() == size_t(channels) || std::adjacent_find(values.begin(), values.end(), std::not_equal_to<>()) == values.end();
}

void check_colour(const Fill& fill, int channels) {
  if (!fits_channels(fill.colour, channels))
    throw Mistake(message("fill must be one number or one for each of the ", channels, " channels, got ", fill.colour));
  const Rounded range = range_of(fill.dtype);
  for (const double value : fill.colour) {
    const bool held = is_integer(fill.dtype) ? value == std::trunc(value) && value >= range.least && value <= range.most
                                             : std::abs(value) < 0x1.ffffffp127;
    if (!held) throw Mistake(message("fill must be a value that ", name_of(fill.dtype), " holds, got ", fill.colour));
  }
}

void check_sides(const char* action, Size size) {
  if (std::max(size.height, size.width) > kMaxSide)
    throw PastLimit(message(action, " to ", size.height, "x", size.width, " is past the limit of 2**31 pixels a side"));
}

void resize_axis(StageAxis& axis, int64_t wanted, Ratio ratio) {
  axis.start += axis.resize.first;
  axis.resize = {axis.resize.count, 0, double(ratio.source), ratio.output, 0, wanted};
  axis.canvas_size = wanted;
}

// Leaves to the fill those outputs of a resize whose taps all lie in the padding of the stage before.
void skip_padding(StageAxis& axis, const StageAxis& padded) {
  const double outputs = double(axis.resize.resized), scale = axis.resize.extent / outputs;
  const double reach = filter_reach(scale), begin = double(padded.canvas_offset);
  axis.canvas_offset = axis.resize.first = int64_t(std::max((begin - reach) / scale, 0.0));
  axis.resize.count = int64_t(std::min((begin + double(padded.resize.count) + reach) / scale + 1, outputs)) - axis.resize.first;
}

// Keeps `length` pixels of the canvas from `offset`, which may reach outside it.
void reframe_axis(StageAxis& axis, int64_t offset, int64_t length, bool mirrored) {
  const int64_t content_end = axis.canvas_offset + axis.resize.count;
  const int64_t begin = std::max(offset, axis.canvas_offset), end = std::min(offset + length, content_end);
  if (begin < end) axis.resize.first += mirrored ? content_end - end : begin - axis.canvas_offset;
  axis.resize.count = std::max<int64_t>(end - begin, 0);
  axis.canvas_offset = begin < end ? begin - offset : 0;
  axis.canvas_size = length;
}

// Reads the same part of a source decoded at 1/factor scale. The last stored pixel of a reduced decode reaches past
// the image, and a file that is stored backwards puts that pixel first.
void reduce_axis(StageAxis& axis, int factor, int64_t side, bool backwards) {
  const int64_t start = axis.start + (backwards ? (factor - side % factor) % factor : 0);
  axis.start = start / factor;
  axis.resize.origin = double(start % factor) / factor;
  axis.resize.extent = double(axis.resize.length) / factor;
  axis.resize.length = int64_t(std::ceil(axis.resize.origin + axis.resize.extent));
}

}  // namespace

double filter_reach(double scale) { return 3 * std::max(scale, 1.0) + 1; }  // Lanczos is the widest

void Stage::reframe(const Window& window) {
  reframe_axis(y, window.top, window.height, upside_down);
  reframe_axis(x, window.left, window.width, mirror);
}

Window Stage::crop_source() {
  for (StageAxis* axis : {&y, &x}) {
    if (method.sampling != resample::Sampling::identity) break;
    const int64_t count = axis->resize.count, length = std::max<int64_t>(count, 1);
    axis->start += count ? axis->resize.first : 0;
    axis->resize = {length, 0, double(length), length, 0, count};
  }
  return {std::exchange(y.start, 0), std::exchange(x.start, 0), y.resize.length, x.resize.length};
}

Plan::Plan(Size size, int channels, Dtype dtype, int64_t max_pixels)
    : source_size_(size), size_(size), first_channels_(channels), channels_(channels), dtype_(dtype),
      white_(dtype == Dtype::uint8 || dtype == Dtype::uint16 ? range_of(dtype).most : 0), max_pixels_(max_pixels) {
  operations_.emplace_back(Stage(size, dtype == Dtype::uint8));
}

void Plan::resize(Size size, const ResizeRule& rule, std::optional<Ratio> ratio) {
  if (size == size_ && rule.copies_same_size() && !ratio) return;
  check_sides("resizing", size);
  if (calls) note("resize", rule.described({{"size", Integers{size.height, size.width}}}));
  const bool follows_padding = stage().is_padded() && dtype_ == Dtype::uint8 && stage().maps.empty();
  if (!stage().only_crops()) next_stage();
  Stage& current = stage();
  const ResizeRequest request{rule, size_, size, channels_, dtype_};
  if (operations_.size() == 1) first_resize_ = request;
  current.method = choose_method(request);
  current.method.premultiply &= !has_bands_;

  Ratio y{size_.height, size.height}, x{size_.width, size.width};
  if (ratio) {
    // A multiple of the ratio gives the same picks, and is at least as long as either axis.
    const int64_t times = (std::max(size.height, size.width) + ratio->output - 1) / ratio->output;
    y = x = {ratio->source * times, ratio->output * times};
  }
  resize_axis(current.y, size.height, y);
  resize_axis(current.x, size.width, x);
  // Weights of 22 bits sum so nearly to one that a flat colour stays as it is. Most of a zoomed-out image is flat.
  if (follows_padding && current.method.arithmetic == Arithmetic::fixed22 && !current.method.premultiply && !ratio &&
      std::max(size_.height / size.height, size_.width / size.width) < kMostFlatReduction) {
    const Stage& padded = std::get<Stage>(operations_[operations_.size() - 2]);
    skip_padding(current.y, padded.y);
    skip_padding(current.x, padded.x);
    current.fill = padded.fill;
  }

  if (current.filters() && rule.gives_floats()) {
    dtype_ = Dtype::float32, current.gives_bytes = false;
  } else if (current.filters() && !current.gives_bytes && is_integer(dtype_) && current.method.arithmetic != Arithmetic::doubles_uint16) {
    current.maps.emplace_back(range_of(dtype_));
  }
  if (current.filters()) record(Scaled{size_, size, y, x, resample::Sampling::pillow_nearest, nearest_rule(rule.like)});
  else record(Scaled{size_, size, y, x, current.method.sampling, current.method.sampling});
  size_ = size;
}

void Plan::pick(const Scaled& move) {
  if (!stage().only_crops()) next_stage();
  stage().method = {move.nearest};
  resize_axis(stage().y, move.after.height, {move.y.source, std::max(move.y.output, move.after.height)});
  resize_axis(stage().x, move.after.width, {move.x.source, std::max(move.x.output, move.after.width)});
  record(move);
  size_ = move.after;
}

void Plan::reframe(const Window& window, const PerChannel& fill) {
  const auto [top, left, height, width] = window;
  check_sides("padding", {height, width});
  if (calls) note_frame(window, fill, PadMode::constant);
  if (top < 0 || left < 0 || top + height > size_.height || left + width > size_.width) {
    if (stage().is_padded() && !(stage().fill == Fill{fill, dtype_, stage().maps.size()})) next_stage();
    stage().fill = Fill{fill, dtype_, stage().maps.size()};
  }
  stage().reframe(window);
  record(Framed{size_, {height, width}, top, left, PadMode::constant});
  size_ = {height, width};
}

void Plan::pad(const Window& window, const PerChannel& fill, PadMode mode) {
  if (mode == PadMode::constant) return reframe(window, fill);
  if (calls) note_frame(window, fill, mode);
  const Size size{window.height, window.width};
  record(Framed{size_, size, window.top, window.left, mode});
  append(Border{-window.top, -window.left, size, mode}, size);
}

void Plan::flip(int axis) {
  if (calls) note("flip", axis ? Arguments{} : Arguments{{"direction", std::string("vertical")}});
  bool& reversed = axis ? stage().mirror : stage().upside_down;
  StageAxis& along = axis ? stage().x : stage().y;
  reversed = !reversed;
  along.canvas_offset = along.canvas_size - along.canvas_offset - along.resize.count;
  record(Mirrored{size_, axis});
}

void Plan::normalize(Normalization normalization) {
  for (const auto& [name, values] : {std::pair{"mean", &normalization.mean}, std::pair{"std", &normalization.std}})
    if (has_bands_ ? values->size() != 1 && values->size() != size_t(channels_) : !fits_channels(*values, channels_))
      throw Mistake(message(name, " has ", values->size(), " values, but the image has ", channels_, " channel(s): ", *values));
  if (normalization.scale == 0 && white_ == 0)
    throw Mistake(dtype_ == Dtype::int16 ? "scale must be stated for int16 values: 1 leaves them as they are"
                                         : "scale must be stated for float values: 1 if they are on 0..1 already, 1/255 for 0..255");
  if (normalization.scale == 0) normalization.scale = 1 / white_;
  if (calls) {
    constexpr const char* kOrders[] = {"divide", "multiply", "fused", "double-scale", "double", "reciprocal"};
    note("normalize", {{"mean", normalization.mean},
                       {"std", normalization.std},
                       {"scale", normalization.scale},
                       {"arithmetic", std::string(kOrders[int(normalization.order)])}});
  }
  stage().maps.emplace_back(std::move(normalization));
  dtype_ = Dtype::float32, white_ = 0;
}

void Plan::append(Operation operation, Size size) {
  check_pixel_count(size);
  check_sides("growing", size);
  end_stage();
  if (operations_.size() > 1 && stage().does_nothing()) operations_.pop_back();
  operations_.push_back(std::move(operation));
  operations_.emplace_back(Stage(size_ = size, dtype_ == Dtype::uint8));
}

Operation* Plan::last_appended() {
  return operations_.size() > 1 && stage().does_nothing() ? &operations_[operations_.size() - 2] : nullptr;
}

void Plan::round_to_bytes(const char* function) {
  if (dtype_ == Dtype::uint8) return;
  if (white_ != 255) throw Mistake(message(function, " works on 8-bit images, got ", name_of(dtype_), " values"));
  finish(Dtype::uint8);
  operations_.emplace_back(Stage(size_, true));
}

void Plan::check_fill(const PerChannel& colour) const { check_colour({colour, dtype_, 0}, channels_); }

void Plan::finish(std::optional<Dtype> dtype) {
  if (calls && dtype && dtype != dtype_) note("astype", {{"dtype", std::string(name_of(*dtype))}});
  if (dtype == Dtype::uint8 && dtype_ != Dtype::uint8) {
    if (white_ != 255) throw Mistake(message("dtype uint8 cannot hold these ", name_of(dtype_), " values; choose a float dtype"));
    if (stage().is_padded()) next_stage();
    stage().maps.emplace_back(range_of(Dtype::uint8));
  }
  end_stage();
  stage().dtype = dtype_ = dtype.value_or(dtype_);
  narrow_warps();
}

std::vector<ValueMap> Plan::stop_at_bytes() {
  Stage& last = stage();
  if (!last.gives_bytes || (last.is_padded() && last.fill->dtype != Dtype::uint8)) return {};
  last.dtype = dtype_ = Dtype::uint8;
  return std::exchange(last.maps, {});
}

void Plan::shrink_on_load(Turn turn) {
  Stage& first = std::get<Stage>(operations_.front());
  if (!first_resize_ || !first.filters()) return;
  resample::Axis &y = first.y.resize, &x = first.x.resize;
  const double spare = std::min(double(y.length) / double(y.resized), double(x.length) / double(x.resized)) / kLeftToFilter;
  reduce_ = spare >= 8 ? 8 : spare >= 4 ? 4 : spare >= 2 ? 2 : 1;
  if (reduce_ == 1) return;
  reduce_axis(first.y, reduce_, source_size_.height, turn.reverse_rows);
  reduce_axis(first.x, reduce_, source_size_.width, turn.reverse_columns);
  first_resize_->source = {y.length, x.length};
  first.method = choose_method(*first_resize_);
  if (first_resize_->rule.interpolation == Interpolation::area || first.method.arithmetic == Arithmetic::block_mean)
    for (resample::Axis* axis : {&y, &x}) axis->origin = 0, axis->extent = double(axis->length);  // these count whole pixels
}

// As a pad where the window reaches outside the image, then a crop where it leaves some out.
void Plan::note_frame(const Window& window, const PerChannel& fill, PadMode mode) {
  const auto outside = [](int64_t pixels) { return std::max<int64_t>(pixels, 0); };
  const int64_t left = outside(-window.left), right = outside(window.left + window.width - size_.width);
  const int64_t top = outside(-window.top), bottom = outside(window.top + window.height - size_.height);
  if (left || top || right || bottom) {
    Arguments arguments = {{"left", left}, {"top", top}, {"right", right}, {"bottom", bottom}};
    if (mode == PadMode::constant) arguments.emplace_back("fill", fill);
    else arguments.emplace_back("mode", std::string(kPadModeNames[int(mode)]));
    note("pad", std::move(arguments));
  }
  const int64_t x = window.left + left, y = window.top + top;
  if (Size{top + size_.height + bottom, left + size_.width + right} != Size{window.height, window.width})
    note("crop", {{"box", Integers{x, y, x + window.width, y + window.height}}});
}

void Plan::end_stage() {
  check_pixel_count(size_);
  if (stage().fill && stage().is_padded()) check_colour(*stage().fill, channels_);
  stage().dtype = dtype_ == Dtype::uint8 ? Dtype::uint8 : Dtype::float32;
}

void Plan::next_stage() {
  end_stage();
  operations_.emplace_back(Stage(size_, dtype_ == Dtype::uint8));
}

void Plan::check_pixel_count(Size size) const {
  if (size.height <= max_pixels_ / size.width) return;
  std::string limit = std::to_string(max_pixels_);
  for (size_t end = limit.size(); end > 3; end -= 3) limit.insert(end - 3, ",");
  throw PastLimit(message(size.height, "x", size.width, " pixels is past the limit of ", limit, " (max_pixels)"));
}

}  // namespace pixfeed::plan
