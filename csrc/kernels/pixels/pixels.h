// Colour operations in OpenCV's arithmetic, and in torchvision's for tensors. Views are planar uint8 or float32.
#pragma once

#include "base/image/view.h"
#include "kernels/pixels/kernels.h"

namespace pixfeed::pixels {

inline Planes planes_of(const View& image) {
  return {image.data, image.height, image.width, image.channels, image.row_step, image.channel_step};
}

// From RGB, or `back` to it, in place.
void convert(const Planes& image, Space space, bool back);

// Into the first channel of `out`, which may be the image.
void grey(const View& image, Grey rule, const View& out);

// Into `first`. `second` has one channel, or as many.
void blend(const View& first, const View& second, const Blend& how);

void turn_hue(const View& image, double turns, float white);

// Scales the distance from a smoothed copy, leaving the outermost pixels as they are.
void sharpen_floats(const View& image, double factor, const View& out);

struct Statistics {
  double least, most, mean, deviation;
};

// Of all the channels together. The deviation is found for floats only.
Statistics measure(const View& image);

// OpenCV's CLAHE, in place, on the first channel. `padded` is that channel, grown to a whole number of tiles.
void clahe(const Planes& image, const Planes& padded, Size tiles, double clip_limit);

}  // namespace pixfeed::pixels
