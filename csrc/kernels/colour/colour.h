// Colour operations that give Pillow's bytes, as torchvision and timm call it.
// Those that mix channels take RGB, and leave a grey image as it is.
#pragma once

#include "kernels/colour/planes.h"
#include "kernels/colour/tables.h"

namespace pixfeed::colour {

// In place.
void apply_table(const Planes& image, int channel, const Table& table);
void adjust_saturation(const Planes& image, double factor);
void adjust_hue(const Planes& image, double factor);
void grayscale(const Planes& image, Luma weights = kPillowLuma);

// `out` is another image of the same shape.
void apply_table(const Planes& image, int channel, const Table& table, const Planes& out);
void adjust_sharpness(const Planes& image, double factor, const Planes& out);

// The tables that depend on the image.
Table contrast_table(const Planes& image, double factor);
Table autocontrast_table(const Planes& image, int channel);

Histogram histogram(const Planes& image, int channel);

}  // namespace pixfeed::colour
