#pragma once

#include <nanobind/nanobind.h>

#include "kernels/yuv/frame.h"

namespace pixfeed::bindings {

// The planes of a pixfeed.YUVFrame, which must outlive the result.
yuv::Frame yuv_frame(nanobind::handle frame);

}  // namespace pixfeed::bindings
