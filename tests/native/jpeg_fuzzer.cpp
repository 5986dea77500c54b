// The libFuzzer target: whatever the fast path accepts must equal the library's result. Run it with .ci/fuzz.
#include "jpeg_compare.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace pixfeed;
  // The scale, the window and the kernels follow from the input, so that a saved input fails the same way again.
  uint32_t seed = 0;
  for (size_t i = 0; i < size; i += 1 + size / 64) seed = seed * 31 + data[i];
  std::mt19937 random(seed);
  testing::compare({data, size}, random() % 2 ? 1 : 2 << random() % 3, random);
  return 0;
}
