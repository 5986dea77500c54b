#include "kernels/remap/mapping.h"

#include <algorithm>
#include <cmath>

#include "kernels/remap/remap.h"

namespace pixfeed::remap {
namespace {

constexpr int kNewtonSteps = 12;

// The two pixels of an axis between which a position lies, and its way from the first to the second.
struct Between {
  int64_t low, high;
  double fraction;

  Between(double position, int64_t length) {
    const double inside = position > 0 ? std::min(position, double(length - 1)) : 0;
    low = int64_t(inside), high = std::min(low + 1, length - 1), fraction = inside - double(low);
  }
  template <class Value> double mix(Value value) const { return value(low) + fraction * (value(high) - value(low)); }
};

// Newton's method, which stops where the mapping folds over and no step comes nearer.
Point refined(const Mapping& mapping, Size size, Point wanted, Point at) {
  constexpr double kNudge = 0.25;
  Point best = at;
  double least = HUGE_VAL;
  for (int step = 0; step < kNewtonSteps; ++step) {
    const Point here = source_of(mapping, size, at), miss{wanted.x - here.x, wanted.y - here.y};
    const double distance = std::hypot(miss.x, miss.y);
    if (!(distance < least)) break;
    best = at, least = distance;
    const Point right = source_of(mapping, size, {at.x + kNudge, at.y}), below = source_of(mapping, size, {at.x, at.y + kNudge});
    const Point change = mapped(inverse({right.x - here.x, below.x - here.x, 0, right.y - here.y, below.y - here.y, 0, 0, 0, 1}), miss);
    at = {at.x + kNudge * change.x, at.y + kNudge * change.y};
  }
  return best;
}

}  // namespace

Terms product(const Terms& left, const Terms& right) {
  Terms result{};
  for (size_t i = 0; i < 9; ++i)
    for (size_t k = 0; k < 3; ++k) result[i] += left[i / 3 * 3 + k] * right[3 * k + i % 3];
  return result;
}

Terms inverse(const Terms& m) {
  const auto cofactor = [&](size_t row, size_t column) {
    const auto at = [&](size_t down, size_t across) { return m[(row + down) % 3 * 3 + (column + across) % 3]; };
    return at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1);
  };
  const double determinant = m[0] * cofactor(0, 0) + m[1] * cofactor(0, 1) + m[2] * cofactor(0, 2);
  Terms result;
  for (size_t i = 0; i < 9; ++i) result[i] = cofactor(i % 3, i / 3) * (determinant != 0 ? 1 / determinant : 0);
  if (m[6] == 0 && m[7] == 0 && m[8] == 1) {
    for (const size_t row : {0u, 3u}) result[row + 2] = -result[row] * m[2] - result[row + 1] * m[5];
    result[8] = 1;
  }
  return result;
}

Point mapped(const Terms& m, Point p) {
  const double divisor = m[6] * p.x + m[7] * p.y + m[8];
  return {(m[0] * p.x + m[1] * p.y + m[2]) / divisor, (m[3] * p.x + m[4] * p.y + m[5]) / divisor};
}

Terms onto(Size image, const std::array<Point, 4>& q) {
  const Point bulge{q[0].x - q[1].x + q[2].x - q[3].x, q[0].y - q[1].y + q[2].y - q[3].y};
  const auto [g, h] = mapped(inverse({q[1].x - q[2].x, q[3].x - q[2].x, 0, q[1].y - q[2].y, q[3].y - q[2].y, 0, 0, 0, 1}), bulge);
  const Terms from_square = {
      q[1].x * (1 + g) - q[0].x, q[3].x * (1 + h) - q[0].x, q[0].x, q[1].y * (1 + g) - q[0].y, q[3].y * (1 + h) - q[0].y, q[0].y, g, h, 1};
  Terms matrix = from_square;
  for (size_t row = 0; row < 9; row += 3) matrix[row] /= double(image.width), matrix[row + 1] /= double(image.height);
  return matrix;
}

Locator locator_of(const Mapping& mapping, Arithmetic arithmetic, bool nearest) {
  Locator locator{mapping.kind, arithmetic, nearest, mapping.terms.data(), {}};
  for (size_t axis = 0; axis < 2 && mapping.fields; ++axis) {
    const Field& field = (*mapping.fields)[axis];
    const int taps = int(field.weights.size() / field.first.size());
    locator.fields[axis] = {field.rows.data(), field.first.data(), field.weights.data(), taps, field.displaces};
  }
  return locator;
}

// Between pixels the displacement is interpolated, and past the edges it stays as it is there.
Point source_of(const Mapping& mapping, Size size, Point point) {
  if (mapping.is_matrix()) return mapped(mapping.terms, point);
  const Locator locator = locator_of(mapping, Arithmetic::singles, false);
  const Between across(point.x, size.width), down(point.y, size.height);
  const auto displacement = [&](int axis) {
    return down.mix([&](int64_t y) {
      return across.mix([&](int64_t x) {
        int32_t whole;
        float fraction;
        scalar::kKernels.locate(locator, axis, {int32_t(y), int32_t(x), 1, 1, size.width}, {&whole, &fraction});
        return double(whole - (axis ? y : x)) + fraction;
      });
    });
  };
  return {point.x + displacement(0), point.y + displacement(1)};
}

std::vector<Point> outputs_of(const Mapping& mapping, Size size, const std::vector<Point>& points) {
  std::vector<Point> result;
  if (mapping.is_matrix()) {
    const Terms forward = inverse(mapping.terms);
    for (const Point& point : points) result.push_back(mapped(forward, point));
    return result;
  }
  std::vector<Window> around;
  const auto before = [](double position) { return std::abs(position) < kMostSide ? std::llrint(position) - 1 : -kMostSide; };
  for (const Point& point : points) around.push_back({before(point.y), before(point.x), 3, 3});
  for (const Cover& cover : covers_of(mapping, size, around)) {
    const Point wanted = points[result.size()], seen{double(cover.first_column), double(cover.bounds.top)};
    result.push_back(refined(mapping, size, wanted, cover.bounds.height ? seen : wanted));
  }
  return result;
}

std::vector<Cover> covers_of(const Mapping& mapping, Size size, const std::vector<Window>& windows) {
  std::vector<Cover> covers(windows.size());
  const Locator locator = locator_of(mapping, Arithmetic::singles, true);
  RowPlaces row(size.width);
  const int32_t *const xs = row.places[0].whole, *const ys = row.places[1].whole;
  for (int64_t y = 0; y < size.height && !windows.empty(); ++y) {
    row.locate(locator, {int32_t(y), 0, 1, int(size.width), size.width});
    int32_t least = INT32_MAX, most = INT32_MIN;
    for (int64_t x = 0; x < size.width; ++x) least = std::min(least, ys[x]), most = std::max(most, ys[x]);
    for (size_t i = 0; i < windows.size(); ++i) {
      const Window& window = windows[i];
      if (most < window.top || least >= window.top + window.height) continue;
      const auto shows = [&](int64_t x) {
        return uint64_t(xs[x] - window.left) < uint64_t(window.width) && uint64_t(ys[x] - window.top) < uint64_t(window.height);
      };
      int64_t left = 0, right = size.width;
      while (left < right && !shows(left)) ++left;
      while (left < right && !shows(right - 1)) --right;
      if (left == right) continue;
      Window& bounds = covers[i].bounds;
      if (!bounds.height) covers[i] = {{y, left, 1, 1}, left};
      right = std::max(right, bounds.left + bounds.width), left = std::min(left, bounds.left);
      bounds = {bounds.top, left, y + 1 - bounds.top, right - left};
    }
  }
  return covers;
}

Mapping enlarged(const Mapping& mapping, Size size, int64_t scale) {
  const double times = double(scale), shift = (times - 1) / 2;
  if (scale == 1) return mapping;
  if (mapping.is_matrix()) {
    const Terms up{times, 0, shift, 0, times, shift, 0, 0, 1};
    return {mapping.kind, product(product(up, mapping.terms), inverse(up)), {}};
  }
  auto fields = std::make_shared<std::array<Field, 2>>();
  const Locator locator = locator_of(mapping, Arithmetic::singles, false);
  RowPlaces row(size.width);
  // The last row is there twice, so that every output row sums two.
  for (int64_t line = 0; line <= size.height; ++line) {
    const int64_t y = std::min(line, size.height - 1);
    row.locate(locator, {int32_t(y), 0, 1, int(size.width), size.width});
    for (size_t axis = 0; axis < 2; ++axis) {
      const auto displacement = [&](int64_t x) {
        return double(row.places[axis].whole[x] - (axis ? y : x)) + row.places[axis].fraction[x];
      };
      for (int64_t x = 0; x < size.width * scale; ++x)
        (*fields)[axis].rows.push_back(float(times * Between((double(x) - shift) / times, size.width).mix(displacement)));
    }
  }
  for (Field& field : *fields) {
    field.displaces = true;
    for (int64_t y = 0; y < size.height * scale; ++y) {
      const Between down((double(y) - shift) / times, size.height);
      field.first.push_back(int32_t(down.low));
      field.weights.insert(field.weights.end(), {float(1 - down.fraction), float(down.fraction)});
    }
  }
  return {Kind::fields, {}, std::move(fields)};
}

}  // namespace pixfeed::remap
