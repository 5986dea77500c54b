#include <cerrno>
#include <cstring>

#include "bindings/gil.h"
#include "bindings/module.h"
#include "base/listing/folder.h"

namespace nb = nanobind;

namespace pixfeed::bindings {

#ifdef _WIN32

void register_listing(nb::module_&) {}

#else

static nb::tuple list_folder(const nb::bytes& path) {
  const char* name = path.c_str();
  if (std::strlen(name) != path.size()) throw nb::value_error("embedded null byte");
  listing::Folder folder;
  int error;
  {
    const WithoutGil unlocked;
    error = listing::read(name, folder);
  }
  if (error) {
    errno = error;
    PyErr_SetFromErrnoWithFilename(PyExc_OSError, name);
    throw nb::python_error();
  }
  return nb::make_tuple(nb::bytes(folder.files.data(), folder.files.size()), nb::bytes(folder.others.data(), folder.others.size()));
}

void register_listing(nb::module_& module) {
  module.def("list_folder", &list_folder, nb::arg("path"), nb::sig("def list_folder(path: bytes) -> tuple[bytes, bytes]"),
             "The sorted names of a folder's plain files, and the names of all else. Each ends in a zero byte.");
}

#endif

}  // namespace pixfeed::bindings
