#include "codecs/interleaved/kernels.h"

namespace pixfeed::interleaved {
namespace {

void pick_bytes(const uint8_t* stored, size_t from, uint8_t pick, size_t count, uint8_t* out, size_t to) {
  for (size_t i = 0; i < count; ++i) out[i * to] = pick == Arrangement::kOpaque ? 255 : stored[i * from + pick];
}

void to_pixels(const Arrangement& arrangement, const uint8_t* stored, size_t count, uint8_t* pixels) {
  for (int c = 0; c < arrangement.to && count; ++c)
    pick_bytes(stored, arrangement.from, arrangement.picks[c], count, pixels + c, arrangement.to);
}

void to_planes(const Arrangement& arrangement, const uint8_t* stored, size_t count, uint8_t* const* planes) {
  for (int c = 0; c < arrangement.to; ++c) pick_bytes(stored, arrangement.from, arrangement.picks[c], count, planes[c], 1);
}

void composite(uint8_t* rgba, size_t count, const uint8_t* colour) {
  for (uint8_t* pixel = rgba; pixel < rgba + 4 * count; pixel += 4)
    for (int c = 0; c < 3; ++c) pixel[c] = uint8_t((pixel[c] * pixel[3] + colour[c] * (255 - pixel[3]) + 127) / 255);
}

}  // namespace

const Kernels scalar::kKernels = {to_pixels, to_planes, composite};

}  // namespace pixfeed::interleaved
