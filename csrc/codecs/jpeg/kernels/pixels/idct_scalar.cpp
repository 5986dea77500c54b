// Every loop over `line` treats eight columns or rows alike, so that compilers can vectorize it.
#include "codecs/jpeg/kernels/pixels/idct.h"

#include <algorithm>

#include "codecs/jpeg/kernels/kernels.h"

namespace pixfeed::jpeg::scalar {
namespace {

// in[rank][line] to out[output][line]. Sums wrap around, as they do in vectors.
template <int kSize> void transform_lines(const int16_t (&in)[8][8], int bias, int shift, int32_t (&out)[kSize][8]) {
  for (int line = 0; line < 8; ++line) {
    for (int output = 0; output < kSize / 2; ++output) {
      uint32_t sums[2] = {uint32_t(bias), 0};  // of the even frequencies and of the odd
      for (int f = 0; f < 8; ++f) sums[f % 2] += uint32_t(in[kRanks[f]][line] * dct_weight(kSize, output, f));
      out[output][line] = int32_t(sums[0] + sums[1]) >> shift;
      out[kSize - 1 - output][line] = int32_t(sums[0] - sums[1]) >> shift;
    }
  }
}

template <int kSize> bool transform(const Block& block, const Block& quantizers, uint8_t* out, ptrdiff_t stride) {
  int16_t columns[8][8], rows[8][8] = {};
  int32_t results[kSize][8];
  for (int i = 0; i < 8; ++i)  // in 16 bits, as libjpeg-turbo does
    for (int j = 0; j < 8; ++j) columns[i][j] = int16_t(block.values[place_of(i, j)] * quantizers.values[place_of(i, j)]);
  transform_lines<kSize>(columns, first_bias(kSize), first_shift(kSize), results);

  int extreme = 0;
  for (int y = 0; y < kSize; ++y)
    for (int j = 0; j < 8; ++j) extreme |= results[y][j] <= -kFirstPassLimit || results[y][j] >= kFirstPassLimit;
  for (int y = 0; y < kSize; ++y)
    for (int j = 0; j < 8; ++j) rows[j][y] = int16_t(results[y][j]);
  transform_lines<kSize>(rows, second_bias(kSize), second_shift(kSize), results);

  uint8_t samples[kSize][8];
  for (int x = 0; x < kSize; ++x)
    for (int y = 0; y < 8; ++y) samples[x][y] = uint8_t(std::clamp<int16_t>(int16_t(results[x][y]), 0, 255));
  for (int y = 0; y < kSize; ++y)
    for (int x = 0; x < kSize; ++x) out[y * stride + x] = samples[x][y];
  return !extreme;
}

}  // namespace

bool inverse_dct(int size, const BlockRow& row) {
  const auto to_samples = size == 8 ? transform<8> : size == 4 ? transform<4> : transform<2>;
  for (int i = 0; i < row.count; ++i) {
    Block& block = *block_at(row, i);
    uint8_t* const out = row.out + i * size;
    if (size == 1 ? !dc_to_sample(block, *row.quantizers, out) : !to_samples(block, *row.quantizers, out, row.out_stride)) return false;
    block = {};
  }
  return true;
}

}  // namespace pixfeed::jpeg::scalar
