#include <nanobind/stl/pair.h>

#include "bindings/image.h"
#include "bindings/module.h"
#include "training/crop.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace pixfeed::bindings {
namespace {

using resample::Method;
using training::Bytes;
using training::View;
using Pair = std::pair<double, double>;

Bytes bytes_of(const nb::bytes& bytes) {
  return {bytes.size() ? static_cast<const uint8_t*>(bytes.data()) : nullptr, bytes.size()};
}

// Never changes, so threads may share it.
class BoundCrop {
 public:
  BoundCrop(Pair scale, Pair ratio, double flip, const Method& method, bool tall_goes_vertical_first, nb::bytes table,
            nb::bytes formulas, bool planar, bool backwards, bool orient, int64_t most_pixels)
      : table_(std::move(table)), formulas_(std::move(formulas)), planar_(planar), backwards_(backwards) {
    crop_ = {{scale.first, scale.second}, {ratio.first, ratio.second}, flip, method, tall_goes_vertical_first,
             bytes_of(table_), bytes_of(formulas_), orient, most_pixels};
  }

  bool from_path(nb::handle path, const nb::bytes& draws, nb::handle row) const {
    PyObject* encoded = nullptr;
    if (!PyUnicode_FSConverter(path.ptr(), &encoded)) {
      PyErr_Clear();
      return false;
    }
    const auto name = nb::steal<nb::bytes>(encoded);
    return attempt(&training::Crop::from_path, name.c_str(), draws, row);
  }

  bool from_bytes(const nb::bytes& file, const nb::bytes& draws, nb::handle row) const {
    return attempt(&training::Crop::from_jpeg, bytes_of(file), draws, row);
  }

  bool from_pixels(nb::handle pixels, const nb::bytes& draws, nb::handle row) const {
    const Image source(pixels, 0);
    return attempt(&training::Crop::from_pixels, source.view(), draws, row);
  }

 private:
  template <class Route, class Source>
  bool attempt(Route route, const Source& source, const nb::bytes& draws, nb::handle row) const {
    const Image out(row, PyBUF_WRITABLE);
    const View canvas = as_rgb_hwc(out.view());
    const Bytes block = bytes_of(draws);
    nb::gil_scoped_release unlocked;
    try {
      (crop_.*route)(source, block, canvas);
      return true;
    } catch (const Declined&) {
    } catch (const std::exception&) {
    }
    return false;
  }

  View as_rgb_hwc(View row) const {
    if (planar_)
      row = {row.data, row.width, row.channels, static_cast<int>(row.height), row.sample_size,
             row.pixel_step, row.channel_step, row.row_step};
    if (backwards_) {
      row.data += (row.channels - 1) * row.channel_step;
      row.channel_step = -row.channel_step;
    }
    return row;
  }

  nb::bytes table_, formulas_;
  bool planar_, backwards_;
  training::Crop crop_;
};

}  // namespace

void register_training_crop(nb::module_& module) {
  nb::class_<BoundCrop>(module, "TrainingCrop", "Each method returns False where it leaves the sample to Python.")
      .def(nb::init<Pair, Pair, double, const Method&, bool, nb::bytes, nb::bytes, bool, bool, bool, int64_t>(),
           "scale"_a, "ratio"_a, "flip"_a, "method"_a, "tall_goes_vertical_first"_a, "table"_a, "formulas"_a,
           "planar"_a, "backwards"_a, "orient"_a, "most_pixels"_a)
      .def("from_path", &BoundCrop::from_path, "path"_a, "draws"_a, "row"_a)
      .def("from_bytes", &BoundCrop::from_bytes, "data"_a, "draws"_a, "row"_a)
      .def("from_pixels", &BoundCrop::from_pixels, "pixels"_a, "draws"_a, "row"_a);
}

}  // namespace pixfeed::bindings
