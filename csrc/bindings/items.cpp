// Passes over a batch's items that Python would make with the GIL held ten times as long.
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include "bindings/module.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace pixfeed::bindings {
namespace {

using List = nb::typed<nb::list, nb::any>;
using Indices = nb::ndarray<const int64_t, nb::ndim<1>, nb::device::cpu>;

bool is_path_or_bytes(PyObject* object) {
  return PyUnicode_Check(object) || PyBytes_Check(object) || nb::hasattr(nb::handle(object).type(), "__fspath__");
}

// An int64 array if they are all integers that fit one.
nb::object collated(const nb::list& labels) {
  const npy_intp count = npy_intp(labels.size());
  const nb::object array = nb::steal(PyArray_SimpleNew(1, &count, NPY_INT64));
  if (!array) throw nb::python_error();
  int64_t* next = static_cast<int64_t*>(PyArray_DATA(reinterpret_cast<PyArrayObject*>(array.ptr())));
  for (const nb::handle label : labels) {
    int overflow = 0;
    if (!PyLong_CheckExact(label.ptr())) return labels;
    *next++ = PyLong_AsLongLongAndOverflow(label.ptr(), &overflow);
    if (overflow) return labels;
  }
  return array;
}

std::optional<std::pair<List, nb::typed<nb::object, nb::any>>> take_pairs(nb::handle items, const Indices& indices) {
  if (!PyList_Check(items.ptr()) && !PyTuple_Check(items.ptr())) return {};
  nb::list sources, labels;
  for (size_t row = 0; row < indices.size(); ++row) {
    if (indices(row) < 0 || indices(row) >= PySequence_Fast_GET_SIZE(items.ptr())) return {};
    PyObject* const item = PySequence_Fast_GET_ITEM(items.ptr(), indices(row));
    const bool is_pair = (PyTuple_CheckExact(item) || PyList_CheckExact(item)) && PySequence_Fast_GET_SIZE(item) == 2;
    if (!is_pair && !PyArray_CheckExact(item) && !is_path_or_bytes(item)) return {};
    sources.append(nb::handle(is_pair ? PySequence_Fast_GET_ITEM(item, 0) : item));
    labels.append(nb::handle(is_pair ? PySequence_Fast_GET_ITEM(item, 1) : Py_None));
  }
  return {{sources, collated(labels)}};
}

// For each row, `prefix` and then one name from each block: (names that end in zeros, where each starts, the rows' indices).
List take_names(const nb::bytes& prefix, const std::vector<std::tuple<nb::bytearray, Indices, Indices>>& blocks) {
  nb::list names;
  std::string name;
  for (size_t row = 0; row < std::get<2>(blocks.at(0)).size(); ++row) {
    name.assign(prefix.c_str(), prefix.size());
    for (const auto& [data, starts, indices] : blocks) {
      if (size_t(indices(row)) >= starts.size() - 1) throw nb::index_error("an index is outside the dataset");
      name += data.c_str() + starts(indices(row));
    }
    const nb::object text = nb::steal(PyUnicode_DecodeFSDefaultAndSize(name.data(), Py_ssize_t(name.size())));
    if (!text) throw nb::python_error();
    names.append(text);
  }
  return names;
}

std::pair<const char*, const char*> bounds_of(PyObject* object) {
  PyArrayObject* const array = reinterpret_cast<PyArrayObject*>(object);
  const char *first = PyArray_BYTES(array), *end = first + PyArray_ITEMSIZE(array);
  for (int axis = 0; axis < PyArray_NDIM(array); ++axis)
    (PyArray_STRIDE(array, axis) < 0 ? first : end) += PyArray_STRIDE(array, axis) * (PyArray_DIM(array, axis) - 1);
  return {first, end};
}

std::vector<size_t> may_overlap(const List& sources, nb::handle out) {
  std::vector<size_t> rows;
  if (!PyArray_Check(out.ptr())) return rows;
  const auto [first, end] = bounds_of(out.ptr());
  const auto overlaps = [first = first, end = end](const auto& other) { return other.first < end && first < other.second; };
  for (size_t row = 0; row < sources.size(); ++row) {
    PyObject* const source = PyList_GET_ITEM(sources.ptr(), row);
    if (PyArray_Check(source) ? overlaps(bounds_of(source)) : !is_path_or_bytes(source)) rows.push_back(row);
  }
  return rows;
}

}  // namespace

void register_items(nb::module_& module) {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
  module.def("take_pairs", &take_pairs, "items"_a, "indices"_a,
             "The sources and labels of these items of a list. None unless each is a pair, or a path, bytes or an array alone.");
  module.def("take_names", &take_names, "prefix"_a, "blocks"_a);
  module.def("may_overlap", &may_overlap, "sources"_a, "out"_a, "The rows of the sources that may share memory with the array `out`.");
}

}  // namespace pixfeed::bindings
