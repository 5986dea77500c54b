// How the picture moves, for mapping boxes, points and masks. ops/moves.py has the same tuples.
#pragma once

#include <variant>

#include "plan/operations.h"

namespace pixfeed::plan {

struct Ratio {
  int64_t source, output;
};

struct Scaled {
  Size before, after;
  Ratio y, x;
  resample::Sampling nearest;     // for Geometry's masks: the resize's own rule, or Pillow's where it blends
  resample::Sampling for_target;  // for a target's masks: always the convention's
};

struct Framed {
  Size before, after;
  int64_t top, left;
  PadMode mode;
};

struct Mirrored {
  Size size;
  int axis;  // 0 exchanges top and bottom, 1 left and right
};

struct Warped {
  Size before, after;
  warp::Matrix matrix;
};

// Moves nothing, but takes objects out of the target.
struct Dropped {
  Size size;
  std::vector<int64_t> objects;  // their rows, ascending
};

using Move = std::variant<Scaled, Framed, Mirrored, Warped, Dropped>;

}  // namespace pixfeed::plan
