// Writes PNG files of every kind, and requires that the fast path takes each and agrees with the libraries.
//
//   png_generated COUNT FOLDER    the first small ones are saved there, as seeds for the fuzzer
#include <fstream>
#include <string>

#include "png_compare.h"

namespace pixfeed::testing {
namespace {

// Any bytes are valid filtered rows. These have runs, repeats at all distances, and values rare enough for long codes.
Buffer filtered_rows(int height, size_t row_size, std::mt19937& random) {
  Buffer bytes;
  const int repeats = between(random, 0, 3), farthest = 1 << between(random, 1, 15), spread = between(random, 0, 8);
  while (bytes.size() < height * row_size) {
    if (!bytes.empty() && between(random, 0, 7) < repeats) {
      const size_t distance = between(random, 1, std::min(farthest, int(bytes.size())));
      for (int i = between(random, 3, random() % 8 ? 12 : 600); i; --i) bytes.push_back(bytes[bytes.size() - distance]);
    } else {
      const int rarity = __builtin_ctz(uint32_t(random()) | 1 << 20);
      bytes.push_back(uint8_t((rarity << spread) + random() % (1 << spread)));
    }
  }
  bytes.resize(height * row_size);
  const int usual = between(random, 0, 4), others = between(random, 0, 2);
  for (int y = 0; y < height; ++y) bytes[y * row_size] = uint8_t(between(random, 0, 3) < others * others ? random() % 5 : usual);
  return bytes;
}

Buffer deflated(Buffer bytes, std::mt19937& random) {
  z_stream z{};
  deflateInit2(&z, between(random, 0, 9), Z_DEFLATED, between(random, 9, 15), between(random, 1, 9), between(random, 0, 4));
  Buffer stream(2 * bytes.size() + 1024);
  z.next_in = bytes.data();
  z.next_out = stream.data();
  z.avail_out = uInt(stream.size());
  for (int flushes = between(random, 0, 3); flushes; --flushes) {
    z.avail_in = between(random, 0, int(bytes.size() - z.total_in));
    deflate(&z, between(random, Z_PARTIAL_FLUSH, Z_FULL_FLUSH));
    deflateParams(&z, between(random, 0, 9), between(random, 0, 4));
  }
  z.avail_in = uInt(bytes.size() - z.total_in);
  require(deflate(&z, Z_FINISH) == Z_STREAM_END, "the stream has room");
  stream.resize(z.total_out);
  deflateEnd(&z);
  return stream;
}

// Short enough for a seed, yet it fills the window before a block that is rich in short matches.
Buffer with_short_matches(int height, size_t row_size, std::mt19937& random) {
  constexpr size_t kVaried = 3000;
  Buffer bytes(height * row_size), stream(bytes.size());
  const size_t last_block = bytes.size() - kVaried, farthest = size_t{1} << between(random, 5, 15);
  for (size_t i = 0; i < kVaried; ++i) bytes[i] = uint8_t(random() % 5);
  for (size_t i = last_block; i < bytes.size(); ++i) bytes[i] = random() % 4 ? bytes[i - farthest + 20] : random() % 5;
  z_stream z{};
  deflateInit(&z, between(random, 1, 9));
  z.next_in = bytes.data();
  z.next_out = stream.data();
  z.avail_out = uInt(stream.size());
  z.avail_in = uInt(last_block);
  deflate(&z, Z_SYNC_FLUSH);
  z.avail_in = kVaried;
  require(deflate(&z, Z_FINISH) == Z_STREAM_END, "the stream has room");
  stream.resize(z.total_out);
  deflateEnd(&z);
  return stream;
}

void add_metadata(Buffer& file, std::mt19937& random) {
  using namespace std::string_view_literals;
  constexpr std::pair<const char*, std::string_view> kChunks[] = {{"eXIf", "MM\0*\0\0\0\x08\0\1\x01\x12\0\3\0\0\0\1\0\6\0\0\0\0\0\0"sv},
                                                                  {"iTXt", "XML:com.adobe.xmp\0\0\0\0\0tiff:Orientation>3"sv},
                                                                  {"zTXt", "Raw profile type exif\0\0"sv},
                                                                  {"iCCP", "name\0\0"sv}};
  for (const auto& [kind, body] : kChunks)
    if (random() % 8 == 0) add_chunk(file, kind, reinterpret_cast<const uint8_t*>(body.data()), body.size());
}

Buffer generate(int longest_side, std::mt19937& random) {
  constexpr int kKinds[][3] = {{0, 1, 1}, {0, 2, 1}, {0, 4, 1}, {0, 8, 1}, {0, 16, 1}, {2, 8, 3}, {2, 16, 3}, {3, 1, 1},
                               {3, 2, 1}, {3, 4, 1}, {3, 8, 1}, {4, 8, 2}, {4, 16, 2}, {6, 8, 4}, {6, 16, 4}};
  const auto [type, depth, samples] = kKinds[random() % std::size(kKinds)];
  const int height = between(random, 1, longest_side), width = between(random, 1, longest_side);
  Buffer file = {0x89, 'P', 'N', 'G', '\r', '\n', 0x1a, '\n'};
  uint8_t fields[13] = {0, 0, 0, 0, 0, 0, 0, 0, uint8_t(depth), uint8_t(type)}, table[768];
  put32(fields, width);
  put32(fields + 4, height);
  add_chunk(file, "IHDR", fields, 13);
  add_metadata(file, random);

  const int colours = between(random, 1, 1 << std::min(depth, 8));
  for (uint8_t& byte : table) byte = uint8_t(random());
  if (type == 3) add_chunk(file, "PLTE", table, 3 * colours);
  if (type != 3) std::fill_n(table, 6, 0), table[1] = random() % 2;  // a colour that is likely to occur
  if (type <= 3 && random() % 2) add_chunk(file, "tRNS", table, type == 3 ? between(random, 1, colours) : 2 * samples);

  const size_t row_size = 1 + (width * samples * depth + 7) / 8;
  const Buffer stream = height * row_size > 40000 && random() % 2 ? with_short_matches(height, row_size, random)
                                                                  : deflated(filtered_rows(height, row_size, random), random);
  compare_stream(stream, random);
  add_pixel_chunks(file, stream, random);
  add_metadata(file, random);
  add_chunk(file, "IEND", nullptr, 0);
  return file;
}

}  // namespace
}  // namespace pixfeed::testing

int main(int, char** arguments) {
  using namespace pixfeed::testing;
  const int count = std::stoi(arguments[1]);
  std::mt19937 random(1);
  for (int i = 0; i < count; ++i) {
    choose_kernels(random);
    const Buffer file = generate(i % 4 == 0 ? 250 : i % 4 == 1 ? 70 : 20, random);
    require(compare({file.data(), file.size()}, random), "a regular file is taken");
    if (i < 400 && file.size() <= 8192)
      std::ofstream(std::string(arguments[2]) + "/" + std::to_string(i) + ".png", std::ios::binary)
          .write(reinterpret_cast<const char*>(file.data()), file.size());
  }
  std::printf("%d generated PNG files agree with zlib and libpng\n", count);
}
