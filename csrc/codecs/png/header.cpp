#include "codecs/png/header.h"

#include <algorithm>

#include "codecs/orientation.h"
#include "codecs/png/kernels.h"

namespace pixfeed::png {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kSignature = "\x89PNG\r\n\x1a\n";
constexpr size_t kFraming = 12;  // a chunk's length, kind and checksum
constexpr uint32_t kLongestSide = 1 << 24;
constexpr uint64_t kBestRatio = 1032;     // of deflate
constexpr size_t kLongestExif = 1 << 20;  // the Python reader looks no further

bool is_letter(char c) { return (c | 32) >= 'a' && (c | 32) <= 'z'; }

bool checksum_holds(Bytes body) { return active_kernels().crc32(body.data - 4, body.size + 4) == big_endian32(body.data + body.size); }

class Parser {
 public:
  std::optional<Header> parse(Bytes file) {
    for (size_t at = kSignature.size(); file.size - at >= kFraming;) {
      const Bytes body{file.data + at + 8, big_endian32(file.data + at)};
      const std::string_view kind = text_of(Bytes{file.data + at + 4, 4});
      if (body.size > file.size - at - kFraming || (kind == "IHDR") != (at == kSignature.size())) break;
      if (kind == "IEND") return !body.size && checksum_holds(body) ? finished() : std::nullopt;
      if (!take(kind, body)) break;
      at += body.size + kFraming;
    }
    return {};
  }

 private:
  bool take(std::string_view kind, Bytes body) {
    if (kind == "IDAT") return take_pixels(body);
    if (kind == "IHDR") return body.size == 13 && checksum_holds(body) && take_layout(body.data);
    if (kind == "PLTE") return take_table(body, 768, header_.palette) && body.size % 3 == 0;
    if (kind == "tRNS") return take_table(body, 256, header_.transparency);
    // Damage to metadata does no harm, unless it is to the name of a tRNS chunk. The Python reader can tell.
    if (body.size <= 256 && !header_.pixel_chunks.data && !checksum_holds(body)) return false;
    if (kind == "iCCP") header_.has_profile = true;
    if (kind == "eXIf") take_once(body, exif_);
    if (kind == "tEXt" || kind == "zTXt" || kind == "iTXt") take_text(kind, body);
    const bool is_optional = kind[0] & 32;
    return is_optional && std::all_of(kind.begin(), kind.end(), is_letter);
  }

  bool take_layout(const uint8_t* fields) {
    constexpr int kSamples[] = {1, 0, 3, 1, 2, 0, 4};
    const int depth = fields[8], type = fields[9];
    if (type > 6 || !kSamples[type] || fields[10] || fields[11] || fields[12]) return false;
    header_.width = big_endian32(fields);
    header_.height = big_endian32(fields + 4);
    header_.depth = depth;
    header_.samples = kSamples[type];
    is_indexed_ = type == 3;
    const bool is_packed = depth == 1 || depth == 2 || depth == 4;
    return (depth == 8 || (depth == 16 && !is_indexed_) || (is_packed && header_.samples == 1)) &&
           std::min(header_.height, header_.width) >= 1 && std::max(header_.height, header_.width) <= kLongestSide;
  }

  bool take_table(Bytes body, size_t longest, Bytes& table) {
    if (table.data || header_.pixel_chunks.data) return false;
    table = body;
    return body.size >= 1 && body.size <= longest && checksum_holds(body);
  }

  bool take_pixels(Bytes body) {
    Bytes& chunks = header_.pixel_chunks;
    if (!chunks.data) chunks.data = body.data - 8;
    const bool follows_on = chunks.data + chunks.size == body.data - 8;
    chunks.size += body.size + kFraming;
    return follows_on;
  }

  void take_text(std::string_view kind, Bytes body) {
    constexpr std::string_view kXmp = "XML:com.adobe.xmp\0"sv;
    if (starts_with(body, "Raw profile type exif")) is_plain_ = false;
    if (!starts_with(body, kXmp)) return;
    const bool is_deflated = kind == "zTXt" || (kind == "iTXt" && body.size > kXmp.size() && body.data[kXmp.size()]);
    if (is_deflated) is_plain_ = false;
    take_once(body, xmp_);
  }

  void take_once(Bytes body, Bytes& metadata) {
    if (metadata.data) is_plain_ = false;
    metadata = body;
  }

  std::optional<Header> finished() {
    if (!is_indexed_) header_.palette = {};
    else if (!header_.palette.data) return {};
    const size_t key = header_.has_alpha() ? 0 : 2 * header_.samples;
    if (!is_indexed_ && header_.transparency.data && header_.transparency.size != key) return {};
    // This keeps the memory for rows in proportion to the file.
    const uint64_t inflated = uint64_t(header_.height) * (1 + uint64_t{header_.bytes_of(header_.width)});
    if (inflated > kBestRatio * header_.pixel_chunks.size) return {};
    header_.orientation = is_plain_ && exif_.size <= kLongestExif ? codec::find_orientation(exif_, xmp_) : 0;
    return header_;
  }

  Header header_{};
  Bytes exif_, xmp_;
  bool is_indexed_ = false, is_plain_ = true;
};

}  // namespace

std::optional<Header> parse_header(Bytes file) { return starts_with(file, kSignature) ? Parser().parse(file) : std::nullopt; }

Bytes take_chunk(Bytes& chunks) {
  const Bytes body{chunks.data + 8, big_endian32(chunks.data)};
  if (!checksum_holds(body)) throw Declined();
  chunks = {chunks.data + body.size + kFraming, chunks.size - body.size - kFraming};
  return body;
}

}  // namespace pixfeed::png
