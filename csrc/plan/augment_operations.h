// The operations of augmentation. All work on uint8; Erase, Warp, Permute and sharpness also take floats.
#pragma once

#include <optional>
#include <vector>

#include "kernels/colour/tables.h"
#include "base/image/view.h"
#include "kernels/warp/warp.h"
#include "plan/pixel_operations.h"

namespace pixfeed::plan {

// One table for all channels, or one for each. It is not one of a stage's value maps: a table that differs from sample to
// sample would stop the stage from normalising by formula, which gains more than this pass costs.
struct Lookup {
  std::vector<colour::Table> tables;
};

// What needs a pixel's other channels, its neighbours or the whole image.
struct Recolour {
  enum class Kind { contrast, saturation, hue, sharpness, grayscale, autocontrast };

  Kind kind;
  double factor;
};

// Channel c of the result is channel order[c].
struct Permute {
  std::vector<int64_t> order;
};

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

}  // namespace pixfeed::plan
