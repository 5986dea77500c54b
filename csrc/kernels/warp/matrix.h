// Affine maps, built with the arithmetic of the libraries that they stand in for.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace pixfeed::warp {

// (a, b, c, d, e, f): output point (x, y) shows source point (a x + b y + c, d x + e y + f). Pixel centres are at halves.
using Matrix = std::array<double, 6>;

struct Point {
  double x, y;
};

struct Rotation {
  Matrix matrix;
  int64_t height, width;
};

// Image.rotate: anticlockwise, in degrees, about the middle by default. `expand` makes room for the whole picture.
Rotation rotation(int64_t height, int64_t width, double degrees, std::optional<Point> given_centre, bool expand);

// torchvision's affine: clockwise, and with the shears in degrees too.
Matrix affine(Point centre, double degrees, Point translation, double scale, Point shear);

constexpr double kPi = 3.14159265358979323846;

}  // namespace pixfeed::warp
