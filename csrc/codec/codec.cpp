#include "codec/codec.h"

#include "jpeg/file.h"
#include "png/file.h"

namespace pixfeed::codec {

std::unique_ptr<File> open(Bytes file) {
  auto opened = jpeg::open(file);
  return opened ? std::move(opened) : png::open(file);
}

}  // namespace pixfeed::codec
