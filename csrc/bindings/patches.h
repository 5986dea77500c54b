// A NumPy view as the place of a picture's patches.
#pragma once

#include "bindings/image.h"
#include "run/patches.h"

namespace pixfeed::bindings {

// Nothing, unless it has eight axes: for the rows and then the columns, those of groups, of patches in a group and of
// pixels in a patch; then the channels and the repeats.
inline std::optional<run::PatchLayout> patch_layout(nanobind::handle array) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_STRIDES | PyBUF_WRITABLE) != 0) throw nanobind::python_error();
  const bool is_patches = buffer.ndim == 8;
  run::PatchLayout::Axis axes[8]{};
  for (int k = 0; is_patches && k < 8; ++k) axes[k] = {buffer.shape[k], buffer.strides[k]};
  PyBuffer_Release(&buffer);
  if (!is_patches) return {};
  const nanobind::slice whole(PY_SSIZE_T_MAX);
  const nanobind::object first = array[nanobind::make_tuple(0, 0, whole, 0, 0, whole, whole, 0)];
  return run::PatchLayout{image_view(first, PyBUF_WRITABLE), axes[0], axes[3], axes[1], axes[4], axes[7]};
}

}  // namespace pixfeed::bindings
