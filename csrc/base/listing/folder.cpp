#include "base/listing/folder.h"

#ifndef _WIN32

#include <dirent.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <string_view>
#include <vector>

namespace pixfeed::listing {
namespace {

std::string sorted(const std::string& names) {
  std::vector<std::string_view> views;
  for (size_t start = 0; start < names.size(); start += views.back().size() + 1) views.emplace_back(&names[start]);
  std::sort(views.begin(), views.end());
  std::string result;
  result.reserve(names.size());
  for (const std::string_view name : views) result.append(name.data(), name.size() + 1);
  return result;
}

}  // namespace

int read(const char* path, Folder& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(path), closedir);
  if (!stream) return errno;
  for (;;) {
    errno = 0;
    const dirent* entry = readdir(stream.get());
    if (!entry) break;
    (entry->d_type == DT_REG ? folder.files : folder.others).append(entry->d_name, std::strlen(entry->d_name) + 1);
  }
  if (errno) return errno;
  folder.files = sorted(folder.files);
  return 0;
}

}  // namespace pixfeed::listing

#endif
