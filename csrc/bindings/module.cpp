#include "bindings/module.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstdlib>

#include "base/simd/dispatch.h"

NB_MODULE(_core, module) {
  using namespace pixfeed;
  // Worker threads may still hold objects when the interpreter exits; that is no leak worth printing.
  nanobind::set_leak_warnings(false);
  if (const char* forced = std::getenv("PIXFEED_SIMD"); forced && *forced) simd::force_isa(forced);

  module.def("supported_isas", &simd::supported_isas);
  module.def("active_isa", &simd::active_isa_name);
  module.def("force_isa", &simd::force_isa, nanobind::arg("name"));
  bindings::register_codec(module);
  bindings::register_plan(module);
  bindings::register_crop_resize(module);
  bindings::register_listing(module);
  bindings::register_batch(module);
  bindings::register_items(module);
  bindings::register_recycler(module);
  bindings::register_mix(module);
  bindings::register_yuv(module);
}
