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

// Any filter: the weights that are not zero, and how many bytes from the window's corner their samples are.
struct Kernel {
  const float* weights;
  const ptrdiff_t* offsets;
  int64_t count;
  float error;  // the most that rounding can change a sum of bytes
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
  // These take the top left corner of the first window. The second `convolve` is for floats.
  void (*convolve[2])(const uint8_t* in, const Kernel&, int64_t count, uint8_t* out);
  void (*median)(const uint8_t* in, ptrdiff_t row_step, int side, int64_t count, uint8_t* out);
  // Moves the sums of the window's columns down a row. Without `out`, that is all.
  void (*box_row)(const uint8_t* entering, const uint8_t* leaving, int64_t side, int64_t count, int32_t* sums, uint8_t* out);
};

PIXFEED_DECLARE_KERNELS(Kernels)

}  // namespace pixfeed::blur
