#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "jpeg/decoder.h"

namespace pixfeed::bindings {

// A file whose header the fast path takes. It never changes, so threads may share it.
struct JpegFile {
  nanobind::bytes data;
  jpeg::Header header;  // points into data

  // The image at 1/reduce scale, its sides rounded up. Needs no GIL, and may throw Declined.
  // This object must outlive the reader.
  std::unique_ptr<RowReader> reader(int reduce) const { return jpeg::make_reader(header, reduce); }
};

}  // namespace pixfeed::bindings
