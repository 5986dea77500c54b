#include "codecs/codec.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/unique_ptr.h>

#include "bindings/gil.h"
#include "bindings/module.h"

namespace nb = nanobind;

namespace pixfeed::bindings {
namespace {

using codec::Form;
using Pixels = nb::ndarray<nb::ndim<3>, nb::c_contig, nb::device::cpu>;

// It never changes, so threads may share it.
struct CodecFile {
  nb::bytes data;
  std::unique_ptr<codec::File> file;  // points into data
};

std::unique_ptr<CodecFile> open_codec(nb::bytes data) {
  auto file = codec::open({static_cast<const uint8_t*>(data.data()), data.size()});
  if (file && !codec::is_enabled(file->header.container)) return nullptr;
  return file ? std::make_unique<CodecFile>(CodecFile{std::move(data), std::move(file)}) : nullptr;
}

bool decode_into(const CodecFile& opened, Pixels out, Form form, int reduce) {
  const codec::Header& header = opened.file->header;
  if (reduce != 1 && !(header.reducible && (reduce == 2 || reduce == 4 || reduce == 8)))
    throw nb::value_error("reduce must be 1, or for a reducible file 2, 4 or 8");
  const auto reduced = [reduce](int64_t side) { return size_t((side + reduce - 1) / reduce); };
  if (out.shape(0) != reduced(header.height) || out.shape(1) != reduced(header.width) ||
      out.shape(2) * out.itemsize() != codec::pixel_bytes(header, form))
    throw nb::value_error("out must have the shape of the reduced image");
  const WithoutGil unlocked;
  try {
    opened.file->decode(form, reduce, static_cast<uint8_t*>(out.data()));
    return true;
  } catch (const Declined&) {
    return false;
  }
}

template <auto Member> auto field(const CodecFile& opened) { return opened.file->header.*Member; }

const char* container(const CodecFile& opened) { return opened.file->header.container == codec::Container::jpeg ? "JPEG" : "PNG"; }

size_t pixel_bytes(const CodecFile& opened, Form form) { return codec::pixel_bytes(opened.file->header, form); }

}  // namespace

void register_codec(nb::module_& module) {
  using codec::Header;
  nb::enum_<Form>(module, "Form")
      .value("grey", Form::grey)
      .value("rgb", Form::rgb)
      .value("bgr", Form::bgr)
      .value("rgba", Form::rgba)
      .value("samples", Form::samples)
      .value("indices", Form::indices);
  nb::class_<CodecFile>(module, "CodecFile")
      .def_prop_ro("container", &container)
      .def_prop_ro("height", &field<&Header::height>)
      .def_prop_ro("width", &field<&Header::width>)
      .def_prop_ro("channels", &field<&Header::channels>)
      .def_prop_ro("orientation", &field<&Header::orientation>)
      .def_prop_ro("reducible", &field<&Header::reducible>)
      .def_prop_ro("transparent", &field<&Header::transparent>)
      .def_prop_ro("deep", &field<&Header::deep>)
      .def_prop_ro("has_profile", &field<&Header::has_profile>)
      .def("pixel_bytes", &pixel_bytes, nb::arg("form"))
      .def("decode_into", &decode_into, nb::arg("out").noconvert(), nb::arg("form"), nb::arg("reduce"));
  module.def("open_codec", &open_codec, nb::arg("data"), nb::sig("def open_codec(data: bytes) -> CodecFile | None"));
}

}  // namespace pixfeed::bindings
