#include "kernels/warp/warp.h"

#include <cmath>
#include <cstring>

namespace pixfeed::warp {

bool is_aligned(const Matrix& matrix, int axis) {
  const auto is_whole = [](double value) { return value == std::floor(value) && std::abs(value) < 0x1p20; };
  const double* m = matrix.data() + 3 * axis;
  return is_whole(m[0]) && is_whole(m[1]) && is_whole(2 * m[2]) && is_whole((m[0] + m[1] - 1) / 2 + m[2]);
}

void warp(const Planes& source, const Matrix& matrix, Filter filter, const uint8_t* fill, const Planes& out) {
  for (int c = 0; c < out.channels; ++c)
    std::memset(row_of(out, c, 0), fill[c], static_cast<size_t>((out.height - 1) * out.row_step + out.width));
  if (filter == Filter::nearest || (is_aligned(matrix, 0) && is_aligned(matrix, 1))) pick_nearest(source, matrix, out);
  else interpolate(source, matrix, filter, out);
}

}  // namespace pixfeed::warp
