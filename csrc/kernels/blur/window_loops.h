// The filters that kernels_scalar.cpp and kernels_vector.cpp share. Rows run on into their padding.
#pragma once

#include "base/simd/lanes.h"
#include "kernels/blur/kernels.h"

namespace pixfeed::blur::PIXFEED_ISA {
namespace {

using namespace simd;

void convolve_floats(const uint8_t* in, const Kernel& settings, int64_t count, uint8_t* out) {
  const Kernel kernel = settings;
  for (int64_t x = 0; x < count; x += kLanes) {
    Float sum = 0;
    for (int64_t k = 0; k < kernel.count; ++k)
      sum = sum + read(reinterpret_cast<const float*>(in + kernel.offsets[k]) + x) * kernel.weights[k];
    write(reinterpret_cast<float*>(out) + x, sum);
  }
}

// OpenCV rounds each product together with the sum. That takes longer here, and matters only near a half.
void convolve_bytes(const uint8_t* in, const Kernel& settings, int64_t count, uint8_t* out) {
  constexpr int kWays = kLanes > 1 ? 4 : 1;  // side by side, so that the additions do not wait for each other
  const Kernel kernel = settings;
  for (int64_t x = 0; x < count; x += kWays * kLanes) {
    const auto sample = [&](int64_t k, int way) { return Float(read(in + kernel.offsets[k] + x + way * kLanes)); };
    Float sums[kWays], farthest = 0;
    for (Float& sum : sums) sum = 0;
    for (int64_t k = 0; k < kernel.count; ++k)
      for (int way = 0; way < kWays; ++way) sums[way] = sums[way] + sample(k, way) * kernel.weights[k];
    for (const Float& sum : sums) farthest = max(farthest, max(sum - Float(rounded(sum)), Float(rounded(sum)) - sum));
    if (any(Float(0.5f - kernel.error) < farthest)) {
      for (Float& sum : sums) sum = 0;
      for (int64_t k = 0; k < kernel.count; ++k)
        for (int way = 0; way < kWays; ++way) sums[way] = add_product_exactly(sums[way], sample(k, way), kernel.weights[k]);
    }
    for (int way = 0; way < kWays; ++way) write(out + x + way * kLanes, rounded(sums[way]));
  }
}

// The usual windows, whose sums fit 16 bits. Compilers vectorise this, the division too.
template <int Side> void small_box_row(const uint8_t* entering, const uint8_t* leaving, int64_t count, uint16_t* sums, uint8_t* out) {
  for (int64_t x = 0; x < count + Side - 1; ++x) sums[x] = uint16_t(sums[x] + entering[x] - leaving[x]);
  for (int64_t x = 0; out && x < count; ++x) {
    uint16_t sum = Side * Side / 2;
    for (int k = 0; k < Side; ++k) sum = uint16_t(sum + sums[x + k]);
    out[x] = uint8_t(sum / (Side * Side));
  }
}

// The mean of an odd square is never a half, so the product's own rounding does not show.
void box_row(const uint8_t* entering, const uint8_t* leaving, int64_t side, int64_t count, int32_t* sums, uint8_t* out) {
  if (const auto quicker = side == 3 ? small_box_row<3> : side == 5 ? small_box_row<5> : side == 7 ? small_box_row<7> : nullptr)
    return quicker(entering, leaving, count, reinterpret_cast<uint16_t*>(sums), out);
  for (int64_t x = 0; x < count + side - 1; x += kLanes) write(sums + x, read(sums + x) + read(entering + x) - read(leaving + x));
  const Float share = 1.f / static_cast<float>(side * side);
  for (int64_t x = 0; out && x < count; x += kLanes) {
    Int sum = read(sums + x);
    for (int64_t k = 1; k < side; k += 2) sum = sum + (read(sums + x + k) + read(sums + x + k + 1));
    write(out + x, rounded(Float(sum) * share));
  }
}

}  // namespace
}  // namespace pixfeed::blur::PIXFEED_ISA
