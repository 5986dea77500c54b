// One stage of a plan: resize part of an image, and write it through a value table into a padded canvas.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "kernels/resample/kernels.h"
#include "kernels/resample/method.h"
#include "kernels/resample/row_reader.h"

namespace pixfeed::resample {

// Changes one channel of a row of float32 in place.
using FloatMap = std::function<void(int channel, float* values, int64_t count)>;

struct Stage {
  int64_t source_top = 0, source_left = 0;  // where the axes start in the upright source
  Axis vertical{}, horizontal{};
  Method method;
  bool mirror = false, upside_down = false;
  int64_t top = 0, left = 0;          // where the result goes in the canvas
  const uint8_t* table = nullptr;     // optional: 256 output samples per output channel, indexed by a uint8 result
  const uint8_t* fill = nullptr;      // optional: one output sample per channel, for the rest of the canvas
  const Formula* formulas = nullptr;  // optional: for each channel, what gives its table of float32
  int64_t most_pixels = INT64_MAX;    // the rows held at once may not exceed this
  FloatMap map;                       // optional: for a float32 result, which then becomes the canvas's dtype
};

// A file's rows as they are stored, and the EXIF orientation (1 to 8) that makes them upright.
struct DecodedSource {
  RowReader& reader;
  int64_t height, width;
  int channels, orientation;
};

// The source has uint8 samples, or ones that are read as float32, and as many channels as the canvas or one. Both throw
// std::logic_error for a stage that does not fit its images, and std::length_error past a limit.
void run(const Stage& stage, const View& source, const View& canvas);

// Also throws Declined, as the reader may.
void run(const Stage& stage, const DecodedSource& source, const View& canvas);

// Whether a DecodedSource may have an orientation other than 1. Turning would change the order of a float sum.
bool takes_turned_rows(const Method& method);

}  // namespace pixfeed::resample
