// Moving samples, and converting them from float32.
#pragma once

#include "base/image/view.h"

namespace pixfeed {

// Calls `body` with a zero of the unsigned type that has this size, for moving samples as bits.
template <class Body> void with_sample_type(int size, Body body) {
  size == 1 ? body(uint8_t{}) : size == 2 ? body(uint16_t{}) : size == 4 ? body(uint32_t{}) : body(uint64_t{});
}

// Writes `count` values, `step` bytes apart. Floats round to even; for an integer dtype they must be whole and fit.
void store_samples(const float* values, int64_t count, Dtype dtype, uint8_t* out, ptrdiff_t step);

// Between images of one size, dtype and number of channels.
void copy_samples(const View& from, const View& to);

}  // namespace pixfeed
