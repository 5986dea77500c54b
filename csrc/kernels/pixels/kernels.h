// The hot loops, which loops.h defines for every instruction set.
#pragma once

#include "base/simd/isa.h"
#include "kernels/colour/planes.h"

namespace pixfeed::pixels {

// OpenCV's 8-bit colour spaces. Hues run to 180.
enum class Space { hsv, lab, ycrcb };

// A pixel's grey: OpenCV's or torchvision's luma, the middle of its extremes, its mean, or its greatest value.
enum class Grey { opencv, torch, middle, mean, greatest };

// a * first + b * second. Bytes are rounded or truncated, and floats are kept from 0 to `white`.
struct Blend {
  float a, b;
  bool rounds;
  float white;
};

struct LabTables {
  int32_t linear[256], cube_root[3072], to_xyz[9];
  int32_t lightness[256];  // Y in the high half, and its cube root in the low
  int32_t to_rgb[9], gamma[4096];
};

// One row of CLAHE. A cell lies between the centres of four tiles, and each entry of its table holds their four bytes.
struct TileRow {
  const int32_t* tables;
  const int32_t* cell_starts;  // for each pixel, where its cell's table starts
  const float* rightwards;     // for each pixel, the weight of the tiles on its right
  float downwards;
};

// Planes hold floats for the second of each pair.
struct Kernels {
  void (*convert)(const Planes&, Space, bool back, const LabTables*);
  void (*grey[2])(const Planes&, Grey, const Planes& out);
  void (*blend[2])(const Planes& first, const Planes& second, const Blend&);
  void (*turn_hue[2])(const Planes&, float turns, float white);
  void (*mix_tiles)(const TileRow&, int64_t count, uint8_t* row);
};

PIXFEED_DECLARE_KERNELS(Kernels)

}  // namespace pixfeed::pixels
