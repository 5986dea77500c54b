// The hot loops. kernels_scalar.cpp states what each computes; kernels_vector.cpp gives the same bytes sooner.
#pragma once

#include "kernels/colour/planes.h"
#include "base/simd/isa.h"

namespace pixfeed::blur {

constexpr int kPasses = 3;
constexpr int kWidest = 64;  // bytes in the widest register

// A box of 2 * radius + 1 whole pixels and a fraction of one more at each end. The weights have 24 fraction bits.
struct Box {
  int64_t radius;
  uint32_t whole, fraction;
};

// Taps at equal distances have equal weights; weights[0] is the middle's.
struct Taps {
  const float* weights;
  int64_t radius;
};

struct Kernels {
  // kPasses along each row, then down each column. `lines` holds 2 * (longer side + 16) * kWidest bytes, aligned.
  void (*box_blur)(const Planes&, int channel, const Box&, void* lines);
  // The rest may read and write up to `count` rounded up to kWidest.
  void (*to_floats)(const uint8_t* in, int64_t count, float* out);
  // in[-radius] is read too.
  void (*filter_row)(const float* in, const Taps&, int64_t count, float* out);
  // rows[-radius] to rows[radius].
  void (*filter_columns)(const float* const* rows, const Taps&, int64_t count, uint8_t* out);
};

PIXFEED_DECLARE_KERNELS(Kernels)

}  // namespace pixfeed::blur
