// Pillow has three ways of stepping through the source for the nearest pixel, and they round differently.
#include <cmath>
#include <cstring>
#include <vector>

#include "kernels/warp/kernels.h"
#include "kernels/warp/span.h"
#include "kernels/warp/warp.h"

namespace pixfeed::warp {
namespace {

bool is_within(double position, int64_t size) { return position >= 0 && position < static_cast<double>(size); }

// Without rotation or shear: positions are summed in float64, once for the columns and once for the rows.
void pick_scaled(const Planes& source, const Matrix& m, const Planes& out) {
  std::vector<int32_t> columns;
  int64_t begin = 0;
  bool consecutive = true;
  double at = m[2] + m[0] * 0.5;
  for (int64_t x = 0; x < out.width; ++x, at += m[0]) {
    if (!is_within(at, source.width)) continue;
    if (columns.empty()) begin = x;
    consecutive &= columns.empty() || static_cast<int32_t>(at) == columns.back() + 1;
    columns.push_back(static_cast<int32_t>(at));
  }
  at = m[5] + m[4] * 0.5;
  for (int64_t y = 0; y < out.height && !columns.empty(); ++y, at += m[4])
    for (int c = 0; c < out.channels && is_within(at, source.height); ++c) {
      const uint8_t* in = row_of(source, c, static_cast<int64_t>(at));
      uint8_t* result = row_of(out, c, y) + begin;
      if (consecutive) std::memcpy(result, in + columns[0], columns.size());
      else
        for (int32_t column : columns) *result++ = in[column];
    }
}

bool fits_fixed_point(const Matrix& m, const Planes& out) {
  for (double x : {0.0, static_cast<double>(out.width)})
    for (double y : {0.0, static_cast<double>(out.height)})
      if (!(std::abs(x * m[0] + y * m[1] + m[2]) < 32768 && std::abs(x * m[3] + y * m[4] + m[5]) < 32768)) return false;
  return true;
}

void pick_fixed_point(const Planes& source, const Matrix& m, const Planes& out) {
  const auto fixed = [](double value) { return static_cast<int64_t>(std::floor(value * 65536 + 0.5)); };
  Walk walk = {fixed(m[2] + m[0] * 0.5 + m[1] * 0.5), fixed(m[5] + m[3] * 0.5 + m[4] * 0.5), fixed(m[0]), fixed(m[3])};
  for (int64_t y = 0; y < out.height; ++y, walk.x += fixed(m[1]), walk.y += fixed(m[4])) {
    Span span = inside({0, out.width}, [&](int64_t x) { return walk.x + x * walk.x_step; }, source.width << 16);
    span = inside(span, [&](int64_t x) { return walk.y + x * walk.y_step; }, source.height << 16);
    active_kernels().pick(source, walk, span.begin, span.end, out, y);
  }
}

// Past the range of 16.16 fixed point: positions are summed in float64 from pixel to pixel.
void pick_far(const Planes& source, const Matrix& m, const Planes& out) {
  Point start = {m[2] + m[1] * 0.5 + m[0] * 0.5, m[5] + m[4] * 0.5 + m[3] * 0.5};
  for (int64_t y = 0; y < out.height; ++y, start.x += m[1], start.y += m[4]) {
    Point at = start;
    for (int64_t x = 0; x < out.width; ++x, at.x += m[0], at.y += m[3])
      for (int c = 0; c < out.channels && is_within(at.x, source.width) && is_within(at.y, source.height); ++c)
        row_of(out, c, y)[x] = row_of(source, c, static_cast<int64_t>(at.y))[static_cast<int64_t>(at.x)];
  }
}

}  // namespace

void pick_nearest(const Planes& source, const Matrix& matrix, const Planes& out) {
  if (matrix[1] == 0 && matrix[3] == 0) return pick_scaled(source, matrix, out);
  (fits_fixed_point(matrix, out) ? pick_fixed_point : pick_far)(source, matrix, out);
}

}  // namespace pixfeed::warp
