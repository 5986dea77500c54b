// NumPy arrays as views. The buffer protocol takes any strides and float16, and costs less than DLPack.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <stdexcept>
#include <string_view>

#include "base/image/view.h"

namespace pixfeed::bindings {

// An array's last three axes as (height, width, channels). It is good for as long as the array lives.
struct ArrayView {
  View view;
  int rank;
  int64_t count;   // along the first of four axes
  ptrdiff_t step;  // likewise
};

// Nothing, unless it has 2 to 4 axes, none empty, and a dtype of the core's. Two opaque bytes stand for bfloat16.
inline std::optional<ArrayView> array_view(nanobind::handle array, int access = 0) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_STRIDES | PyBUF_FORMAT | access) != 0) {
    PyErr_Clear();
    return {};
  }
  constexpr std::string_view kFormats[] = {"B", "H", "h", "e", "2x", "f", "d"};  // in the order of Dtype
  const std::string_view format = buffer.format + (buffer.format[0] == '=');     // which marks an unaligned array
  std::optional<ArrayView> result;
  const int rank = buffer.ndim, y = rank == 4;
  const Py_ssize_t *shape = buffer.shape, *steps = buffer.strides;
  for (int dtype = 0; dtype < 7 && rank >= 2 && rank <= 4 && buffer.len > 0; ++dtype) {
    if (format != kFormats[dtype] || (rank > 2 && shape[y + 2] > INT32_MAX)) continue;
    const View view{static_cast<uint8_t*>(buffer.buf),
                    shape[y],
                    shape[y + 1],
                    rank > 2 ? int(shape[y + 2]) : 1,
                    Dtype(dtype),
                    steps[y],
                    steps[y + 1],
                    rank > 2 ? steps[y + 2] : buffer.itemsize};
    result = ArrayView{view, rank, y ? shape[0] : 1, y ? steps[0] : 0};
  }
  PyBuffer_Release(&buffer);
  return result;
}

inline View image_view(nanobind::handle array, int access = 0) {
  const std::optional<ArrayView> found = array_view(array, access);
  if (!found || found->rank > 3) throw std::logic_error("expected an array of (height, width, channels)");
  return found->view;
}

}  // namespace pixfeed::bindings
