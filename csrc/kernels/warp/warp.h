// Affine warps that give the bytes of Pillow's Image.transform.
#pragma once

#include "kernels/colour/planes.h"
#include "base/image/view.h"
#include "kernels/warp/matrix.h"

namespace pixfeed::warp {

enum class Filter { nearest, bilinear, bicubic };

// `fill` has a value for each channel, for the outputs whose centres fall outside the source.
void warp(const Planes& source, const Matrix& matrix, Filter filter, const uint8_t* fill, const Planes& out);

// The same for planar float32 images, with the values of Pillow's mode F. Those that stand for the integers of
// `values` are rounded to its range.
void warp_floats(const View& source, const Matrix& matrix, Filter filter, const uint8_t* fill, Dtype values, const View& out);

}  // namespace pixfeed::warp
