// How the picture moves, for mapping boxes, points and masks. ops/moves.py has the same tuples.
#pragma once

#include <variant>

#include "plan/conventions.h"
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

// Rows become columns.
struct Transposed {
  Size before;
};

// One of Pillow's warps.
struct Warped {
  Size before, after;
  warp::Matrix matrix;
};

// One of OpenCV's.
struct Remapped {
  Size before, after;
  remap::Mapping mapping;
  PadMode border;
};

// Moves nothing. One of Albumentations' transforms makes the next `count` moves, and has its own rules for annotations.
struct Grouped {
  Size size;
  int64_t count = 0;
  Interpolation mask_interpolation = Interpolation::nearest;
  PerChannel mask_fill = {};               // empty if the transform fills nothing
  double point_scale = 0, point_turn = 0;  // of a keypoint's size and angle; a scale of 0 is left to the moves
  std::vector<double> box_matrix = {};     // from source to output, where boxes have a matrix of their own
  std::string method = {};                 // its rotate_method or keypoint_remapping_method
};

// Moves nothing. From here on, boxes that fail these rules of Albumentations' BboxParams are dropped.
struct BoxRules {
  Size size;
  std::vector<double> limits;  // as ops/moves.py names them
};

// Moves nothing, but takes objects out of the target.
struct Dropped {
  Size size;
  std::vector<int64_t> objects;  // their rows, ascending
};

// Moves nothing, but covers parts of the picture. Masks take the group's fill there, if it has one.
struct Holes {
  Size size;
  std::vector<Window> windows;
  bool fills_masks;
};

using Move = std::variant<Scaled, Framed, Mirrored, Transposed, Warped, Remapped, Grouped, BoxRules, Dropped, Holes>;

}  // namespace pixfeed::plan
