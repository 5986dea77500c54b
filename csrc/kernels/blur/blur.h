// The two Gaussian blurs that training recipes use. Both work in place.
#pragma once

#include "kernels/colour/planes.h"

namespace pixfeed::blur {

// Pillow's GaussianBlur, bit for bit: three box blurs each way, with the edge repeated.
void box_gaussian(const Planes& image, double sigma);

// torchvision's: a sampled Gaussian cut to an odd size, in float32, with the edge reflected. torchvision sums all the
// taps of the square at once, in an order that depends on the CPU, so a result near a half may differ from it by 1.
void sampled_gaussian(const Planes& image, double sigma, int64_t kernel_height, int64_t kernel_width);

}  // namespace pixfeed::blur
