#include "kernels/warp/matrix.h"

#include <algorithm>
#include <cmath>

namespace pixfeed::warp {
namespace {

double radians(double degrees) { return degrees * (kPi / 180); }

// Python's round(value, 15) for a sine or cosine. The product's own rounding error settles what looks like a tie.
double round_to_15_places(double value) {
  const double scaled = value * 1e15, error = std::fma(value, 1e15, -scaled);
  const bool false_tie = scaled - std::floor(scaled) == 0.5 && error != 0;
  return (false_tie ? std::floor(scaled) + (error > 0) : std::nearbyint(scaled)) / 1e15;
}

Point mapped(const Matrix& m, double x, double y) { return {m[0] * x + m[1] * y + m[2], m[3] * x + m[4] * y + m[5]}; }

}  // namespace

Rotation rotation(int64_t height, int64_t width, double degrees, std::optional<Point> given_centre, bool expand) {
  const double w = static_cast<double>(width), h = static_cast<double>(height);
  const Point centre = given_centre.value_or(Point{w / 2, h / 2});
  degrees = std::fmod(degrees, 360.0);
  if (degrees < 0) degrees += 360.0;
  const double cosine = round_to_15_places(std::cos(-radians(degrees))), sine = round_to_15_places(std::sin(-radians(degrees)));
  Matrix m = {cosine, sine, 0, -sine, cosine, 0};
  const Point origin = mapped(m, -centre.x, -centre.y);
  m[2] = origin.x + centre.x;
  m[5] = origin.y + centre.y;
  if (!expand) return {m, height, width};

  const Point a = mapped(m, 0, 0), b = mapped(m, w, 0), c = mapped(m, w, h), d = mapped(m, 0, h);
  double new_width = std::ceil(std::max({a.x, b.x, c.x, d.x})) - std::floor(std::min({a.x, b.x, c.x, d.x}));
  double new_height = std::ceil(std::max({a.y, b.y, c.y, d.y})) - std::floor(std::min({a.y, b.y, c.y, d.y}));
  // Pillow transposes for a quarter turn about the middle, where the corners' extent could be a pixel more.
  if ((degrees == 90 || degrees == 270) && !given_centre) new_width = h, new_height = w;
  const Point corner = mapped(m, -(new_width - w) / 2, -(new_height - h) / 2);
  m[2] = corner.x;
  m[5] = corner.y;
  return {m, static_cast<int64_t>(new_height), static_cast<int64_t>(new_width)};
}

Matrix affine(Point centre, double degrees, Point translation, double scale, Point shear) {
  const double turn = radians(degrees), slant = std::tan(radians(shear.x)), tilt = radians(shear.y);
  // The map from source to output without its scale. Its determinant is 1, so its inverse is a rearrangement.
  const double a = std::cos(turn - tilt) / std::cos(tilt), c = std::sin(turn - tilt) / std::cos(tilt);
  const double b = -(a * slant + std::sin(turn)), d = std::cos(turn) - c * slant;
  Matrix m = {d / scale, -b / scale, 0, -c / scale, a / scale, 0};
  const Point moved = {centre.x + translation.x, centre.y + translation.y};
  m[2] = centre.x - m[0] * moved.x - m[1] * moved.y;
  m[5] = centre.y - m[3] * moved.x - m[4] * moved.y;
  return m;
}

}  // namespace pixfeed::warp
