// The part of Plan that makes OpenCV's warps, and spares them the pixels that nothing reads.
#include <algorithm>
#include <cmath>
#include <utility>

#include "plan/errors.h"
#include "plan/plan.h"

namespace pixfeed::plan {
namespace {

using remap::Arithmetic;
using remap::Filter;
using remap::Kind;
using remap::Mapping;
using remap::Remap;

Arithmetic arithmetic_of(Kind kind, const RemapStyle& style) {
  if (style.filter == Filter::bicubic) return Arithmetic::singles;
  if (style.filter == Filter::lanczos || style.fixed_point) return Arithmetic::fixed_point;
  const bool intel_has_it = kind == Kind::affine || (kind == Kind::perspective && style.filter == Filter::bilinear);
  return intel_has_it && style.border <= PadMode::edge ? Arithmetic::doubles : Arithmetic::singles;
}

// As the public function that gives the same pixels.
void note_remap(Plan& plan, const Mapping& mapping, Size size, const RemapStyle& style) {
  constexpr const char* kFilters[] = {"nearest", "bilinear", "bicubic", "lanczos"};
  Arguments arguments;
  if (mapping.is_matrix()) {
    arguments = {{"matrix", std::vector<double>(mapping.terms.begin(), mapping.terms.end() - (mapping.kind == Kind::affine ? 3 : 0))},
                 {"size", Integers{size.height, size.width}},
                 {"inverse", true}};
  }
  for (int axis = 0; axis < 2 && !mapping.is_matrix(); ++axis) {
    Grid map{size.width, {}};
    remap::RowPlaces row(size.width);
    for (int32_t y = 0; y < size.height; ++y) {
      row.locate(remap::locator_of(mapping, Arithmetic::singles, false), {y, 0, 1, int(size.width), size.width});
      for (int64_t x = 0; x < size.width; ++x) map.values.push_back(float(row.places[axis].whole[x]) + row.places[axis].fraction[x]);
    }
    arguments.emplace_back(axis ? "map_y" : "map_x", std::move(map));
  }
  arguments.insert(arguments.end(), {{"interpolation", std::string(kFilters[int(style.filter)])},
                                     {"fill", style.fill},
                                     {"like", std::string("opencv")},
                                     {"border", std::string(kPadModeNames[int(style.border)])}});
  plan.note(mapping.kind == Kind::affine ? "affine" : mapping.is_matrix() ? "perspective" : "remap", std::move(arguments));
}

// Whether each output falls on a pixel's centre, which leaves a filter nothing to mix.
bool is_aligned(const Mapping& mapping) {
  return mapping.kind == Kind::affine &&
         std::all_of(mapping.terms.begin(), mapping.terms.end(), [](double t) { return t == std::floor(t); });
}

}  // namespace

remap::Filter remap_filter(Interpolation interpolation) {
  if (interpolation == Interpolation::nearest || interpolation == Interpolation::nearest_exact) return Filter::nearest;
  return interpolation == Interpolation::bicubic   ? Filter::bicubic
         : interpolation == Interpolation::lanczos ? Filter::lanczos
                                                   : Filter::bilinear;
}

void Plan::remap(Mapping mapping, Size size, const RemapStyle& style) {
  const Size before = size_;
  append_remap(mapping, size, style);
  record(Remapped{before, size, std::move(mapping), style.border});
}

void Plan::transpose() {
  record(Transposed{size_});
  append_remap({Kind::affine, {0, 1, 0, 1, 0, 0, 0, 0, 1}, {}}, {size_.width, size_.height}, {Filter::nearest, PadMode::edge, {0}});
}

void Plan::check_warp(Size size) const {
  check_pixel_count(size);
  if (std::max({size.height, size.width, size_.height, size_.width}) >= remap::kMostSide)
    throw PastLimit(message("warping ", size_, " to ", size, " is past the limit of 2**22 pixels a side"));
}

// The stage before always stays: it cuts out what the warp reads, in the layout that the warp takes.
void Plan::append_remap(const Mapping& mapping, Size size, const RemapStyle& style) {
  check_warp(size);
  const bool is_filled = style.border == PadMode::constant;
  if (is_filled) check_fill(style.fill);
  if (calls) note_remap(*this, mapping, size, style);
  end_stage();
  operations_.emplace_back(Remap{mapping, is_aligned(mapping) ? Filter::nearest : style.filter, style.border,
                                 arithmetic_of(mapping.kind, style), is_filled ? style.fill : PerChannel{0}, dtype_, size_, size,
                                 Window{0, 0, size_.height, size_.width}, Window{0, 0, size.height, size.width}});
  operations_.emplace_back(Stage(size_ = size, dtype_ == Dtype::uint8));
}

// From the last warp to the first: it takes over the crop and flips of the stage after it, and crops the stage before it.
void Plan::narrow_warps() {
  for (size_t i = operations_.size() - 1; i > 0; --i) {
    Remap* const warp = std::get_if<Remap>(&operations_[i]);
    if (!warp) continue;
    Stage* const after = std::get_if<Stage>(&operations_[i + 1]);
    if (after) {
      const Window read = after->crop_source();
      Window& wanted = warp->wanted;
      wanted = {wanted.top + (warp->upside_down ? wanted.height - read.top - read.height : read.top),
                wanted.left + (warp->mirror ? wanted.width - read.left - read.width : read.left), read.height, read.width};
      if (after->method.sampling == resample::Sampling::identity) {
        warp->mirror ^= std::exchange(after->mirror, false);
        warp->upside_down ^= std::exchange(after->upside_down, false);
      }
    }
    const Window needed = remap::needed_window(*warp);
    std::get<Stage>(operations_[i - 1]).reframe({needed.top - warp->held.top, needed.left - warp->held.left, needed.height, needed.width});
    warp->held = needed;
    if (after && after->does_nothing() && i + 2 < operations_.size() && !std::holds_alternative<Remap>(operations_[i + 2]))
      operations_.erase(operations_.begin() + ptrdiff_t(i + 1));
  }
}

}  // namespace pixfeed::plan
