// Where moves take points and boxes. Coordinates are continuous: pixel (0, 0) covers 0..1 on both axes.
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

// From the move's source to its output, or back.
void move_points(std::vector<remap::Point>& points, const Move& move, bool forward);
// A warp gives the box round all four corners. `clip`, which is for going forward, cuts them wherever the picture is cut.
void move_boxes(std::vector<Box>& boxes, const Move& move, bool forward, bool clip);

struct Object {
  int64_t number;  // its row in the target
  Box box;
};

using Objects = std::vector<Object>;

// These two leave out the objects that have no area on the picture.
Objects objects_in(Size image, const std::vector<Box>& boxes);
Objects after_moves(Objects objects, const std::vector<Move>& moves);

}  // namespace pixfeed::plan
