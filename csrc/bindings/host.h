// A batch's host, which passes each request on to the PendingBatch in engine/batch.py.
#pragma once

#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include "batch/host.h"
#include "bindings/sources.h"

namespace pixfeed::bindings {

using Pair = std::pair<int64_t, int64_t>;
using FormTuple = std::tuple<Pair, int, Dtype, int64_t>;

inline FormTuple form_tuple(const batch::Form& form) {
  return {{form.size.height, form.size.width}, form.channels, form.dtype, form.frames};
}

// The Python objects of one batch. They are used, and freed, only with the GIL.
struct Objects {
  nanobind::object handler, fetch;  // null once the batch is closed
  nanobind::list sources;
  std::vector<SourceReader> readers;                    // for each entry
  bool takes_bare_sources;                              // one source is a whole sample, so Python need not prepare it
  std::vector<nanobind::object> kept;                   // what the batch points into
  std::vector<std::vector<nanobind::object>> borrowed;  // by row: the same, until the sample has run
  nanobind::object error;                               // of the batch as a whole
};

// The batch may outlive its owner's objects, on a thread that is blocked. The host then throws Cancelled.
std::unique_ptr<batch::Host> make_host(std::weak_ptr<Objects> objects);

}  // namespace pixfeed::bindings
