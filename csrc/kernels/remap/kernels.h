// The hot loops, which work on one output row: `locate` finds its places in the source, and `sample` reads them.
// kernels_scalar.cpp states what `sample` computes; kernels_vector.cpp gives the same bytes sooner.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/image/pad_mode.h"
#include "base/simd/isa.h"

namespace pixfeed::remap {

// Positions are kept within this, where float32 still has halves.
constexpr int64_t kMostSide = 1 << 22;
// `sample` works on this many outputs at once, so its places and results need room for whole multiples.
constexpr int kMostLanes = 16;

enum class Kind { affine, perspective, lens, fields };
enum class Filter { nearest, bilinear, bicubic, lanczos };

// OpenCV has three ways of finding a position.
enum class Arithmetic {
  singles,      // its own, in float32
  doubles,      // that of the Intel library in its x86 wheels, which takes the constant and the edge border
  fixed_point,  // version 4's, to 1/32 of a pixel, which remains for Lanczos and for the rarer kinds of pixel
};

struct Locator {
  Kind kind;
  Arithmetic arithmetic;
  bool nearest;
  const double* terms;
  struct {
    const float* rows;
    const int32_t* first;
    const float* weights;
    int taps;
    bool displaces;
  } fields[2];
};

// `count` pixels of output row y, from column x on, going right (step 1) or left (-1).
struct Run {
  int32_t y, x, step;
  int count;
  int64_t output_width;
};

// Along one axis: the source pixel at or before each position, or the nearest one, and the way on to the next.
struct Places {
  int32_t* whole;
  float* fraction;
};

// Only pixels `first` to `last` of the source's `length` exist.
struct SourceAxis {
  int32_t length, first, last;
  ptrdiff_t step;
};

// One float32 plane, or up to four interleaved bytes a pixel.
struct Sampler {
  const uint8_t* source;  // the first pixel that exists
  int64_t readable;       // how many bytes from there on; at least four
  ptrdiff_t ahead;        // from a pixel to about where the output will read a few rows later
  SourceAxis x, y;
  PadMode border;
  uint32_t fill;  // a pixel's bytes
  Filter filter;
  const float* lanczos;  // 8x8 weights for each of 32x32 fractions
  int bytes;             // 0 for float32
  float bias;            // is added before bytes are rounded to even
  float least, most;     // where they differ, floats are rounded to whole numbers between them
};

struct Kernels {
  void (*locate)(const Locator&, int axis, const Run&, const Places&);
  // Writes a plane for each channel.
  void (*sample)(const Sampler&, const Places* x_and_y, int count, uint8_t* const* planes);
};

PIXFEED_DECLARE_KERNELS(Kernels)

constexpr int taps_of(Filter filter) { return 1 << static_cast<int>(filter); }

}  // namespace pixfeed::remap
