// Feeds damaged files to the BMP and TIFF readers and to the JPEG damage check, and reads back what the PNG writer
// makes. Each input has a buffer of exactly its size, so that a sanitizer sees any access past it.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <random>
#include <vector>

#include "codecs/jpeg/damage.h"
#include "codecs/png/kernels.h"
#include "codecs/png/writer/blocks.h"
#include "codecs/png/writer/writer.h"

using namespace pixfeed;

namespace {

using Buffer = std::vector<uint8_t>;

std::mt19937 engine(1);

int between(int least, int most) { return least + int(engine() % unsigned(most - least + 1)); }

codec::Bytes bytes_of(const Buffer& buffer) { return {buffer.data(), buffer.size()}; }

void require(bool holds, const char* rule) {
  if (!holds) std::printf("broken: %s\n", rule), std::exit(1);
}

void append(Buffer& file, const Buffer& more) { file.insert(file.end(), more.begin(), more.end()); }

void append_little(Buffer& file, std::initializer_list<size_t> words) {
  for (const size_t word : words)
    for (int shift = 0; shift < 32; shift += 8) file.push_back(uint8_t(word >> shift));
}

// Noise of few or many values, with repeats from near and far.
Buffer samples(size_t size) {
  const int values = 1 << between(0, 8), repeat_every = 1 << between(1, 14);
  Buffer result{uint8_t(engine())};
  while (result.size() < size) {
    result.push_back(uint8_t(engine() % values));
    if (engine() % repeat_every) continue;
    const size_t distance = 1 + engine() % result.size();
    for (int i = between(1, 600); i; --i) result.push_back(result[result.size() - distance]);
  }
  return {result.begin(), result.begin() + size};
}

Buffer damaged(Buffer file) {
  constexpr uint8_t kExtremes[] = {0, 1, 0x7f, 0x80, 0xff};
  for (int i = between(0, 3); i && !file.empty(); --i) {
    uint8_t& byte = file[engine() % (engine() % 2 ? file.size() : std::min<size_t>(file.size(), 140))];
    byte = engine() % 2 ? kExtremes[between(0, 4)] : uint8_t(byte ^ 1 << between(0, 7));
  }
  return {file.begin(), file.begin() + (engine() % 8 ? file.size() : engine() % (file.size() + 1))};
}

struct Picture {
  size_t height, width, channels;
  Buffer pixels = samples(height * width * channels);
};

Buffer bmp(const Picture& picture) {
  Buffer file{'B', 'M'};
  append_little(file, {0, 0, 54, 40, picture.width, picture.height, 1 | 24 << 16, 0, 0, 0, 0, 0, 0});
  for (size_t y = picture.height; y--; file.resize(file.size() + picture.width % 4))
    for (size_t i = 0; i < 3 * picture.width; ++i) file.push_back(picture.pixels[3 * picture.width * y + i / 3 * 3 + 2 - i % 3]);
  return file;
}

Buffer lzw(const Buffer& data) {
  Buffer coded;
  std::map<std::pair<int, int>, int> table;
  size_t bit = 0;
  const auto put = [&](int code) {
    const size_t next = 258 + table.size();
    for (int place = next < 512 ? 8 : next < 1024 ? 9 : next < 2048 ? 10 : 11; place >= 0; --place, ++bit) {
      coded.resize(bit / 8 + 1);
      coded.back() |= uint8_t((code >> place & 1) << (7 - bit % 8));
    }
  };
  put(256);
  int string = data[0];
  for (size_t i = 1; i < data.size(); ++i) {
    if (const auto known = table.find({string, data[i]}); known != table.end()) {
      string = known->second;
      continue;
    }
    put(string);
    table.emplace(std::pair{string, data[i]}, int(258 + table.size()));
    if (258 + table.size() == 4094) put(256), table.clear();
    string = data[i];
  }
  put(string);
  return coded;
}

// In two strips, so it needs two rows or more.
Buffer tiff(const Picture& picture) {
  constexpr size_t kLists = 8 + 2 + 10 * 12 + 4, kStrips = kLists + 7 * 4, kLong = 4 << 16;
  const size_t rows = (picture.height + 1) / 2, channels = picture.channels, stride = picture.width * channels;
  const bool is_lzw = engine() % 4, is_differenced = is_lzw && engine() % 2;
  Buffer stored = picture.pixels;
  for (size_t i = 0; is_differenced && i < stored.size(); ++i)
    if (i % stride >= channels) stored[i] -= picture.pixels[i - channels];
  Buffer top(stored.begin(), stored.begin() + rows * stride), bottom(stored.begin() + rows * stride, stored.end());
  if (is_lzw) top = lzw(top), bottom = lzw(bottom);
  Buffer file{'I', 'I', '*', 0, 8, 0, 0, 0, 10, 0};
  const auto tag = [&](size_t number, size_t count, size_t value) { append_little(file, {number | kLong, count, value}); };
  tag(256, 1, picture.width), tag(257, 1, picture.height), tag(258, 3, kLists), tag(259, 1, is_lzw ? 5 : 1);
  tag(262, 1, channels == 1 ? 1 : 2), tag(273, 2, kLists + 12), tag(277, 1, channels), tag(278, 1, rows);
  tag(279, 2, kLists + 20), tag(317, 1, 1 + is_differenced);
  append_little(file, {0, 8, 8, 8, kStrips, kStrips + top.size(), top.size(), bottom.size()});
  append(file, top), append(file, bottom);
  return file;
}

Buffer png_file(const Picture& picture) {
  constexpr uint8_t kColourTypes[] = {0, 0, 4, 2, 6};
  Buffer file{0x89, 'P', 'N', 'G', '\r', '\n', 0x1a, '\n', 0, 0, 0, 13, 'I', 'H', 'D', 'R'};
  png::append_big_endian(file, uint32_t(picture.width)), png::append_big_endian(file, uint32_t(picture.height));
  append(file, {8, kColourTypes[picture.channels], 0, 0, 0});
  png::append_big_endian(file, png::active_kernels().crc32(&file[12], 17));
  append(file, *png::pixel_chunks(picture.pixels.data(), picture.height, {picture.width * picture.channels, picture.channels}));
  append(file, {0, 0, 0, 0, 'I', 'E', 'N', 'D', 0xae, 0x42, 0x60, 0x82});
  return file;
}

// Reads a window by rows, and then the whole image. Empty if the file is declined.
Buffer decoded(const Buffer& bytes, codec::Form form) try {
  const auto file = codec::open(bytes_of(bytes));
  if (!file || file->header.height * file->header.width > 1 << 20) return {};
  const int height = int(file->header.height), width = int(file->header.width), top = between(0, height - 1), left = between(0, width - 1);
  const Window window{top, left, between(1, height - top), between(1, width - left)};
  std::vector<Buffer> planes(3, Buffer(size_t(window.width) + RowReader::kSlack));
  uint8_t* const pointers[] = {planes[0].data(), planes[1].data(), planes[2].data()};
  if (!file->header.transparent) {
    const auto reader = file->reader(1, {});
    reader->start(window);
    for (int y = top; y < top + window.height; y += between(1, 3)) reader->read(y, pointers);
    reader->finish();
  }
  Buffer pixels(size_t(height) * width * codec::pixel_bytes(file->header, form));
  file->decode(form, 1, {}, pixels.data());
  return pixels;
} catch (const Declined&) {
  return {};
}

void try_strips(int longest_side) {
  const Picture picture{size_t(between(2, longest_side)), size_t(between(1, longest_side)), engine() % 2 ? 1u : 3u};
  const Buffer file = picture.channels == 3 && engine() % 3 == 0 ? bmp(picture) : tiff(picture);
  require(decoded(file, codec::Form::samples) == picture.pixels, "a sound BMP or TIFF gives its pixels");
  for (int i = 0; i < 50; ++i) decoded(damaged(file), codec::Form(between(0, 5)));
}

void try_png(int longest_side) {
  Picture picture{size_t(between(1, longest_side)), size_t(between(1, longest_side)), size_t(between(1, 4))};
  const bool is_grey_as_rgb = picture.channels == 3 && engine() % 2;
  for (size_t i = 0; is_grey_as_rgb && i < picture.pixels.size(); ++i) picture.pixels[i] = picture.pixels[i / 3 * 3];
  require(decoded(png_file(picture), codec::Form::samples) == picture.pixels, "a PNG reads as it was written");
}

// One to three scans of noise, whose tables give every four bits a meaning, so that the check gets far into them.
jpeg::Damage try_jpeg() {
  const uint8_t frame = uint8_t(0xc0 + between(0, 3));
  Buffer lead{0xff, frame, 0, 17, 8, 0, 16, 0, 16, 3, 1, 0x22, 0, 2, 0x11, 0, 3, 0x11, 0, 0xff, 0xdd, 0, 4, 0, uint8_t(between(0, 1))};
  for (const uint8_t table : {0x00, 0x01, 0x10, 0x11}) {
    append(lead, {0xff, 0xc4, 0, 35, table, 0, 0, 0, 16, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0});
    for (int i = 0; i < 16; ++i) lead.push_back(uint8_t(i < 4 ? 0 : engine() & (i < 12 ? 0x33 : 0xff)));
  }
  std::vector<Buffer> parts;
  for (int scan = between(1, 3); scan; --scan, lead.clear()) {
    const int first = between(0, 63) * between(0, 1);
    append(lead, first ? Buffer{0xff, 0xda, 0, 8, 1, 1, 0} : Buffer{0xff, 0xda, 0, 12, 3, 1, 0, 2, 0x11, 3, 0x11});
    append(lead, {uint8_t(first), uint8_t(between(first, 63)), uint8_t(16 * between(0, 1))});
    Buffer coded(size_t(between(0, 200)));
    for (size_t i = 0; i < coded.size(); ++i) coded[i] = i && coded[i - 1] == 0xff ? uint8_t(0xd0 * between(0, 1)) : uint8_t(engine());
    parts.push_back(damaged(lead)), parts.push_back(coded);
  }
  std::vector<jpeg::StoredScan> scans;
  for (size_t i = 0; i < parts.size(); i += 2) scans.push_back({bytes_of(parts[i]), bytes_of(parts[i + 1]), between(1, 12)});
  return jpeg::find_damage(scans);
}

}  // namespace

int main() {
  for (int i = 0; i < 300; ++i) try_strips(i % 10 ? 24 : 150), try_png(i % 10 ? 40 : 400);
  std::map<jpeg::Damage, int> verdicts;
  for (int i = 0; i < 20000; ++i) ++verdicts[try_jpeg()];
  require(verdicts.size() >= 6, "the JPEG check reaches its verdicts");
  std::printf("damaged BMP, TIFF and JPEG data is handled, and written PNG files read back\n");
}
