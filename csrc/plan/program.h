// A compiled pipeline. It never changes, so threads may share it.
#pragma once

#include "plan/parts.h"
#include "plan/steps/steps.h"

namespace pixfeed::plan {

// What a plan starts from.
struct Input {
  Size size;  // upright
  int channels;
  Dtype dtype;
  int shrinkable = 0;  // the EXIF orientation of a source that can be decoded at reduced scale, else 0
};

// One of the pictures that a mosaic or a blend is made of.
struct Picture {
  Input input;
  int layer;  // 0, or 1 for what is blended in
  Objects objects;
  std::vector<Move> path = {};  // from it to the source of the first plan, once that is made
};

// One sample's progress through a program. A Python step ends a plan, and the next starts from its result.
struct Cursor {
  explicit Cursor(Key key) : shared_draws("sample", std::move(key)) {}

  Draws shared_draws;
  size_t next_step = 0;
  std::optional<int> channels;  // after a Python step: the number that its result is given, or 0 for its own
  // Where to go as each option under way ends, last first.
  std::vector<size_t> pending;
  // The steps that have drawn, so that one that runs again draws other numbers.
  std::vector<size_t> visited;
  // If the last plan ends at a Python step: which one, in the order they are written, and the seed for its generator.
  std::optional<std::pair<int, uint64_t>> python_step;
  Calls* calls = nullptr;         // where set, the plans list what they do there
  Objects objects;                // as the next plan finds them
  std::optional<Mask> mask;       // the target's, for steps that draw from it
  std::vector<Picture> pictures;  // for a program that combines them; without any, copies of the input stand in
  std::vector<Part> parts;        // of the last plan's source, if that is not the input
};

class Program {
 public:
  // "steps", "max_pixels", and optionally "channels" (otherwise the input's), "dtype", "shrink_on_load" and "bands",
  // which treats the channels as Plan::treat_as_bands says, and lets Python steps have any dtype.
  explicit Program(const Settings& settings);

  // The steps up to the next Python step, or to the end.
  Plan plan(const Input& input, Cursor& cursor) const;

 private:
  // Which options a branch takes: `count` of them by their weights, in the order drawn unless they are `sorted`.
  struct Selection {
    std::vector<double> weights;
    int64_t count;
    bool replace, sorted;

    std::vector<size_t> draw(Draws& draws) const;
  };

  struct Entry {
    Step step;  // empty for a Python step or a jump
    // The crops, the horizontal flip and Apply take turns on one stream. Any other step has its own, named after
    // its place, so that adding it does not change what those draw.
    bool shares_draws;
    std::string stream;
    int python_number = 0;
    // Steps that hold steps are jumps, so that a plan can end at a Python step inside them. A branch jumps to the options
    // that it draws, in turn, and then to the last of `targets`.
    std::optional<Selection> selection = {};
    std::vector<size_t> targets = {};
    bool ends_option = false;
    bool takes_any_form = false;          // a Python step that is given any dtype, and may change the number of channels
    std::optional<Following> style = {};  // how a larger aligned picture repeats its moves
  };

  void add(const std::vector<Settings>& steps, const std::string& stream, bool nested, size_t first_place = 0);
  Plan begin(Size size, const Input& input, const Cursor& cursor) const;
  // Adds entries to the plan, up to `end` or a Python step. `larger` is an aligned picture's plan, which follows.
  void advance(Plan& plan, Cursor& cursor, size_t end, Plan* larger = nullptr) const;
  void align(Plan& plan, const Input& input, Cursor& cursor) const;

  // The first plan of a program that combines pictures, as far as the step that does so.
  Plan combine(const Input& input, Cursor& cursor) const;
  Part begin_layer(int layer, std::vector<Picture>& pictures, const Key& key) const;
  Part joined(std::vector<Part> parts, std::vector<Picture>& pictures) const;

  std::optional<Settings> mosaic_;
  size_t blend_place_ = 0;   // among the entries
  int64_t blend_alpha_ = 0;  // 0 without a blend
  std::vector<Entry> entries_;
  size_t shared_end_ = 0;  // where the entries that aligned pictures share end
  int64_t scale_ = 0;      // of an aligned picture, against the first
  int python_steps_ = 0;
  int channels_;
  std::optional<Dtype> dtype_;
  int64_t max_pixels_;
  bool shrink_on_load_, bands_;
};

}  // namespace pixfeed::plan
