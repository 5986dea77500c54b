#pragma once

#include <nanobind/nanobind.h>

namespace pixfeed::bindings {

void register_codec(nanobind::module_& module);
void register_resample(nanobind::module_& module);
void register_crop_resize(nanobind::module_& module);
void register_jpeg(nanobind::module_& module);
void register_listing(nanobind::module_& module);
void register_training_crop(nanobind::module_& module);

}  // namespace pixfeed::bindings
