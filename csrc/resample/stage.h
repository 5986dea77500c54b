// One stage of a plan: resize part of an image, and write it through a value table into a padded canvas.
#pragma once

#include <cstddef>
#include <cstdint>

#include "resample/kernels.h"
#include "resample/method.h"
#include "resample/row_reader.h"

namespace pixfeed::resample {

// An image in memory. Steps are in bytes and may have any sign.
struct View {
  uint8_t* data;
  int64_t height, width;
  int channels, sample_size;
  ptrdiff_t row_step, pixel_step, channel_step;
};

struct Stage {
  int64_t source_top = 0, source_left = 0;  // where the axes start in the upright source
  Axis vertical{}, horizontal{};
  Method method;
  bool mirror = false;
  int64_t top = 0, left = 0;        // where the result goes in the canvas
  const uint8_t* table = nullptr;   // optional: 256 output samples per output channel, indexed by a uint8 result
  const uint8_t* fill = nullptr;    // optional: one output sample per channel, for the rest of the canvas
  const Formula* formulas = nullptr;  // optional: for each channel, what gives its table of float32
  int64_t most_pixels = INT64_MAX;  // the rows held at once may not exceed this
};

// A file's rows as they are stored, and the EXIF orientation (1 to 8) that makes them upright.
struct DecodedSource {
  RowReader& reader;
  int64_t height, width;
  int channels, orientation;
};

// The source has uint8 or float32 samples, and as many channels as the canvas or one. Both throw
// std::invalid_argument for a stage that does not fit its images, and std::length_error past a limit.
void run(const Stage& stage, const View& source, const View& canvas);

// Also throws Declined, as the reader may, where turning the image would change the order of a float sum.
void run(const Stage& stage, const DecodedSource& source, const View& canvas);

}  // namespace pixfeed::resample
