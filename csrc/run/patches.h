// Writes a plan's result as patches or tiles, in whatever order a model takes them.
#pragma once

#include "plan/plan.h"

namespace pixfeed::run {

// Where the patches of a picture go. They may be grouped into squares. Steps are in bytes.
struct PatchLayout {
  struct Axis {
    int64_t count;
    ptrdiff_t step;
  };

  View first;                         // the top left patch
  Axis groups_down, groups_across;    // groups in the picture
  Axis patches_down, patches_across;  // patches in a group
  Axis repeats;                       // copies of each patch, which stand for the frames of a video

  // The picture's size and type, with the first patch's memory.
  View picture() const;
};

// The plan is run into `canvas()`, and `write` then moves that into the layout. Where the plan ends by looking bytes
// up in a table, that is put off until the move, so that no image of floats is ever made and the output is written
// once, from first to last.
class PatchWriter {
 public:
  PatchWriter(plan::Plan& plan, const PatchLayout& layout);
  ~PatchWriter();

  const View& canvas() const { return canvas_; }
  // Takes the source for the canvas, if running the plan would only copy it.
  bool borrow(const plan::Plan& plan, const View& source);
  void write() const;

 private:
  const PatchLayout& layout_;
  std::vector<plan::ValueMap> maps_;
  bool as_one_plane_;  // the channels are last and have one table, so they need not be told apart
  View canvas_;
};

}  // namespace pixfeed::run
