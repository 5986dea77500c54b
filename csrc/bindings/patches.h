// A NumPy view as the place of a picture, or of its patches.
#pragma once

#include "batch/sample.h"
#include "bindings/image.h"

namespace pixfeed::bindings {

// The array is (height, width, channels), or has eight axes: for the rows and then the columns, those of groups, of
// patches in a group and of pixels in a patch; then the channels and the repeats.
inline void set_destination(batch::Output& output, nanobind::handle array) {
  if (const std::optional<ArrayView> image = array_view(array, PyBUF_WRITABLE)) return void(output.destination = image->view);
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_STRIDES) != 0) throw nanobind::python_error();
  run::PatchLayout::Axis axes[8]{};
  for (int k = 0; k < 8 && k < buffer.ndim; ++k) axes[k] = {buffer.shape[k], buffer.strides[k]};
  PyBuffer_Release(&buffer);
  const nanobind::slice whole(PY_SSIZE_T_MAX);
  const nanobind::object first = array[nanobind::make_tuple(0, 0, whole, 0, 0, whole, whole, 0)];
  output.patches = {image_view(first, PyBUF_WRITABLE), axes[0], axes[3], axes[1], axes[4], axes[7]};
  output.destination = output.patches->picture();
}

}  // namespace pixfeed::bindings
