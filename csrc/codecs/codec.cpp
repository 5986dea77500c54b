#include "codecs/codec.h"

#include <cstdlib>
#include <string_view>

#include "codecs/jpeg/file.h"
#include "codecs/png/file.h"

namespace pixfeed::codec {

bool is_enabled(Container container) {
  const char* value = std::getenv(container == Container::jpeg ? "PIXFEED_FAST_JPEG" : "PIXFEED_FAST_PNG");
  return !value || std::string_view(value) != "0";
}

std::unique_ptr<File> open(Bytes file) {
  auto opened = jpeg::open(file);
  return opened ? std::move(opened) : png::open(file);
}

}  // namespace pixfeed::codec
