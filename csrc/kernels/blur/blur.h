// Blurs and other filters. The two Gaussians work in place.
#pragma once

#include <vector>

#include "kernels/colour/planes.h"

namespace pixfeed::blur {

// Pillow's GaussianBlur, bit for bit: three box blurs each way, with the edge repeated.
void box_gaussian(const Planes& image, double sigma);

// torchvision's: a sampled Gaussian cut to an odd size, in float32, with the edge reflected. torchvision sums all the
// taps of the square at once, in an order that depends on the CPU, so a result near a half may differ from it by 1.
void sampled_gaussian(const Planes& image, double sigma, int64_t kernel_height, int64_t kernel_width);

// From the middle outwards, without the taps that are too light for a float32 sum to notice.
std::vector<float> gaussian_weights(double sigma, int64_t kernel_size);

// The rest take the image with a border of half the window, and write to another.

// OpenCV's filter2D. `weights` are the window's rows, one after another.
void convolve(const Planes& padded, bool floats, const std::vector<float>& weights, const Planes& out);
void box(const Planes& padded, const Planes& out);
void median(const Planes& padded, const Planes& out);
// Adds `amount` of the difference from OpenCV's GaussianBlur. As in Albumentations, a negative one wraps around.
void unsharp(const Planes& padded, const std::vector<float>& weights, double amount, const Planes& out);

}  // namespace pixfeed::blur
