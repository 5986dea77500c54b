// The one interface to the native decoders. A file that they do not take is left to Python's readers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "resample/row_reader.h"

namespace pixfeed::codec {

// A stretch of a file.
struct Bytes {
  const uint8_t* data = nullptr;
  size_t size = 0;
};

enum class Container { jpeg, png };

struct Header {
  Container container;
  int64_t height, width;     // as stored
  int channels;              // of the reader's rows: 1 for grey, 3 for RGB
  int orientation;           // 1 to 8, or 0 where the metadata is not plain and Python must be asked
  bool reducible = false;    // it can be read at 1/2, 1/4 or 1/8 scale
  bool transparent = false;  // it has alpha, which the reader drops
  bool deep = false;         // it has more than 8 bits a sample, of which the reader keeps the highest
  bool has_profile = false;  // it may embed a colour profile
};

// A file whose header has been read. It points into the file's bytes, which must outlive it, and never changes.
class File {
 public:
  explicit File(const Header& parsed) : header(parsed) {}
  virtual ~File() = default;

  // The image at 1/reduce scale, with its sides rounded up. This object must outlive the reader.
  virtual std::unique_ptr<RowReader> reader(int reduce) const = 0;

  const Header header;
};

// Null where the file is left to Python. It allocates nothing in proportion to the image.
std::unique_ptr<File> open(Bytes file);

}  // namespace pixfeed::codec
