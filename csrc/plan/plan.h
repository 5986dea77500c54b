// Folds what the steps ask for into as few operations as give the same values as doing them one by one.
// No pixel is touched.
#pragma once

#include <optional>
#include <vector>

#include "plan/conventions.h"
#include "plan/follow.h"
#include "plan/moves.h"
#include "plan/objects.h"
#include "plan/operations.h"

namespace pixfeed::plan {

struct RemapStyle {
  remap::Filter filter;
  PadMode border;
  PerChannel fill;
  bool fixed_point = false;  // as OpenCV warps two channels or int16, for which it has no newer code
};

remap::Filter remap_filter(Interpolation interpolation);

// It starts as an image's size and dtype. Call the methods in the steps' order, then `finish`.
// They throw the errors of plan/errors.h.
class Plan {
 public:
  Plan(Size size, int channels, Dtype dtype, int64_t max_pixels);

  // For steps that draw from the sample's boxes: these at the start, and `objects` after the moves so far.
  void set_objects(Objects objects) { first_objects_ = std::move(objects); }
  Objects objects() const { return after_moves(first_objects_, moves_); }
  // The channels are measurements: none is alpha, and statistics must be given for exactly that many.
  void treat_as_bands() { has_bands_ = true; }

  // `ratio` scales both axes, in place of their own sizes.
  void resize(Size size, const ResizeRule& rule, std::optional<Ratio> ratio = {});
  // A resize that takes the pixels that this move's `nearest` takes.
  void pick(const Scaled& move);
  // Keeps this window. Where it reaches outside the image, it is filled.
  void reframe(const Window& window, const PerChannel& fill = {0});
  // The window holds the whole image.
  void pad(const Window& window, const PerChannel& fill, PadMode mode);
  void flip(int axis = 1);
  void transpose();
  // Warps to `size`, as OpenCV does.
  void remap(remap::Mapping mapping, Size size, const RemapStyle& style);
  // Throws if such a warp is past a limit. For a step to call before it makes a large mapping.
  void check_warp(Size size) const;
  void normalize(Normalization normalization);

  // Ends the stage under way, and adds an operation whose result has `size` and the image's dtype.
  void append(Operation operation, Size size);
  void append(Operation operation) { append(std::move(operation), size_); }
  // The operation appended last, if nothing has been asked for since; otherwise null.
  Operation* last_appended();
  // What the operation appended last has made of the image, where the plan cannot tell.
  void set_channels(int channels) { channels_ = channels; }
  void set_white(double white) { white_ = white; }
  void drop_moves_from(size_t first) { moves_.resize(first); }
  // For what works on uint8. Rounds floats that are on 0..255, and throws for any others.
  void round_to_bytes(const char* function);
  // Throws unless the image's channels and dtype can hold this colour.
  void check_fill(const PerChannel& colour) const;
  template <class Kind> void record(Kind move) { moves_.emplace_back(std::move(move)); }
  // Records the group, and counts in it the moves that `make` adds.
  template <class Make> void record(Grouped group, Make make) {
    group_place_ = moves_.size();
    group.size = size_;
    record(std::move(group));
    make();
    last_group().count = int64_t(moves_.size() - group_place_ - 1);
  }
  Grouped& last_group() { return std::get<Grouped>(moves_[group_place_]); }

  // Fixes the output's dtype; without one it is what the operations left.
  void finish(std::optional<Dtype> dtype);
  // After `finish`: where the last stage looks bytes up in a table, makes it give the bytes, and returns the maps.
  std::vector<ValueMap> stop_at_bytes();
  // After `finish`: has the source decoded at a fraction of its size, where a large reduction follows.
  void shrink_on_load(Turn turn);
  // After `finish`: returns the part of the source that the plan reads, and makes it expect only that part.
  Window crop_source() { return std::get<Stage>(operations_.front()).crop_source(); }

  Size source_size() const { return source_size_; }
  Size size() const { return size_; }
  int first_channels() const { return first_channels_; }
  int channels() const { return channels_; }
  Dtype dtype() const { return dtype_; }
  double white() const { return white_; }  // the brightest value, or 0 for floats of unknown range
  int reduce() const { return reduce_; }
  int64_t max_pixels() const { return max_pixels_; }
  const std::vector<Operation>& operations() const { return operations_; }
  const std::vector<Move>& moves() const { return moves_; }

  std::optional<Mask> mask;  // for steps that draw from it; see mask_window

  // Where set, whatever is added to the plan is listed there too.
  Calls* calls = nullptr;
  void note(const char* function, Arguments arguments) {
    if (calls) calls->emplace_back(function, std::move(arguments));
  }
  // For a step that lists itself as one call.
  template <class Add> void unlisted(Add add) {
    Calls* const list = std::exchange(calls, nullptr);
    add();
    calls = list;
  }

 private:
  Stage& stage() { return std::get<Stage>(operations_.back()); }
  void note_frame(const Window& window, const PerChannel& fill, PadMode mode);
  void append_remap(const remap::Mapping& mapping, Size size, const RemapStyle& style);
  void narrow_warps();
  void end_stage();
  void next_stage();
  void check_pixel_count(Size size) const;

  Size source_size_, size_;
  int first_channels_, channels_;
  Dtype dtype_;
  double white_;
  int64_t max_pixels_;
  int reduce_ = 1;
  std::optional<ResizeRequest> first_resize_;  // if the first stage makes it
  std::vector<Operation> operations_;
  std::vector<Move> moves_;
  size_t group_place_ = 0;  // of the last Grouped among the moves
  Objects first_objects_;
  bool has_bands_ = false;
};

}  // namespace pixfeed::plan
