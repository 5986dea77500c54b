// RandomResizedCrop, a flip and normalising, from a path to a row of the batch.
// It repeats what pipeline/random_steps.py and ops/plan.py do for those steps; tests/data/test_shortcut.py holds the
// two equal. Whatever is out of the ordinary it declines, and Python then does the sample or names the fault.
#pragma once

#include "jpeg/header.h"
#include "resample/stage.h"

namespace pixfeed::training {

using jpeg::Bytes;
using resample::View;

struct Bounds {
  double least, most;
};

// `draws` is the first block of the sample's random stream. The methods throw Declined or a std::exception.
struct Crop {
  Bounds scale, ratio;
  double flip;
  resample::Method method;
  bool tall_goes_vertical_first;  // Pillow 13's rule
  Bytes table, formulas;          // as in resample::Stage; empty for none
  bool orient;
  int64_t most_pixels;

  void from_path(const char* path, Bytes draws, const View& canvas) const;
  void from_jpeg(Bytes file, Bytes draws, const View& canvas) const;
  void from_pixels(const View& source, Bytes draws, const View& canvas) const;

 private:
  resample::Stage plan(int64_t height, int64_t width, Bytes block, const View& canvas) const;
};

}  // namespace pixfeed::training
