#include "codecs/codec.h"

#include <cstdlib>

#include "codecs/jpeg/decoder.h"
#include "codecs/png/file.h"
#include "codecs/strips/strips.h"

namespace pixfeed::codec {

bool is_enabled(Container container) {
  constexpr const char* kSwitches[] = {"PIXFEED_FAST_JPEG", "PIXFEED_FAST_PNG", "PIXFEED_FAST_BMP", "PIXFEED_FAST_TIFF"};
  const char* value = std::getenv(kSwitches[int(container)]);
  return !value || std::string_view(value) != "0";
}

std::unique_ptr<File> open(Bytes file) {
  for (const auto open_as : {jpeg::open, png::open, strips::open_bmp, strips::open_tiff})
    if (auto opened = open_as(file)) return opened;
  return nullptr;
}

}  // namespace pixfeed::codec
