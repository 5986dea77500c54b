#include "kernels/warp/warp.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <vector>

#include "kernels/warp/kernels.h"

namespace pixfeed::warp {
namespace {

// The outputs of a row that fall inside the source. Positions along a row never turn back, so those are one run.
struct Span {
  int64_t begin, end;
};

// The part of `span` where 0 <= position(x) < size.
template <class Position, class Size> Span inside(Span span, Position position, Size size) {
  if (span.begin >= span.end) return span;
  const auto first_where = [&](auto holds) {
    int64_t low = span.begin, high = span.end;
    if (holds(position(low))) return low;
    if (!holds(position(high - 1))) return high;
    while (low < high) {
      const int64_t middle = (low + high) / 2;
      const bool found = holds(position(middle));
      high = found ? middle : high;
      low = found ? low : middle + 1;
    }
    return low;
  };
  if (position(span.begin) <= position(span.end - 1))
    return {first_where([](auto at) { return at >= 0; }), first_where([=](auto at) { return at >= size; })};
  return {first_where([=](auto at) { return at < size; }), first_where([](auto at) { return at < 0; })};
}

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

// Pillow has three ways of stepping through the source for the nearest pixel, and they round differently.
void pick_nearest(const Planes& source, const Matrix& matrix, const Planes& out) {
  if (matrix[1] == 0 && matrix[3] == 0) return pick_scaled(source, matrix, out);
  (fits_fixed_point(matrix, out) ? pick_fixed_point : pick_far)(source, matrix, out);
}

// Whether every output's centre falls on a source pixel's centre along x (axis 0) or y (1), leaving nothing to mix.
bool is_aligned(const Matrix& matrix, int axis) {
  const auto is_whole = [](double value) { return value == std::floor(value) && std::abs(value) < 0x1p20; };
  const double* m = matrix.data() + 3 * axis;
  return is_whole(m[0]) && is_whole(m[1]) && is_whole(2 * m[2]) && is_whole((m[0] + m[1] - 1) / 2 + m[2]);
}

void interpolate(const Planes& source, const Matrix& m, Filter filter, const Planes& out) {
  std::vector<int64_t> begins(out.height), ends(out.height);
  for (int64_t y = 0; y < out.height; ++y) {
    Span span = inside({0, out.width}, [&](int64_t x) { return position(&m[0], y, x); }, static_cast<double>(source.width));
    span = inside(span, [&](int64_t x) { return position(&m[3], y, x); }, static_cast<double>(source.height));
    begins[y] = span.begin;
    ends[y] = span.end;
  }
  const int taps = filter == Filter::bicubic ? 4 : 2;
  const Interpolation job{source,        out,        {m[0], m[1], m[2], m[3], m[4], m[5]}, taps, {is_aligned(m, 0), is_aligned(m, 1)},
                          begins.data(), ends.data()};
  const Kernels& kernels = active_kernels();
  const std::unique_ptr<uint8_t[]> scratch(new uint8_t[kernels.scratch_size(job)]);
  kernels.interpolate(job, scratch.get());
}

}  // namespace

void warp(const Planes& source, const Matrix& matrix, Filter filter, const uint8_t* fill, const Planes& out) {
  for (int c = 0; c < out.channels; ++c)
    std::memset(row_of(out, c, 0), fill[c], static_cast<size_t>((out.height - 1) * out.row_step + out.width));
  if (filter == Filter::nearest || (is_aligned(matrix, 0) && is_aligned(matrix, 1))) pick_nearest(source, matrix, out);
  else interpolate(source, matrix, filter, out);
}

}  // namespace pixfeed::warp
