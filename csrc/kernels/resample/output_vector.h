// The kernels that write finished rows, and what they share with those that resample.
#pragma once

#include "kernels/resample/kernels.h"
#include "base/simd/vector.h"

namespace pixfeed::resample::PIXFEED_ISA {

constexpr uint8_t kZero = 128;  // as an index of a shuffle

void normalize(const uint8_t* in, const Formula& formula, ptrdiff_t count, float* out);
void normalize_patch(const PatchPlane& plane, const Formula& formula);
void interleave(const uint8_t* const* planes, int channels, ptrdiff_t count, uint8_t* out);
void line_up(const uint8_t* in, ptrdiff_t step, ptrdiff_t count, uint8_t* out);
void mirror_pixels(const uint8_t* in, int channels, ptrdiff_t count, uint8_t* out);
void normalize_pixels(const uint8_t* in, const Formula* formulas, int channels, ptrdiff_t count, float* out);

}  // namespace pixfeed::resample::PIXFEED_ISA
