#pragma once

#include <nanobind/nanobind.h>

#include <stdexcept>

#include "resample/stage.h"

namespace pixfeed::bindings {

// A (height, width, channels) array. The buffer protocol takes any strides and float16, and costs less than DLPack.
class Image {
 public:
  Image(nanobind::handle array, int access) {
    if (PyObject_GetBuffer(array.ptr(), &buffer_, PyBUF_STRIDES | access) != 0) throw nanobind::python_error();
  }
  Image(const Image&) = delete;
  ~Image() { PyBuffer_Release(&buffer_); }

  resample::View view() const {
    const Py_ssize_t size = buffer_.itemsize, *shape = buffer_.shape, *steps = buffer_.strides;
    if (buffer_.ndim != 3 || shape[2] < 1 || shape[2] > INT32_MAX || (size != 1 && size != 2 && size != 4 && size != 8))
      throw std::invalid_argument("expected an array of (height, width, channels)");
    return {static_cast<uint8_t*>(buffer_.buf), shape[0], shape[1], static_cast<int>(shape[2]), static_cast<int>(size),
            steps[0], steps[1], steps[2]};
  }

 private:
  Py_buffer buffer_;
};

}  // namespace pixfeed::bindings
