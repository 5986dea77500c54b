// The hot loops. kernels_scalar.cpp states what each computes; kernels_vector.cpp gives the same bytes sooner.
#pragma once

#include "kernels/colour/planes.h"
#include "base/simd/isa.h"

namespace pixfeed::warp {

// A bilinear (2 taps) or bicubic (4 taps) warp. An aligned axis needs only one tap.
struct Interpolation {
  Planes source, out;
  double matrix[6];
  int taps;
  bool aligned[2];
  const int64_t *begins, *ends;  // for each output row, the run that is inside the source
};

// Where a row of outputs starts in the source, and how it advances, in 16.16 fixed point.
struct Walk {
  int64_t x, y, x_step, y_step;
};

struct Kernels {
  // `scratch` holds scratch_size(job) bytes.
  void (*interpolate)(const Interpolation&, void* scratch);
  size_t (*scratch_size)(const Interpolation&);
  // The nearest pixels for the outputs `begin` to `end` of row `y`, which all fall inside the source.
  void (*pick)(const Planes& source, const Walk&, int64_t begin, int64_t end, const Planes& out, int64_t y);
};

PIXFEED_DECLARE_KERNELS(Kernels)

// Writes one sample with Pillow's float64 arithmetic.
void interpolate_exactly(const Interpolation& job, int channel, int64_t y, int64_t x);

// `terms` is half a matrix.
static inline double position(const double* terms, int64_t y, int64_t x) {
  return terms[0] * (static_cast<double>(x) + 0.5) + terms[1] * (static_cast<double>(y) + 0.5) + terms[2];
}

}  // namespace pixfeed::warp
