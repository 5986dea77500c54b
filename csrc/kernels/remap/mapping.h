// Which point of the source each output pixel shows. As in OpenCV, pixel centres are at whole numbers here.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "base/image/view.h"
#include "kernels/remap/kernels.h"

namespace pixfeed::remap {

// A 3x3 matrix, row after row.
using Terms = std::array<double, 9>;

// One coordinate of every output pixel. Each row of it is a weighted sum of consecutive `rows`, so that a smooth or
// separable map needs few of them.
struct Field {
  std::vector<float> rows;     // each as long as the output is wide
  std::vector<int32_t> first;  // for each output row, the first of the rows that it sums
  std::vector<float> weights;  // equally many for each output row
  bool displaces;              // the sum is added to the pixel's own coordinate
};

struct Mapping {
  Kind kind;
  // A matrix from output to source. For a lens: the centre in the output (x, y) and in the source (x, y), the unit
  // of the radius r along x and y, and k1 and k2 of the magnification 1 + k1 r^2 + k2 r^4.
  Terms terms;
  std::shared_ptr<const std::array<Field, 2>> fields;  // x, then y

  bool is_matrix() const { return kind == Kind::affine || kind == Kind::perspective; }
};

struct Point {
  double x, y;
};

// The output pixels that show part of a window: their bounds, which are empty if there are none, and the column of
// the first in the top row.
struct Cover {
  Window bounds;
  int64_t first_column;
};

Terms product(const Terms& left, const Terms& right);
// With OpenCV's arithmetic. A singular matrix gives zeros.
Terms inverse(const Terms& matrix);
Point mapped(const Terms& matrix, Point point);
// The perspective matrix that takes the image's corners to these, clockwise from the top left.
Terms onto(Size image, const std::array<Point, 4>& corners);

Locator locator_of(const Mapping& mapping, Arithmetic arithmetic, bool nearest);

// In these, `size` is the output's.
Point source_of(const Mapping& mapping, Size size, Point point);
std::vector<Point> outputs_of(const Mapping& mapping, Size size, const std::vector<Point>& points);
std::vector<Cover> covers_of(const Mapping& mapping, Size size, const std::vector<Window>& windows);
// The same warp for a source and an output that are both `scale` times as large.
Mapping enlarged(const Mapping& mapping, Size size, int64_t scale);

}  // namespace pixfeed::remap
