// Applies a stage's value maps: to floats directly, and to uint8 through a table.
#pragma once

#include "plan/operations.h"
#include "kernels/resample/kernels.h"

namespace pixfeed::run {

using Maps = std::vector<plan::ValueMap>;

// Applies the maps from number `first` on, in place.
void map_values(const Maps& maps, size_t first, int channel, float* values, int64_t count);

// What becomes of each uint8 value.
struct ValueTable {
  std::vector<uint8_t> samples;             // 256 of the dtype for each channel
  std::vector<resample::Formula> formulas;  // one for each channel, if they give every sample; else empty
};

// Good until this thread's next call.
const ValueTable& value_table(const Maps& maps, int channels, Dtype dtype);

}  // namespace pixfeed::run
