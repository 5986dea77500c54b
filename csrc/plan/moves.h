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
  resample::Sampling nearest;  // the rule for masks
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

using Move = std::variant<Scaled, Framed, Mirrored, Warped>;

}  // namespace pixfeed::plan
