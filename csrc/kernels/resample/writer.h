// The end of the chain: values go through the table and into the canvas's layout as they are written.
#pragma once

#include "kernels/resample/rows.h"

namespace pixfeed::resample {

// `target` has the size of the rows. A single input channel goes to every output channel.
void write_bytes(Rows& rows, const View& target, const uint8_t* table, const Formula* formulas);
void write_floats(Rows& rows, const View& target, const FloatMap& map);

// Sets all of the canvas outside `content` to one sample per channel.
void fill_around(const View& canvas, const Window& content, const uint8_t* fill);

}  // namespace pixfeed::resample
