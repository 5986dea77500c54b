#include "base/simd/bytes.h"
#include "kernels/yuv/kernels.h"

namespace pixfeed::yuv::PIXFEED_ISA {
namespace {

using namespace simd;

// Shuffles that put a block's first 8 chroma samples in 16-bit halves, for each chroma step.
constexpr uint8_t kWiden[2][16] = {{0, 128, 1, 128, 2, 128, 3, 128, 4, 128, 5, 128, 6, 128, 7, 128},
                                   {0, 128, 2, 128, 4, 128, 6, 128, 8, 128, 10, 128, 12, 128, 14, 128}};
constexpr int kOverread = 16;  // the pixels past a register whose chroma is loaded with it

PIXFEED_INLINE Ints times(Ints halves, int factor) { return mul_high_halves(halves, splat_halves(factor, factor)); }
PIXFEED_INLINE Ints centred(Ints halves, int offset) { return sub_halves(shift_left(halves, 3), splat_halves(8 * offset, 8 * offset)); }

PIXFEED_INLINE Ints load_chroma(const uint8_t* samples, int step) {
  const uint8_t* blocks[kLanes] = {};
  for (int b = 0; b < kBlocks; ++b) blocks[4 * b] = samples + 8 * b * step;
  return centred(shuffle_bytes(load_blocks(blocks, 0), repeat_block(kWiden[step - 1])), 128);
}

// Converts the kBytes pixels from `x` on, and stores them `written` further on.
PIXFEED_INLINE void convert(const Row& row, int64_t x, const Matrix& matrix, uint8_t* const* planes, int64_t written) {
  const Ints zero = splat(0), y = load_ints(row.y + x);
  const Ints low = times(centred(zip_low8(y, zero), matrix.black), matrix.y);
  const Ints high = times(centred(zip_high8(y, zero), matrix.black), matrix.y);
  const Ints u = load_chroma(row.u + x / 2 * row.chroma_step, row.chroma_step);
  const Ints v = load_chroma(row.v + x / 2 * row.chroma_step, row.chroma_step);
  const Ints negated[] = {sub_halves(zero, times(v, matrix.v_red)),
                          sub_halves(sub_halves(zero, times(u, matrix.u_green)), times(v, matrix.v_green)),
                          sub_halves(zero, times(u, matrix.u_blue))};
  for (int c = 0; c < 3; ++c) {
    const Ints term = negated[c];
    store(planes[c] + written + x, pack_to_uint8(sub_halves(low, zip_low16(term, term)), sub_halves(high, zip_high16(term, term))));
  }
}

void to_rgb(const Row& given_row, int64_t count, const Matrix& given_matrix, uint8_t* const* given_planes) {
  // Local copies stay in registers, since no store can change them.
  const Row row = given_row;
  const Matrix matrix = given_matrix;
  uint8_t* const planes[] = {given_planes[0], given_planes[1], given_planes[2]};
  int64_t x = 0;
  for (; x + kBytes + kOverread <= count; x += kBytes) convert(row, x, matrix, planes, 0);

  // The rest is copied, so that no load passes the end of the caller's memory.
  uint8_t y[2 * kBytes + kOverread] = {}, u[sizeof y] = {}, v[sizeof y] = {};
  const size_t rest = size_t(count - x), chroma_bytes = (rest - 1) / 2 * size_t(row.chroma_step) + 1;
  std::memcpy(y, row.y + x, rest);
  std::memcpy(u, row.u + x / 2 * row.chroma_step, chroma_bytes);
  std::memcpy(v, row.v + x / 2 * row.chroma_step, chroma_bytes);
  for (int64_t at = 0; x + at < count; at += kBytes) convert({y, u, v, row.chroma_step}, at, matrix, planes, x);
}

}  // namespace

const Kernels kKernels = {to_rgb};

}  // namespace pixfeed::yuv::PIXFEED_ISA
