// How a decoder hands rows to the resampler, so that no whole decoded image is ever held.
#pragma once

#include <cstdint>
#include <exception>

#include "base/image/view.h"

namespace pixfeed {

// Thrown by a reader, from any call, to leave the file to the library decoder.
struct Declined : std::exception {};

static inline void expect(bool regular) {
  if (!regular) throw Declined();
}

// Coordinates are those of the stored image, before any EXIF orientation.
class RowReader {
 public:
  // A reader may write this many bytes past the end of each plane.
  static constexpr int kSlack = 64;

  virtual ~RowReader() = default;

  // Called once, first, with a window inside the image that is not empty.
  virtual void start(const Window& window) = 0;

  // Writes the window's columns of image row y, one plane per channel (grey, or R, G and B).
  // Each call has a larger y than the one before; rows may be passed over.
  virtual void read(int64_t y, uint8_t* const* planes) = 0;

  // Called last. Checks the rest of the file, so that damage outside the window is noticed too.
  virtual void finish() = 0;
};

}  // namespace pixfeed
