#include "bindings/module.h"

namespace pixfeed::bindings {

void register_resample(nanobind::module_&) {}

}  // namespace pixfeed::bindings
