// Python's sources as the engine's.
#pragma once

#include <nanobind/nanobind.h>

#include <vector>

#include "batch/source.h"

namespace pixfeed::bindings {

struct SourceReader {
  batch::Reading options;
  bool takes_arrays, bgr, channels_first;  // the last two describe the caller's arrays
  nanobind::object array_type, range_type, decoded_type, frame_type;

  // The options, under the environment's present switches.
  batch::Reading reading() const { return options.as_switched(); }

  // The result points into the source, and into what is added to `held`.
  batch::Source convert(nanobind::handle source, std::vector<nanobind::object>& held) const;
  // Whether its owner cannot change it.
  bool is_stable(nanobind::handle source) const;
};

void register_sources(nanobind::module_& module);

}  // namespace pixfeed::bindings
