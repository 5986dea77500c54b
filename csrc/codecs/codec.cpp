#include "codecs/codec.h"

#include <cstdlib>
#include <string_view>

#include "codecs/jpeg/file.h"
#include "codecs/png/file.h"
#include "codecs/strips/strips.h"

namespace pixfeed::codec {

interleaved::Arrangement arrangement(int bytes, int colours, bool is_bgr, Form form) {
  const uint8_t last = uint8_t(colours - 1), red = is_bgr != (form == Form::bgr) ? last : 0;
  const int written = form == Form::samples ? colours : form == Form::rgba ? 4 : form == Form::grey ? 1 : 3;
  return {bytes, written, {red, uint8_t(last / 2), uint8_t(last - red), interleaved::Arrangement::kOpaque}};
}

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
