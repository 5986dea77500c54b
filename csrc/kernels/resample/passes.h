// The two passes of a resize, as links in the chain of rows.
#pragma once

#include "kernels/resample/rows.h"
#include "kernels/resample/taps.h"

namespace pixfeed::resample {

// One axis, with its taps counted from the input's first column or row.
struct Pass {
  Taps taps;
  Arithmetic arithmetic;
  Rounding rounding;
  int bits;           // of the fixed-point weights
  float block_scale;  // for block_mean
};

RowsPtr horizontal_pass(RowsPtr input, Pass pass);
RowsPtr vertical_pass(RowsPtr input, Pass pass);

inline bool is_fixed(Arithmetic arithmetic) { return arithmetic == Arithmetic::fixed22 || arithmetic == Arithmetic::fixed16; }

inline bool is_double(Arithmetic arithmetic) { return arithmetic == Arithmetic::doubles || arithmetic == Arithmetic::doubles_uint16; }

}  // namespace pixfeed::resample
