// Which outputs of a row fall inside the source. Positions along a row never turn back, so those are one run.
#pragma once

#include <algorithm>
#include <cstdint>

namespace pixfeed::warp {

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

}  // namespace pixfeed::warp
