// The work on one row of one crop. Each vector kernel does the arithmetic of its twin in rows_scalar.h.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/simd/isa.h"

namespace pixfeed::crop_resize {

// Vector kernels may read this many bytes past the end of an image row.
constexpr ptrdiff_t kOverread = 16;
// One cache line of float32, and a whole number of any register.
constexpr ptrdiff_t kStreamedChannels = 16;

// A run of samples along a row. Each lies between two pixels that are neighbours or the same.
template <typename Real> struct Columns {
  const ptrdiff_t* left;  // Offsets in values, not pixels.
  const ptrdiff_t* right;
  const Real* fraction;
  const int32_t* apart;  // All bits set where left and right differ.
  ptrdiff_t count;
  ptrdiff_t channels;
};

// The image rows above and below a row of samples.
template <typename Pixel, typename Real> struct RowPair {
  const Pixel* top;
  const Pixel* bottom;
  Real fraction;
  // The rows for the next call, which a kernel may ask the cache for.
  const Pixel* next_top;
  const Pixel* next_bottom;
};

// Running sums for the box gradient, one for each value of a crop's row. Nothing is summed across lanes, so the
// width of a register cannot change the result.
template <typename Real> struct SlopeSums {
  Real* across;
  Real* down_start;
  Real* down_end;
};

// These two are static so that each instruction set keeps its own copy.
template <typename Real> static Columns<Real> run_of(const Columns<Real>& all, ptrdiff_t first, ptrdiff_t count) {
  return {all.left + first, all.right + first, all.fraction + first, all.apart + first, count, all.channels};
}

template <typename Real> static SlopeSums<Real> sums_from(const SlopeSums<Real>& all, ptrdiff_t first) {
  return {all.across + first, all.down_start + first, all.down_end + first};
}

template <typename Pixel, typename Real> struct SourceKernels {
  void (*blend)(const RowPair<Pixel, Real>& rows, const Columns<Real>& columns, Real* out);
  // The same with stores that bypass the cache. Needs a multiple of kStreamedChannels, and `out` on a multiple of 16 bytes.
  void (*blend_streaming)(const RowPair<Pixel, Real>& rows, const Columns<Real>& columns, Real* out);
  // The derivatives of the blend by x and by y.
  void (*slopes)(const RowPair<Pixel, Real>& rows, const Columns<Real>& columns, Real* across, Real* down);
};

template <typename Real> struct GradientKernels {
  // Shares weight * grad between each sample's two pixels of `row`, from the first sample to the last.
  void (*scatter)(const Real* grad, Real weight, const Columns<Real>& columns, Real* row);
  // Adds grad * slope to the sums; `share` of the downward one goes to the box's end, the rest to its start.
  void (*add_slopes)(const Real* grad, const Real* across, const Real* down, Real share, ptrdiff_t count, const SlopeSums<Real>& sums);
};

struct Kernels {
  SourceKernels<uint8_t, float> bytes;
  SourceKernels<float, float> floats;
  GradientKernels<float> gradients;
  // From (rows, columns) to (columns, rows).
  void (*transpose)(const float* from, ptrdiff_t rows, ptrdiff_t columns, float* to);
};

PIXFEED_DECLARE_KERNELS(Kernels)

}  // namespace pixfeed::crop_resize
