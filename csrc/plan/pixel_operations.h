// The operations that follow a stage. They take bytes and, unless they say "bytes", the floats as which deeper images are stored.
#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <vector>

#include "kernels/colour/tables.h"
#include "kernels/pixels/kernels.h"
#include "kernels/warp/warp.h"

namespace pixfeed::plan {

// Bytes. One table for all channels, or one for each. It is not one of a stage's value maps: a table that differs from sample to
// sample would stop the stage from normalising by formula, which gains more than this pass costs.
struct Lookup {
  std::vector<colour::Table> tables;
};

// Pillow's, which need a pixel's other channels, its neighbours or the whole image. All but sharpness are for bytes.
struct Recolour {
  enum class Kind { contrast, saturation, hue, sharpness, grayscale, autocontrast };

  Kind kind;
  double factor;
};

// Channel c of the result is channel order[c].
struct Permute {
  std::vector<int64_t> order;
};

// Bytes.
struct Blur {
  double sigma;
  std::optional<Size> kernel;  // torchvision's blur has one; Pillow's has none
};

struct Warp {
  warp::Matrix matrix;
  warp::Filter filter;
  Size size;
  std::vector<uint8_t> fill;  // for each channel
  Dtype values;               // what the image holds; any but uint8 is stored as float32
};

struct Erase {
  enum class Paint { colour, normal_noise, uniform_noise, random_colour };

  std::vector<Window> windows;
  Paint paint;
  std::vector<double> colour;  // for the last two paints, white
  uint64_t seed;
};

constexpr colour::Levels kAnyFloat{-std::numeric_limits<float>::infinity(), std::numeric_limits<float>::infinity(), false};

// One for all channels, or one for each. On bytes a Lookup takes its place.
struct Curves {
  std::vector<colour::Curve> curves;
};

// value * gain + mean * share + offset, where the mean is that of the pixels' `grey`, or else of all values.
struct Contrast {
  double gain, share, offset;
  std::optional<pixels::Grey> grey;
  bool avoids_clamping;  // Albumentations' ensure_safe_range
  colour::Levels levels;

  colour::Curve curve(double mean) const {
    double a = gain, b = mean * share + offset;
    const double white = levels.most;
    if (avoids_clamping && a > 0) b = std::clamp(b, 0.0, white), a = std::min(a, (white - b) / white);
    else if (avoids_clamping) b = std::min(b, white), a = std::max(a, -b / white);
    return {colour::Curve::Kind::line, float(a), float(b), levels};
  }
};

// (value - least) / ((most - least + epsilon) * scale), or the same with the mean and the standard deviation.
// Where that would divide by zero, nothing is divided.
struct Stretch {
  bool per_channel, by_deviation;
  float epsilon, scale;
  colour::Levels levels;
};

// Bytes, from RGB or `back` to it.
struct Convert {
  pixels::Space space;
  bool back;
};

// Bytes, in the first `channels`.
struct Equalize {
  colour::Equalization rule;
  int channels;
};

// Bytes, in the first channel.
struct Clahe {
  Size tiles;
  double clip_limit;
};

// The grey, or without one the first channel, in each of `channels`.
struct ToGrey {
  std::optional<pixels::Grey> grey;
  int channels;
};

// A blend of the image with its grey.
struct Saturation {
  pixels::Grey grey;
  pixels::Blend blend;
};

struct Hue {
  double turns;
  float white;
};

// It takes the image with a border of half the window, and gives it without. All but `weighted` are for bytes.
struct WindowFilter {
  enum class Kind { weighted, mean, median, unsharp };

  Kind kind;
  Size window;
  std::vector<float> weights = {};  // for `unsharp`, those of one row
  double amount = 0;
};

// Adds normal noise, which is drawn at the size `grain` and enlarged to the image's.
struct Noise {
  float mean, deviation;
  bool per_channel;
  Size grain;
  uint64_t seed;
  colour::Levels levels;
};

// Adds the weighted image to a sum. The result is the image that the first was given, and after the last the sum.
struct Accumulate {
  float weight;
  bool is_first, is_last;
};

}  // namespace pixfeed::plan
