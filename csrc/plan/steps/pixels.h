// What Albumentations' steps and torchvision's tensor arithmetic share. It all takes bytes, uint16 and floats.
#pragma once

#include "plan/steps/steps.h"

namespace pixfeed::plan {

using colour::Curve;
using colour::Levels;
using colour::tabulate;

// From 0 to white. Both libraries take floats to be on 0..1. `step` is named if the dtype has no white.
Levels levels_of(const Plan&, const char* step);
void check_rgb_or_grey(const Plan&, const char* step);

// One for all channels, or one for each.
void look_up(Plan&, std::vector<colour::Table> tables);
void apply_curves(Plan&, std::vector<Curve> curves);

// Through OpenCV's 8-bit HSV, in which hues run to 180. The image is uint8 RGB.
void look_up_hsv(Plan&, const colour::Table& hue, const colour::Table& saturation, const colour::Table& value);
colour::Table turned_hues(double shift);

// The grey, or without one the first channel, in each of `channels`.
void to_grey(Plan&, std::optional<pixels::Grey> grey, int channels);

// Clamps a result that is stored as floats, and rounds it where the image holds whole numbers.
void keep_within(Plan&, Levels levels);

// Floats are rounded to bytes for `add`, and are floats again after it.
void on_bytes(Plan&, const char* step, const std::function<void()>& add);

// Adds the border that the window needs.
void filter(Plan&, WindowFilter operation, PadMode border = PadMode::reflect);

// A sampled Gaussian, with the edge reflected.
void separable_gaussian(Plan&, double sigma, Size kernel);

void permute_channels(Plan&, const Integers& order);

}  // namespace pixfeed::plan
