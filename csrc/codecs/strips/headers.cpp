#include <algorithm>
#include <cstdlib>

#include "codecs/strips/strips.h"

namespace pixfeed::strips {
namespace {

using namespace std::string_view_literals;

constexpr int64_t kLongestSide = 1 << 24;

// Reads numbers at any place. One that is not inside the file throws Declined.
struct Numbers {
  Bytes file;
  bool is_little_endian;

  Bytes span(uint64_t start, uint64_t size) const {
    if (start > file.size || size > file.size - start) throw Declined();
    return {file.data + start, size_t(size)};
  }

  uint32_t at(uint64_t start, int size) const { return codec::number_at(span(start, size).data, size, is_little_endian); }
};

// The first directory of a TIFF.
class Tags {
 public:
  explicit Tags(const Numbers& numbers) : numbers_(numbers) {
    const uint64_t start = numbers.at(4, 4), end = start + 2 + 12 * numbers.at(start, 2);
    expect(start >= 12 || numbers.at(8, 2) < 256);  // camera raw files have a signature after the header
    expect(numbers.at(end, 4) == 0);                // Python tells further pages from thumbnails
    for (uint64_t entry = start + 2; entry < end; entry += 12) {
      const uint32_t tag = numbers.at(entry, 2);
      expect(entries_.empty() || tag > entries_.back().first);
      entries_.emplace_back(tag, entry);
    }
  }

  bool has(uint32_t tag) const { return find(tag); }
  uint32_t count(uint32_t tag) const { return has(tag) ? numbers_.at(find(tag) + 4, 4) : 0; }

  uint32_t value(uint32_t tag, uint32_t index) const {
    const uint64_t entry = find(tag);
    expect(entry && index < numbers_.at(entry + 4, 4));
    const uint32_t type = numbers_.at(entry + 2, 2);
    expect(type == 3 || type == 4);  // short or long
    const int size = type == 3 ? 2 : 4;
    numbers_.span(start_of(entry, size), uint64_t{numbers_.at(entry + 4, 4)} * size);
    return numbers_.at(start_of(entry, size) + uint64_t{index} * size, size);
  }

  uint32_t single(uint32_t tag, uint32_t absent) const {
    expect(!has(tag) || count(tag) == 1);
    return has(tag) ? value(tag, 0) : absent;
  }

  std::string_view text(uint32_t tag) const { return has(tag) ? text_of(numbers_.span(start_of(find(tag), 1), count(tag))) : ""; }

 private:
  uint64_t find(uint32_t tag) const {
    const auto found = std::lower_bound(entries_.begin(), entries_.end(), std::pair{tag, uint64_t{0}});
    return found != entries_.end() && found->first == tag ? found->second : 0;
  }

  uint64_t start_of(uint64_t entry, int size) const {
    return uint64_t{numbers_.at(entry + 4, 4)} * size <= 4 ? entry + 8 : numbers_.at(entry + 8, 4);
  }

  const Numbers& numbers_;
  std::vector<std::pair<uint32_t, uint64_t>> entries_;  // each tag, and where its entry is
};

}  // namespace

std::unique_ptr<codec::File> open_bmp(Bytes file) try {
  if (!starts_with(file, "BM")) return nullptr;
  const Numbers numbers{file, true};
  const uint32_t start = numbers.at(10, 4), header_size = numbers.at(14, 4), bits = numbers.at(28, 2);
  const int64_t width = int32_t(numbers.at(18, 4)), signed_height = int32_t(numbers.at(22, 4)), height = std::abs(signed_height);
  expect((header_size == 40 || header_size == 108 || header_size == 124) && start >= 14 + header_size);
  expect((bits == 24 || bits == 32) && numbers.at(30, 4) == 0 && std::min(height, width) >= 1 && std::max(height, width) < kLongestSide);
  const size_t stride = size_t(width * bits + 31) / 32 * 4;
  Layout layout{file, int(bits / 8), stride, height, {numbers.span(start, uint64_t(height) * stride)}};
  layout.is_bgr = true;
  layout.is_bottom_up = signed_height > 0;
  return open({codec::Container::bmp, height, width, 3, 1}, std::move(layout));
} catch (const Declined&) {
  return nullptr;
}

std::unique_ptr<codec::File> open_tiff(Bytes file) try {
  enum : uint32_t { kWidth = 256, kHeight, kBits, kCompression, kPhotometric = 262, kFillOrder = 266, kDescription = 270 };
  enum : uint32_t { kStarts = 273, kOrientation, kSamples = 277, kRowsPerStrip, kLengths, kPlanar = 284, kPredictor = 317 };
  enum : uint32_t { kSubfile = 254, kOldSubfile, kSampleFormat = 339, kProfile = 34675, kUncompressed = 1, kLzw = 5 };
  // Tiles, subdirectories, extra samples, a volume's depth, and two marks of camera raw files.
  constexpr uint32_t kForPython[] = {322, 324, 330, 338, 32997, 33422, 50706};
  constexpr uint64_t kBestRatio = 4096;  // of LZW

  const std::string_view signature = text_of(file).substr(0, 4);
  if (signature != "II*\0"sv && signature != "MM\0*"sv) return nullptr;
  const Numbers numbers{file, signature[0] == 'I'};
  const Tags tags(numbers);
  for (const uint32_t tag : kForPython) expect(!tags.has(tag));
  for (const uint32_t tag : {kFillOrder + 0, kPlanar + 0, kOldSubfile + 0}) expect(tags.single(tag, 1) == 1);
  expect((tags.single(kSubfile, 0) & ~2u) == 0 && tags.text(kDescription).find("images=") == std::string_view::npos);  // an ImageJ stack
  const int64_t height = tags.single(kHeight, 0), width = tags.single(kWidth, 0);
  const uint32_t samples = tags.single(kSamples, 1), compression = tags.single(kCompression, kUncompressed);
  const uint32_t predictor = tags.single(kPredictor, 1), orientation = tags.single(kOrientation, 1);
  expect(std::min(height, width) >= 1 && std::max(height, width) < kLongestSide && (samples == 1 || samples == 3));
  expect(tags.single(kPhotometric, 0) == (samples == 1 ? 1 : 2) && orientation >= 1 && orientation <= 8);
  expect(compression == kUncompressed ? predictor == 1 : compression == kLzw && (predictor == 1 || predictor == 2));
  for (uint32_t c = 0; c < samples; ++c)
    expect(tags.value(kBits, c) == 8 && (!tags.has(kSampleFormat) || tags.value(kSampleFormat, c) == 1));

  const int64_t rows = std::min<int64_t>(tags.single(kRowsPerStrip, uint32_t(height)), height);
  Layout layout{file, int(samples), size_t(width) * samples, rows, {}};
  layout.is_lzw = compression == kLzw;
  layout.is_differenced = predictor == 2;
  expect(rows >= 1 && uint64_t(rows) * layout.stride < 1u << 31);
  uint64_t total = 0;
  for (uint32_t strip = 0; strip * rows < height; ++strip) {
    const uint64_t size = uint64_t(std::min(rows, height - strip * rows)) * layout.stride;
    const uint64_t start = tags.value(kStarts, strip), length = layout.is_lzw ? tags.value(kLengths, strip) : size;
    // Strips that share their data could ask for any amount of work.
    expect(start > 0 && size <= kBestRatio * length && (total += length) <= file.size);
    layout.strips.push_back(numbers.span(start, length));
  }
  codec::Header header{codec::Container::tiff, height, width, int(samples), int(orientation)};
  header.has_profile = tags.has(kProfile);
  return open(header, std::move(layout));
} catch (const Declined&) {
  return nullptr;
}

}  // namespace pixfeed::strips
