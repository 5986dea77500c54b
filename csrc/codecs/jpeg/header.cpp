#include "codecs/jpeg/header.h"

#include "codecs/orientation.h"

namespace pixfeed::jpeg {
namespace {

using namespace std::string_view_literals;

constexpr int kLargestSide = 65500;  // libjpeg refuses more

// Whether a segment stops between the first segments of a JPEG inside it. If its length is damaged, what seems to
// follow is the rest of its thumbnail. But some editors write such a stub, too.
bool ends_in_thumbnail(Bytes payload) {
  constexpr size_t kLongestHeader = 1024;  // of a thumbnail, up to its frame
  const std::string_view text = text_of(payload);
  size_t start = payload.size > kLongestHeader ? payload.size - kLongestHeader : 0;
  for (; (start = text.find("\xff\xd8"sv, start)) != text.npos; start += 2) {
    Bytes rest = after(payload, start + 2);
    while (take_segment(rest)) continue;
    if (rest.size == 0) return true;
  }
  return false;
}

// Each method reads one segment's payload, and returns false to leave the file to the library.
class Parser {
 public:
  std::optional<Header> parse(Bytes rest) {
    if (!starts_with(rest, "\xff\xd8"sv)) return {};
    rest = after(rest, 2);
    for (Bytes from_marker = rest; const auto next = take_segment(rest); from_marker = rest) {
      if (!segment(next->marker, next->payload)) return {};
      if (next->marker != kStartOfScan) continue;
      if (maybe_thumbnail_ && text_of(rest).find("\xff\xd9"sv) != rest.size - 2) return {};  // more follows its end
      header_.scan = header_.progressive ? from_marker : rest;
      header_.orientation = several_exifs_ ? 0 : codec::find_orientation(header_.exif, xmp_);
      // A block takes two bits at least, so a short file cannot make its reader allocate a huge image. A progressive
      // one takes a single bit, and those that only fill an MCU, at most half, may take none.
      const size_t blocks = size_t(header_.mcu_rows()) * header_.mcu_columns() * header_.blocks_per_mcu();
      if (rest.size < blocks / (header_.progressive ? 16 : 4)) return {};
      return header_;
    }
    return {};
  }

 private:
  bool segment(int marker, Bytes payload) {
    maybe_thumbnail_ |= marker >= kApp0 && ends_in_thumbnail(payload);
    switch (marker) {
      case kBaselineFrame: return frame(payload, false);
      case kProgressiveFrame: return frame(payload, true);
      case kHuffmanTables: return header_.tables.read_codes(payload);
      case kQuantizers: return quantizers(payload);
      case kRestartInterval: return header_.tables.read_restart_interval(payload);
      case kStartOfScan: return components() && (header_.progressive || baseline_scan(payload));
      case kApp0: return !starts_with(payload, "JFIF"sv) || (payload.size >= 14 && payload.data[5] == 1);
      case kApp1: return metadata(payload);
      case kApp2: header_.has_profile |= starts_with(payload, "ICC_PROFILE\0"sv); return true;
      case kApp14: return adobe(payload);
      default: return marker == kComment || (marker >= kApp0 && marker <= kApp15);
    }
  }

  bool frame(Bytes payload, bool progressive) {
    if (frame_components_ || payload.size < 6 || payload.data[0] != 8) return false;
    header_.progressive = progressive;
    header_.height = big_endian(payload.data + 1);
    header_.width = big_endian(payload.data + 3);
    header_.channels = payload.data[5];
    if (header_.height < 1 || header_.height > kLargestSide) return false;
    if (header_.width < 1 || header_.width > kLargestSide) return false;
    if (payload.size != size_t(6 + 3 * header_.channels)) return false;

    // Each component has three bytes: its name, its sampling factors and its quantizers.
    const uint8_t* const c = frame_components_ = payload.data + 6;
    header_.across = header_.down = 1;
    if (header_.channels == 1) return c[1] == 0x11 || c[1] == 0x21 || c[1] == 0x22;  // a lone component has no MCUs
    if (header_.channels != 3) return false;
    header_.across = c[1] >> 4;
    header_.down = c[1] & 15;
    const bool distinct = c[0] != c[3] && c[0] != c[6] && c[3] != c[6];
    const bool named_rgb = c[0] == 'R' && c[3] == 'G' && c[6] == 'B';
    return distinct && !named_rgb && (c[1] == 0x11 || c[1] == 0x21 || c[1] == 0x22) && c[4] == 0x11 && c[7] == 0x11;
  }

  bool quantizers(Bytes payload) {
    for (; payload.size > 0; payload = after(payload, 65)) {
      if (payload.size < 65 || payload.data[0] > 3) return false;  // also 16-bit tables, which are not baseline
      quantizers_[payload.data[0]] = payload.data + 1;
    }
    return true;
  }

  bool metadata(Bytes payload) {
    if (starts_with(payload, "http://ns.adobe.com/xap/1.0/\0"sv)) xmp_ = payload;
    if (!starts_with(payload, "Exif\0\0"sv)) return true;
    if (header_.exif.data) several_exifs_ = true;
    else header_.exif = payload;
    return true;
  }

  bool adobe(Bytes payload) {
    if (!starts_with(payload, "Adobe"sv)) return true;
    if (payload.size < 12) return false;
    other_colours_ |= payload.data[11] != 1;
    return true;
  }

  bool components() {
    if (!frame_components_ || (other_colours_ && header_.channels == 3)) return false;
    for (int i = 0; i < header_.channels; ++i) {
      const uint8_t* const declared = frame_components_ + 3 * i;
      if (declared[2] > 3 || !quantizers_[declared[2]]) return false;
      header_.components[i] = {declared[0], quantizers_[declared[2]], {}, {}};
    }
    return true;
  }

  bool baseline_scan(Bytes payload) {
    const int channels = header_.channels;
    if (payload.size != size_t(4 + 2 * channels) || payload.data[0] != channels) return false;
    for (int i = 0; i < channels; ++i) {
      Component& component = header_.components[i];
      const uint8_t* const coded = payload.data + 1 + 2 * i;
      const int dc = coded[1] >> 4, ac = coded[1] & 15;
      if (coded[0] != component.name || dc > 3 || ac > 3) return false;
      component.dc_codes = header_.tables.dc_codes[dc];
      component.ac_codes = header_.tables.ac_codes[ac];
      if (!component.dc_codes.data || !component.ac_codes.data) return false;
    }
    return starts_with(after(payload, 1 + 2 * channels), "\0\x3f\0"sv);  // all 64 coefficients at full precision
  }

  Header header_{};
  const uint8_t* frame_components_ = nullptr;
  const uint8_t* quantizers_[4] = {};
  Bytes xmp_;
  bool several_exifs_ = false, other_colours_ = false, maybe_thumbnail_ = false;
};

}  // namespace

std::optional<Header> parse_header(Bytes file) { return Parser().parse(file); }

}  // namespace pixfeed::jpeg
