// Noise, for erased boxes and for adding. It depends on the seed and the row alone, so it is the same on every CPU and in every layout.
#pragma once

#include <cstdint>

namespace pixfeed::erase {

// `line` numbers the row among all the rows of all the channels.
void normal_noise(uint64_t seed, int64_t line, int64_t count, float* out);
// 256 even steps from 0 to `white`, all equally likely.
void uniform_noise(uint64_t seed, int64_t line, int64_t count, float white, float* out);

}  // namespace pixfeed::erase
