#include "bindings/module.h"

namespace pixfeed::bindings {

void register_crop_resize(nanobind::module_&) {}

}  // namespace pixfeed::bindings
