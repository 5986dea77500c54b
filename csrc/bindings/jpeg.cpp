#include "bindings/jpeg.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>

#include "bindings/module.h"

namespace nb = nanobind;

namespace pixfeed::bindings {
namespace {

using Pixels = nb::ndarray<uint8_t, nb::ndim<3>, nb::c_contig, nb::device::cpu>;

std::optional<JpegFile> open_jpeg(nb::bytes data) {
  if (!jpeg::available()) return {};
  const auto header = jpeg::parse_header({static_cast<const uint8_t*>(data.data()), data.size()});
  if (!header) return {};
  return JpegFile{std::move(data), *header};
}

std::optional<nb::bytes> exif(const JpegFile& file) {
  if (!file.header.exif.data) return {};
  return nb::bytes(file.header.exif.data, file.header.exif.size);
}

bool decode_into(const JpegFile& file, Pixels out, int reduce, bool bgr) {
  const jpeg::Header& header = file.header;
  if (reduce != 1 && reduce != 2 && reduce != 4 && reduce != 8) throw nb::value_error("reduce must be 1, 2, 4 or 8");
  if (out.shape(0) != size_t(jpeg::reduced(header.height, reduce)) ||
      out.shape(1) != size_t(jpeg::reduced(header.width, reduce)) || out.shape(2) != size_t(header.channels))
    throw nb::value_error("out must have the shape of the reduced image");
  nb::gil_scoped_release unlocked;
  try {
    jpeg::decode(header, reduce, bgr, out.data());
    return true;
  } catch (const Declined&) {
    return false;
  }
}

}  // namespace

void register_jpeg(nb::module_& module) {
  nb::class_<JpegFile>(module, "JpegFile")
      .def_prop_ro("height", [](const JpegFile& file) { return file.header.height; })
      .def_prop_ro("width", [](const JpegFile& file) { return file.header.width; })
      .def_prop_ro("channels", [](const JpegFile& file) { return file.header.channels; })
      .def_prop_ro("orientation", [](const JpegFile& file) { return file.header.orientation; })
      .def_prop_ro("exif", &exif)
      .def("decode_into", &decode_into, nb::arg("out").noconvert(), nb::arg("reduce"), nb::arg("bgr"));
  module.def("open_jpeg", &open_jpeg, nb::arg("data"));
}

}  // namespace pixfeed::bindings
