// MixUp and CutMix, in place and in one pass over a batch. Its speed is that of memory, so it has no vector twin.
#pragma once

#include "base/image/view.h"

namespace pixfeed::mix {

// Contiguous images. With the channels last there is one plane, and a line holds every channel's samples.
struct Images {
  uint8_t* data;
  Dtype dtype;
  int64_t count, planes, lines, samples;
};

// What an image takes from its partner: a blend of the whole, or where `own` is 1 the box, which may be empty.
struct Share {
  double own, other;
  int64_t top, bottom, left, right;  // in lines and samples, far edges excluded
};

// `count` samples in a line take their share of the partner's.
void blend(uint8_t* line, const uint8_t* partner, int64_t count, const Share& share, Dtype dtype);

// The first image's partner is the last, and so on inwards. The middle one of an odd count stays as it is.
void with_partners(const Images& images, const Share* shares);

}  // namespace pixfeed::mix
