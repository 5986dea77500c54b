#include "codecs/orientation.h"

namespace pixfeed::codec {
namespace {

using namespace std::string_view_literals;

constexpr int kUnsure = 0, kAbsent = -1;

// Looks through the first directory of the TIFF file that Exif is. JPEG puts a signature before it, and PNG may.
int exif_orientation(Bytes exif) {
  constexpr size_t kEntry = 12;
  constexpr uint64_t kOrientationTag = 0x112, kShortType = 3, kLastType = 13;
  constexpr uint64_t kTypeSizes[kLastType + 1] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4};
  const size_t signature = starts_with(exif, "Exif\0\0"sv) ? 6 : 0;
  if (exif.size < signature + 8) return kUnsure;
  const uint8_t* const tiff = exif.data + signature;
  const uint64_t size = exif.size - signature;
  const bool little_endian = starts_with({tiff, 4}, "II*\0"sv);
  if (!little_endian && !starts_with({tiff, 4}, "MM\0*"sv)) return kUnsure;
  const auto number = [&](uint64_t offset, int length) -> uint64_t { return number_at(tiff + offset, length, little_endian); };

  const uint64_t directory = number(4, 4);
  if (directory < 8 || directory + 2 > size) return kUnsure;
  const uint64_t end = directory + 2 + kEntry * number(directory, 2);
  if (end > size) return kUnsure;
  int found = kAbsent;
  for (uint64_t entry = directory + 2; entry < end; entry += kEntry) {
    const uint64_t type = number(entry + 2, 2), count = number(entry + 4, 4);
    if (type > kLastType) return kUnsure;
    // Pillow stops reading at a value that lies outside the segment.
    const uint64_t length = count * kTypeSizes[type];
    if (length > 4 && number(entry + 8, 4) + length > size) return kUnsure;
    if (number(entry, 2) != kOrientationTag) continue;
    const uint64_t value = number(entry + 8, 2);
    const int orientation = value >= 1 && value <= 8 ? int(value) : 1;
    if ((found != kAbsent && found != orientation) || type != kShortType || count != 1) return kUnsure;
    found = orientation;
  }
  return found;
}

}  // namespace

int find_orientation(Bytes exif, Bytes xmp) {
  const int orientation = exif.data ? exif_orientation(exif) : kAbsent;
  if (orientation != kAbsent) return orientation;
  return text_of(xmp).find("tiff:Orientation") == std::string_view::npos ? 1 : kUnsure;
}

}  // namespace pixfeed::codec
