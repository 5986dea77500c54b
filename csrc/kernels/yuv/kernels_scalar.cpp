#include <algorithm>

#include "kernels/yuv/kernels.h"

namespace pixfeed::yuv::scalar {
namespace {

void to_rgb(const Row& row, int64_t count, const Matrix& matrix, uint8_t* const* planes) {
  const auto term = [](int sample, int factor) { return sample * 8 * factor >> 16; };
  for (int64_t x = 0; x < count; ++x) {
    const int y = term(row.y[x] - matrix.black, matrix.y);
    const int u = row.u[x / 2 * row.chroma_step] - 128, v = row.v[x / 2 * row.chroma_step] - 128;
    planes[0][x] = uint8_t(std::clamp(y + term(v, matrix.v_red), 0, 255));
    planes[1][x] = uint8_t(std::clamp(y + term(u, matrix.u_green) + term(v, matrix.v_green), 0, 255));
    planes[2][x] = uint8_t(std::clamp(y + term(u, matrix.u_blue), 0, 255));
  }
}

}  // namespace

const Kernels kKernels = {to_rgb};

}  // namespace pixfeed::yuv::scalar
