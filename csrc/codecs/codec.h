// The one interface to the native decoders. A file that they do not take is left to Python's readers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "codecs/interleaved/kernels.h"
#include "kernels/resample/row_reader.h"

namespace pixfeed::codec {

// A stretch of a file.
struct Bytes {
  const uint8_t* data = nullptr;
  size_t size = 0;
};

static inline std::string_view text_of(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data), bytes.size}; }
static inline bool starts_with(Bytes bytes, std::string_view start) { return text_of(bytes).substr(0, start.size()) == start; }

// Of `size` bytes, up to four.
static inline uint32_t number_at(const uint8_t* bytes, int size, bool is_little_endian = false) {
  uint32_t value = 0;
  for (int i = 0; i < size; ++i) value = value << 8 | bytes[is_little_endian ? size - 1 - i : i];
  return value;
}

enum class Container { jpeg, png, bmp, tiff };
constexpr std::array<const char*, 4> kContainerNames = {"JPEG", "PNG", "BMP", "TIFF"};

using Colour = std::array<uint8_t, 3>;
using Background = std::optional<Colour>;  // what transparent pixels go over; without one, alpha is dropped

// Where removing alpha leaves colours that are all this close, the picture may have been lost. The file is then
// declined, because Python must look at all of it to tell.
constexpr int kFlatLevels = 2;

struct Header {
  Container container;
  int64_t height, width;     // as stored
  int channels;              // of the reader's rows: 1 for grey, 3 for RGB
  int orientation;           // 1 to 8, or 0 where the metadata is not plain and Python must be asked
  bool reducible = false;    // it can be read at 1/2, 1/4 or 1/8 scale
  bool transparent = false;  // it has alpha, which the reader removes
  bool deep = false;         // it has more than 8 bits a sample, of which the reader keeps the highest
  bool has_profile = false;  // it may embed a colour profile
};

// What a whole image can be decoded to. Channels are interleaved, and only `samples` can be wider than a byte.
enum class Form {
  grey,     // for an image of one channel; alpha is removed
  rgb,      // grey is repeated, and alpha removed
  bgr,      // likewise
  rgba,     // alpha is 255 where the file has none
  samples,  // the header's channels, then alpha if it is transparent; uint16 if it is deep
  indices,  // positions in the palette
};

inline size_t pixel_bytes(const Header& header, Form form) {
  if (form == Form::samples) return size_t(header.channels + header.transparent) << int(header.deep);
  return form == Form::rgba ? 4 : form == Form::rgb || form == Form::bgr ? 3 : 1;
}

// From stored pixels of `bytes` each, which begin with 1 or 3 `colours` and have no alpha that is wanted.
inline interleaved::Arrangement arrangement(int bytes, int colours, bool is_bgr, Form form) {
  const uint8_t last = uint8_t(colours - 1), red = is_bgr != (form == Form::bgr) ? last : 0;
  const int written = form == Form::samples ? colours : form == Form::rgba ? 4 : form == Form::grey ? 1 : 3;
  return {bytes, written, {red, uint8_t(last / 2), uint8_t(last - red), interleaved::Arrangement::kOpaque}};
}

// A file whose header has been read. It points into the file's bytes, which must outlive it, and never changes.
class File {
 public:
  explicit File(const Header& parsed) : header(parsed) {}
  virtual ~File() = default;

  // The image at 1/reduce scale, with its sides rounded up. This object must outlive the reader.
  virtual std::unique_ptr<RowReader> reader(int reduce, const Background& background) const = 0;

  // Writes the whole image at that scale, and nothing past it. Throws Declined for irregular data, and at once for a
  // form that this file does not give.
  virtual void decode(Form form, int reduce, const Background& background, uint8_t* pixels) const = 0;

  const Header header;
};

// False where PIXFEED_FAST_JPEG or its like is 0. It reads the environment, so call it with the GIL held.
bool is_enabled(Container container);

// Null where the file is left to Python. It allocates nothing in proportion to the image.
std::unique_ptr<File> open(Bytes file);

}  // namespace pixfeed::codec
