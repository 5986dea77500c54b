// Adds augmentation to a plan, once its numbers have been drawn. Each is one of pixfeed's public functions.
#pragma once

#include "plan/plan.h"

namespace pixfeed::plan {

void adjust_brightness(Plan&, double factor);
void adjust_contrast(Plan&, double factor);
void adjust_saturation(Plan&, double factor);
void adjust_sharpness(Plan&, double factor);
void adjust_hue(Plan&, double factor);
void grayscale(Plan&);
void invert(Plan&);
void autocontrast(Plan&);
void equalize(Plan&);
void posterize(Plan&, int64_t bits);
void solarize(Plan&, double threshold);
void solarize_add(Plan&, int64_t add, double threshold);
void permute_channels(Plan&, const Integers& order);
void gaussian_blur(Plan&, double sigma, std::optional<Size> kernel, bool tensor);

// The function of that name, of those above that take at most a number, as torchvision computes it for a tensor.
void add_tensor_effect(Plan&, const std::string& name, double amount);

struct WarpStyle {
  warp::Filter filter;
  PerChannel fill;      // for a tensor it may be empty, which is torchvision's None
  bool tensor = false;  // torchvision's arithmetic for tensors, instead of Pillow's
};

// A step's "interpolation", which may list several, with its "fill" and "tensor".
std::vector<WarpStyle> warp_styles(const Settings& step);

// The matrix for pixel centres at whole numbers, from one for pixel corners there.
remap::Terms from_centres(const remap::Terms& matrix);
// The filter is nearest or bilinear.
void remap_like_torchvision(Plan&, remap::Mapping mapping, Size size, const WarpStyle&);

void affine(Plan&, const warp::Matrix& matrix, Size size, const WarpStyle&);
// Without a centre, it turns about the middle.
void rotate(Plan&, double angle, std::optional<warp::Point> centre, bool expand, const WarpStyle&);

// The window lies inside the image.
void erase(Plan&, const Window& window, const PerChannel& fill);
void erase_with_noise(Plan&, const Window& window, int64_t seed);

}  // namespace pixfeed::plan
