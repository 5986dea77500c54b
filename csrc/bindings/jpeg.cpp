#include "bindings/module.h"

namespace pixfeed::bindings {

void register_jpeg(nanobind::module_&) {}

}  // namespace pixfeed::bindings
