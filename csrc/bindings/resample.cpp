#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <stdexcept>

#include "bindings/image.h"
#include "bindings/jpeg.h"
#include "bindings/module.h"
#include "resample/stage.h"
#include "resample/taps.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace pixfeed::bindings {
namespace {

using namespace resample;

// (start in the source, length, origin, extent, resized, first, count, place in the canvas)
using AxisTuple = std::tuple<int64_t, int64_t, double, double, int64_t, int64_t, int64_t, int64_t>;

Axis axis_of(const AxisTuple& axis) {
  const auto [start, length, origin, extent, resized, first, count, place] = axis;
  return {length, origin, extent, resized, first, count};
}

// Never changes, so threads may share it.
struct BoundStage {
  Stage stage;
  nb::bytes table, formulas, fill;  // empty for none

  BoundStage(const Method& method, const AxisTuple& vertical, const AxisTuple& horizontal, bool mirror, nb::bytes values,
             nb::bytes equivalents, nb::bytes border, int64_t most_pixels)
      : table(std::move(values)), formulas(std::move(equivalents)), fill(std::move(border)) {
    const auto bytes_of = [](const nb::bytes& b) { return b.size() ? static_cast<const uint8_t*>(b.data()) : nullptr; };
    stage = {std::get<0>(vertical), std::get<0>(horizontal), axis_of(vertical), axis_of(horizontal), method, mirror,
             std::get<7>(vertical), std::get<7>(horizontal), bytes_of(table), bytes_of(fill),
             reinterpret_cast<const Formula*>(bytes_of(formulas)), most_pixels};
  }

  View checked(const Image& canvas) const {
    const View view = canvas.view();
    const size_t pixel = static_cast<size_t>(view.channels) * static_cast<size_t>(view.sample_size);
    if ((stage.table && table.size() != 256 * pixel) || (stage.fill && fill.size() != pixel) ||
        (stage.formulas && (!stage.table || formulas.size() != view.channels * sizeof(Formula))))
      throw std::invalid_argument("the table or the fill does not fit the canvas");
    return view;
  }
};

// Tells a limit apart from a wrong argument, which nanobind would both turn into ValueError.
template <class Body>
void without_gil(Body body) {
  try {
    nb::gil_scoped_release released;
    body();
  } catch (const std::length_error& error) {
    throw std::overflow_error(error.what());
  }
}

void run_array(const BoundStage& bound, nb::handle source, nb::handle canvas) {
  const Image in(source, 0), out(canvas, PyBUF_WRITABLE);
  const View from = in.view(), to = bound.checked(out);
  without_gil([&] { run(bound.stage, from, to); });
}

bool run_jpeg(const BoundStage& bound, const JpegFile& file, int reduce, int orientation, nb::handle canvas) {
  const Image out(canvas, PyBUF_WRITABLE);
  const View to = bound.checked(out);
  try {
    without_gil([&] {
      const auto reader = file.reader(reduce);
      const auto reduced = [&](int64_t side) { return (side + reduce - 1) / reduce; };
      const jpeg::Header& header = file.header;
      run(bound.stage, {*reader, reduced(header.height), reduced(header.width), header.channels, orientation}, to);
    });
  } catch (const Declined&) {
    return false;
  }
  return true;
}

std::vector<int32_t> picks(Sampling sampling, int64_t length, double extent, int64_t resized, int64_t first, int64_t count) {
  if (length < 1 || length > INT32_MAX || !(extent > 0 && extent <= INT32_MAX) || resized > INT32_MAX || first < 0 ||
      count < 1 || count > resized - first)
    throw std::invalid_argument("the wanted outputs must lie inside the resized axis");
  Method method;
  method.sampling = sampling;
  return make_taps(method, {length, 0, extent, resized, first, count}, false).first;
}

void register_method(nb::module_& module) {
#define PIXFEED_VALUE(Enum, name) .value(#name, Enum::name)
#define SAMPLING(name) PIXFEED_VALUE(Sampling, name)
#define FILTER(name) PIXFEED_VALUE(Filter, name)
#define ARITHMETIC(name) PIXFEED_VALUE(Arithmetic, name)
#define ROUNDING(name) PIXFEED_VALUE(Rounding, name)
  nb::enum_<Sampling>(module, "Sampling") SAMPLING(identity)
      SAMPLING(pillow_nearest) SAMPLING(pillow_nearest_16bit) SAMPLING(pillow_window)
      SAMPLING(torch_nearest) SAMPLING(torch_nearest_exact) SAMPLING(torch_window_single) SAMPLING(torch_point)
      SAMPLING(torch_point_single)
      SAMPLING(opencv_nearest) SAMPLING(opencv_point) SAMPLING(opencv_linear) SAMPLING(opencv_linear_exact)
      SAMPLING(opencv_area) SAMPLING(opencv_area_blocks) SAMPLING(opencv_area_enlarging)
      SAMPLING(tensorflow_linear) SAMPLING(tensorflow_cubic) SAMPLING(tensorflow_area) SAMPLING(tensorflow_window)
      SAMPLING(tensorflow_point)
      SAMPLING(stb) SAMPLING(hasktorch_nearest);
  nb::enum_<Filter>(module, "Filter") FILTER(box) FILTER(linear) FILTER(hamming) FILTER(cubic) FILTER(sharp_cubic)
      FILTER(lanczos3);
  nb::enum_<Arithmetic>(module, "Arithmetic") ARITHMETIC(pick) ARITHMETIC(fixed22) ARITHMETIC(fixed16)
      ARITHMETIC(doubles) ARITHMETIC(doubles_uint16) ARITHMETIC(singles) ARITHMETIC(lerp) ARITHMETIC(opencv_linear)
      ARITHMETIC(block_mean);
  nb::enum_<Rounding>(module, "Rounding") ROUNDING(none) ROUNDING(half_even) ROUNDING(half_up);

  nb::class_<Method>(module, "Method")
      .def(nb::init<Sampling, Filter, Arithmetic, Rounding, bool, bool>(), "sampling"_a, "filter"_a, "arithmetic"_a,
           "rounding"_a, "vertical_first"_a, "premultiply"_a);
}

}  // namespace

void register_resample(nb::module_& module) {
  register_method(module);
  nb::class_<BoundStage>(module, "Stage")
      .def(nb::init<const Method&, const AxisTuple&, const AxisTuple&, bool, nb::bytes, nb::bytes, nb::bytes, int64_t>(), "method"_a,
           "vertical"_a, "horizontal"_a, "mirror"_a, "table"_a, "formulas"_a, "fill"_a, "most_pixels"_a)
      .def("run", &run_array, "source"_a, "canvas"_a, "Raises OverflowError past a limit.")
      .def("run_jpeg", &run_jpeg, "file"_a, "reduce"_a, "orientation"_a, "canvas"_a,
           "False if the file is left to the library decoder.");
  module.def("picks", &picks, "sampling"_a, "length"_a, "extent"_a, "resized"_a, "first"_a, "count"_a,
             "The source pixel that a nearest rule takes for each output.");
}

}  // namespace pixfeed::bindings
