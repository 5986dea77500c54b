#include "bindings/jpeg.h"

#include <nanobind/stl/optional.h>

#include "bindings/module.h"

namespace nb = nanobind;

namespace pixfeed::bindings {
namespace {

std::optional<JpegFile> open_jpeg(nb::bytes data) {
  if (!jpeg::available()) return {};
  const auto header = jpeg::parse_header({static_cast<const uint8_t*>(data.data()), data.size()});
  if (!header) return {};
  return JpegFile{std::move(data), *header};
}

}  // namespace

void register_jpeg(nb::module_& module) {
  nb::class_<JpegFile>(module, "JpegFile")
      .def_prop_ro("channels", [](const JpegFile& file) { return file.header.channels; });
  module.def("open_jpeg", &open_jpeg, nb::arg("data"));
}

}  // namespace pixfeed::bindings
