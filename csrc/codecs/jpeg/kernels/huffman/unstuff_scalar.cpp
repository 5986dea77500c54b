#include <cstring>

#include "codecs/jpeg/kernels/kernels.h"

namespace pixfeed::jpeg::scalar {

size_t unstuff(const uint8_t*& source, const uint8_t* stop, const uint8_t* end, uint8_t* out) {
  uint8_t* to = out;
  while (source < stop) {
    const auto* const escape = static_cast<const uint8_t*>(std::memchr(source, 0xff, stop - source));
    const size_t plain = (escape ? escape : stop) - source;
    std::memcpy(to, source, plain);
    source += plain, to += plain;
    if (!escape || end - source < 2 || source[1] != 0) break;
    *to++ = 0xff;
    source += 2;
  }
  return to - out;
}

}  // namespace pixfeed::jpeg::scalar
