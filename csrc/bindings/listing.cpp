// Reads a folder. In Python, making an object for each entry and sorting them takes longer than the kernel does.

#include <nanobind/nanobind.h>

#include "bindings/module.h"

#ifdef _WIN32

namespace pixfeed::bindings {
void register_listing(nanobind::module_&) {}
}  // namespace pixfeed::bindings

#else

#include <dirent.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace nb = nanobind;

namespace pixfeed::bindings {
namespace {

// Every name is followed by a zero byte.
struct Listing {
  std::string files, others;
};

std::string sorted(const std::string& names) {
  std::vector<std::string_view> views;
  for (size_t start = 0; start < names.size(); start += views.back().size() + 1) views.emplace_back(&names[start]);
  std::sort(views.begin(), views.end());
  std::string result;
  result.reserve(names.size());
  for (const std::string_view name : views) result.append(name.data(), name.size() + 1);
  return result;
}

// Returns errno.
int read_folder(const char* path, Listing& listing) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path), closedir);
  if (!folder) return errno;
  for (;;) {
    errno = 0;
    const dirent* entry = readdir(folder.get());
    if (!entry) return errno;
    (entry->d_type == DT_REG ? listing.files : listing.others).append(entry->d_name, std::strlen(entry->d_name) + 1);
  }
}

nb::tuple list_folder(const nb::bytes& path) {
  const char* name = path.c_str();
  if (std::strlen(name) != path.size()) throw nb::value_error("embedded null byte");
  Listing listing;
  int error;
  {
    nb::gil_scoped_release unlocked;
    error = read_folder(name, listing);
    listing.files = sorted(listing.files);
  }
  if (error) {
    errno = error;
    PyErr_SetFromErrnoWithFilename(PyExc_OSError, name);
    throw nb::python_error();
  }
  return nb::make_tuple(nb::bytes(listing.files.data(), listing.files.size()),
                        nb::bytes(listing.others.data(), listing.others.size()));
}

}  // namespace

void register_listing(nb::module_& module) {
  module.def("list_folder", &list_folder, nb::arg("path"),
             nb::sig("def list_folder(path: bytes) -> tuple[bytes, bytes]"),
             "The sorted names of a folder's plain files, and the names of all else. Each ends in a zero byte.");
}

}  // namespace pixfeed::bindings

#endif
