// A sample's boxes, for the steps that draw from them or drop some. The target itself is moved in Python, which
// follows the same rules, and learns what was dropped from the plan's Dropped moves.
#pragma once

#include <vector>

#include "plan/moves.h"

namespace pixfeed::plan {

struct Box {
  double x1, y1, x2, y2;

  double width() const { return x2 - x1; }
  double height() const { return y2 - y1; }
  double area() const { return width() * height(); }
  Box clipped(Size size) const;
};

Box as_box(const Window& window);

// Through a matrix, the box round the four corners, which is not clipped. Otherwise, that of the pixels that show the box.
std::vector<Box> remapped_boxes(const std::vector<Box>& boxes, const Remapped& move);

struct Object {
  int64_t number;  // its row in the target
  Box box;
};

using Objects = std::vector<Object>;

// These two leave out the objects that have no area on the picture.
Objects objects_in(Size image, const std::vector<Box>& boxes);
Objects after_moves(Objects objects, const std::vector<Move>& moves);

}  // namespace pixfeed::plan
