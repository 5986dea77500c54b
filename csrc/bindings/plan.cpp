#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings/gil.h"
#include "bindings/image.h"
#include "bindings/key.h"
#include "bindings/module.h"
#include "bindings/moves.h"
#include "plan/errors.h"
#include "plan/program.h"
#include "plan/sizes.h"
#include "run/operations.h"
#include "run/run.h"

namespace nb = nanobind;
using namespace nb::literals;

// A Grid becomes its width and the bytes of its float32 values.
template <> struct nanobind::detail::type_caster<pixfeed::plan::Grid> {
  NB_TYPE_CASTER(pixfeed::plan::Grid, const_name("tuple[int, bytes]"))
  static handle from_cpp(const Value& grid, rv_policy, cleanup_list*) {
    return nb::make_tuple(grid.width, nb::bytes(grid.values.data(), sizeof(float) * grid.values.size())).release();
  }
};

namespace pixfeed::bindings {
namespace {

using namespace plan;
using resample::Sampling;
using Pair = std::pair<int64_t, int64_t>;
using Description = nb::typed<nb::dict, nb::str, nb::any>;

Settings settings_of(const nb::dict& description);

// Lists are flattened.
void add_values(Settings::Entry& entry, nb::handle value) {
  if (nb::isinstance<nb::str>(value)) entry.words.push_back(nb::cast<std::string>(value));
  else if (nb::isinstance<nb::dict>(value)) entry.children.push_back(settings_of(nb::borrow<nb::dict>(value)));
  else if (nb::isinstance<nb::tuple>(value) || nb::isinstance<nb::list>(value))
    for (nb::handle each : value) add_values(entry, each);
  else entry.numbers.push_back(nb::cast<double>(nb::float_(value)));
}

Settings settings_of(const nb::dict& description) {
  Settings settings;
  for (const auto& [name, value] : description) {
    if (value.is_none()) continue;
    Settings::Entry entry{nb::cast<std::string>(name), {}, {}, {}};
    add_values(entry, value);
    settings.add(std::move(entry));
  }
  return settings;
}

// One plan for each stretch between Python steps, which are taken to keep the size.
std::vector<Plan> plans(const Program& program, Pair size, int channels, Dtype dtype, const KeyTuple& key, int shrinkable,
                        const std::vector<std::array<double, 4>>& corners) {
  if (std::min(size.first, size.second) < 1 || channels < 1) throw std::logic_error("an image cannot be empty");
  Cursor cursor(key_of(key));
  std::vector<Box> boxes;
  for (const auto& [x1, y1, x2, y2] : corners) boxes.push_back({x1, y1, x2, y2});
  cursor.objects = objects_in({size.first, size.second}, boxes);
  std::vector<Plan> result{program.plan({{size.first, size.second}, channels, dtype, shrinkable}, cursor)};
  while (cursor.python_step)
    result.push_back(program.plan({result.back().size(), result.back().channels(), result.back().dtype()}, cursor));
  return result;
}

// For a uint8 image, up to the first Python step.
Calls calls(const Program& program, Pair size, int channels, const KeyTuple& key) {
  Calls list;
  Cursor cursor(key_of(key));
  cursor.calls = &list;
  program.plan({{size.first, size.second}, channels, Dtype::uint8}, cursor);
  return list;
}

void execute(const Plan& plan, nb::handle source, nb::handle canvas) {
  const View from = image_view(source), to = image_view(canvas, PyBUF_WRITABLE);
  const WithoutGil released;
  if (!run::run_as_one_table(plan.operations(), from, to)) run::execute(plan, from, to);
}

void register_enums(nb::module_& module) {
  nb::enum_<Dtype> dtypes(module, "Dtype");
  for (int dtype = 0; dtype <= int(Dtype::float64); ++dtype) dtypes.value(name_of(Dtype(dtype)), Dtype(dtype));
  // Only the nearest rules, which a Scaled move names. Pickled geometries hold their numbers.
#define SAMPLING(name) .value(#name, Sampling::name)
  nb::enum_<Sampling>(module, "Sampling") SAMPLING(pillow_nearest) SAMPLING(pillow_nearest_16bit) SAMPLING(torch_nearest)
      SAMPLING(torch_nearest_exact) SAMPLING(opencv_nearest) SAMPLING(hasktorch_nearest);
}

void register_errors(nb::module_& module) {
  nb::exception<std::length_error>(module, "PastWorkLimit", PyExc_OverflowError);  // the later, more specific ones come first
  nb::exception<Unsuitable>(module, "Unsuitable", PyExc_ValueError);
  nb::exception<PastLimit>(module, "PastLimit", PyExc_OverflowError);
}

}  // namespace

void register_plan(nb::module_& module) {
  register_enums(module);
  register_errors(module);
  nb::class_<Plan>(module, "Plan")
      .def_prop_ro("size", [](const Plan& plan) { return Pair{plan.size().height, plan.size().width}; })
      .def_prop_ro("channels", &Plan::channels)
      .def_prop_ro("dtype", &Plan::dtype)
      .def_prop_ro("reduce", &Plan::reduce)
      .def_prop_ro("operation_count", [](const Plan& plan) { return plan.operations().size(); })
      .def_prop_ro("moves", [](const Plan& plan) { return as_list(plan.moves()); })
      .def("run", &execute, "source"_a, "canvas"_a, "Both are (height, width, channels), with any strides.");
  nb::class_<Program>(module, "Program")
      .def(
          "__init__", [](Program* self, const Description& settings) { new (self) Program(settings_of(settings)); }, "settings"_a)
      .def("calls", &calls, "size"_a, "channels"_a, "key"_a)
      .def("plans", &plans, "size"_a, "channels"_a, "dtype"_a, "key"_a, "shrinkable"_a = 0, "boxes"_a = nb::tuple());

  register_moves(module);
  module.def(
      "centre_offset",
      [](int64_t length, int64_t wanted, const std::string& rounding) { return centre_offset(length, wanted, crop_rounding(rounding)); },
      "length"_a, "wanted"_a, "rounding"_a);
  module.def(
      "letterbox_size",
      [](Pair source, Pair target, bool upscale) {
        const Size size = letterbox_size({source.first, source.second}, {target.first, target.second}, upscale);
        return Pair{size.height, size.width};
      },
      "source"_a, "target"_a, "upscale"_a);
}

}  // namespace pixfeed::bindings
