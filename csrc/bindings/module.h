#pragma once

#include <nanobind/nanobind.h>

namespace pixfeed::bindings {

void register_codec(nanobind::module_& module);
void register_plan(nanobind::module_& module);
void register_crop_resize(nanobind::module_& module);
void register_listing(nanobind::module_& module);
void register_batch(nanobind::module_& module);
void register_items(nanobind::module_& module);
void register_recycler(nanobind::module_& module);
void register_mix(nanobind::module_& module);
void register_yuv(nanobind::module_& module);

}  // namespace pixfeed::bindings
