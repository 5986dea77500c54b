// Reads a folder. In Python, making an object for each entry and sorting them takes longer than the kernel does.
#pragma once

#include <string>

namespace pixfeed::listing {

// Every name is followed by a zero byte.
struct Folder {
  std::string files;   // the plain files, sorted by their bytes
  std::string others;  // folders, links, and whatever the file system gives no type for
};

// Returns errno. Not for Windows.
int read(const char* path, Folder& folder);

}  // namespace pixfeed::listing
