#include "bindings/sources.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/ndarraytypes.h>

#include "bindings/gil.h"
#include "bindings/image.h"
#include "bindings/yuv.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace pixfeed::bindings {
namespace {

using namespace batch;

bool is_a(nb::handle object, nb::handle type) { return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr())); }

// Any other path-like object may be slow to give its path, as one that downloads is, so a worker asks it.
bool is_pathlib_path(nb::handle object) {
  const std::string_view name = Py_TYPE(object.ptr())->tp_name;  // importing pathlib takes milliseconds
  return name == "PosixPath" || name == "WindowsPath";
}

Source file_range(nb::handle path, int64_t offset = 0, int64_t size = -1, decltype(FileRange::identity) identity = {}) {
  PyObject* encoded = nullptr;
  if (!safe_at_exit([&] { return PyUnicode_FSConverter(path.ptr(), &encoded); })) {
    if (!PyErr_ExceptionMatches(PyExc_Exception)) throw nb::python_error();
    PyErr_Clear();
    return Foreign{};
  }
  const auto name = nb::steal<nb::bytes>(encoded);
  return FileRange{{name.c_str(), name.size()}, offset, size, identity};
}

Source byte_span(nb::handle source, std::vector<nb::object>& held) {
  // The view keeps a bytearray from being resized.
  const nb::object view = nb::steal(PyMemoryView_FromObject(source.ptr()));
  if (!view.is_valid()) return PyErr_Clear(), Foreign{};
  const Py_buffer* buffer = PyMemoryView_GET_BUFFER(view.ptr());
  if (!PyBuffer_IsContiguous(buffer, 'C')) return Foreign{};
  held.push_back(view);
  return codec::Bytes{static_cast<const uint8_t*>(buffer->buf), size_t(buffer->len)};
}

// Only plain uint8 pixels. Python converts any other array, or says what is wrong with it.
// The buffer protocol would be most of the time for which a small one holds the GIL.
Source plain_array(const SourceReader& reader, nb::handle object) {
  PyArrayObject* const array = reinterpret_cast<PyArrayObject*>(object.ptr());
  const int rank = PyArray_NDIM(array);
  if (!reader.takes_arrays || rank < 2 || rank > 3 || PyArray_TYPE(array) != NPY_UBYTE) return Foreign{};
  const npy_intp *shape = PyArray_DIMS(array), *steps = PyArray_STRIDES(array), channels = rank == 3 ? shape[2] : 1;
  if (!shape[0] || !shape[1] || !channels || channels > INT32_MAX) return Foreign{};
  uint8_t* const data = static_cast<uint8_t*>(PyArray_DATA(array));
  View view{data, shape[0], shape[1], int(channels), Dtype::uint8, steps[0], steps[1], channels > 1 ? steps[2] : 1};
  if (reader.channels_first && rank == 3) {
    if (view.height > 3) return Foreign{};
    view = {view.data, view.width, view.channels, int(view.height), view.dtype, view.pixel_step, view.channel_step, view.row_step};
  }
  if ((view.channels != 1 && view.channels != reader.options.channels) || view.height > reader.options.max_pixels / view.width)
    return Foreign{};
  return Pixels{reader.bgr ? view.channels_reversed() : view, view.size()};
}

}  // namespace

Source SourceReader::convert(nb::handle source, std::vector<nb::object>& held) const {
  PyObject* object = source.ptr();
  if (PyUnicode_Check(object)) return file_range(source);
  if (is_a(source, array_type)) return plain_array(*this, source);
  if (is_a(source, range_type))
    return file_range(source[0], nb::cast<int64_t>(source[1]), nb::cast<int64_t>(source[2]),
                      nb::cast<decltype(FileRange::identity)>(source[4]));
  if (PyByteArray_Check(object) || PyMemoryView_Check(object)) return byte_span(source, held);
  if (PyBytes_Check(object))
    return codec::Bytes{reinterpret_cast<const uint8_t*>(PyBytes_AS_STRING(object)), size_t(PyBytes_GET_SIZE(object))};
  if (is_a(source, decoded_type)) {
    const auto [height, width] = nb::cast<std::pair<int64_t, int64_t>>(source[1]);
    return Pixels{image_view(nb::object(source[0])), {height, width}, nb::cast<int>(source[2]), nb::cast<int>(source[3])};
  }
  if (takes_arrays && is_a(source, frame_type)) {
    const yuv::Frame frame = yuv_frame(source);
    if (frame.y.height <= options.max_pixels / frame.y.width) return std::make_shared<yuv::Frame>(frame);
  }
  return is_pathlib_path(source) ? file_range(source) : Foreign{};
}

bool SourceReader::is_stable(nb::handle source) const {
  return PyUnicode_Check(source.ptr()) || PyBytes_Check(source.ptr()) || is_a(source, range_type) || is_a(source, decoded_type) ||
         is_pathlib_path(source);
}

void register_sources(nb::module_& module) {
  nb::class_<SourceReader>(module, "SourceReader", "Which sources the engine reads by itself, and how.")
      .def(
          "__init__",
          [](SourceReader* self, const Reading& reading, bool arrays, bool bgr, bool channels_first, nb::type_object array_type,
             nb::type_object range_type, nb::type_object decoded_type, nb::type_object frame_type) {
            new (self) SourceReader{reading, arrays, bgr, channels_first, array_type, range_type, decoded_type, frame_type};
          },
          nb::kw_only(), "reading"_a, "arrays"_a, "bgr"_a, "channels_first"_a, "array_type"_a, "range_type"_a, "decoded_type"_a,
          "frame_type"_a);
}

}  // namespace pixfeed::bindings
