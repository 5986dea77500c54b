// Executes a plan over an array or a decoder's rows.
#pragma once

#include "plan/parts.h"
#include "kernels/resample/stage.h"

namespace pixfeed::run {

// The canvas has the plan's size, channels and dtype, with any strides. A source of one channel fills every channel.
// Both throw std::length_error where the rows held between two passes would exceed the plan's limit.
void execute(const plan::Plan& plan, const View& source, const View& canvas);

// The source is decoded at the plan's reduced scale. Throws Declined, as the reader may.
void execute(const plan::Plan& plan, const resample::DecodedSource& source, const View& canvas);

// For a source that is made of parts. `run_on_picture` executes a plan on one of the sample's pictures.
using RunOnPicture = std::function<void(const plan::Plan& plan, size_t picture, const View& canvas)>;
void execute_parts(const plan::Plan& plan, const std::vector<plan::Part>& parts, const RunOnPicture& run_on_picture, const View& canvas);

// Whether the plan can take a decoder's rows in this orientation. If not, it needs the whole upright image.
bool takes_rows(const plan::Plan& plan, int orientation);

}  // namespace pixfeed::run
