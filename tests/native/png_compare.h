// Compares the PNG fast path with the system's zlib and libpng. Any disagreement ends the process.
#pragma once

#include <png.h>
#include <zlib.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <random>
#include <vector>

#include "codecs/png/file.h"
#include "codecs/png/inflate.h"
#include "base/simd/dispatch.h"

namespace pixfeed::testing {

using Buffer = std::vector<uint8_t>;
using codec::Bytes;
using codec::Form;

constexpr size_t kMostInflated = 1 << 18, kMostPixels = 1 << 16;

inline void require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "broken: %s\n", rule);
  std::abort();
}

inline int between(std::mt19937& random, int least, int most) { return least + int(random() % (most - least + 1)); }

inline void put32(uint8_t* at, uint32_t value) {
  for (int i = 0; i < 4; ++i) at[i] = uint8_t(value >> (24 - 8 * i));
}

inline void add_chunk(Buffer& file, const char* kind, const uint8_t* body, size_t size) {
  const size_t at = file.size();
  file.resize(at + 12 + size);
  put32(&file[at], uint32_t(size));
  std::memcpy(&file[at + 4], kind, 4);
  if (size) std::memcpy(&file[at + 8], body, size);
  put32(&file[at + 8 + size], uint32_t(::crc32(0, &file[at + 4], uInt(size + 4))));
}

inline void add_pixel_chunks(Buffer& file, const Buffer& stream, std::mt19937& random) {
  const int longest = random() % 2 ? 1 << 16 : between(random, 1 + int(stream.size() / 16), 1 + int(stream.size()));
  for (size_t at = 0, size; at < stream.size(); at += size) {
    size = std::min<size_t>(between(random, 0, longest), stream.size() - at);
    add_chunk(file, "IDAT", stream.data() + at, size);
  }
}

struct Inflated {
  Buffer bytes;
  size_t used;    // of the stream
  bool is_whole;  // it ended, and its checksum holds if it has one
};

inline Inflated by_zlib(const uint8_t* stream, size_t size, int window_bits) {
  static Buffer room(kMostInflated);
  z_stream z{};
  inflateInit2(&z, window_bits);
  z.next_in = const_cast<uint8_t*>(stream);
  z.avail_in = uInt(size);
  z.next_out = room.data();
  z.avail_out = uInt(room.size());
  const bool is_whole = inflate(&z, Z_FINISH) == Z_STREAM_END;
  inflateEnd(&z);
  return {Buffer(room.begin(), room.begin() + z.total_out), z.total_in, is_whole};
}

// The two must accept the same streams, and give the same bytes.
inline void compare_stream(const Buffer& stream, std::mt19937& random) {
  const Inflated expected = by_zlib(stream.data(), stream.size(), 15);
  if (expected.bytes.size() == kMostInflated) return;
  Buffer chunks, bytes(expected.bytes.size());
  add_pixel_chunks(chunks, stream, random);
  static png::Inflater inflater;
  bool accepted = true;
  try {
    inflater.start(png::active_kernels(), {chunks.data(), chunks.size()});
    inflater.read(bytes.data(), bytes.size());
    require(bytes == expected.bytes, "the inflated bytes are zlib's");
    inflater.finish();
  } catch (const Declined&) {
    accepted = false;
  }
  require(accepted == (expected.is_whole && expected.used == stream.size()), "the verdict on a stream is zlib's");
}

struct Decoded {
  Buffer pixels;
  size_t sample_bytes;
  bool warned = false;
};

// RGBA at the file's depth with the low byte first, or the indices. Ends the process if libpng finds an error.
inline Decoded by_libpng(Bytes file, bool indices) {
  Decoded result;
  const auto fail = [](png_structp, png_const_charp message) { require(false, message); };
  const auto warn = [](png_structp self, png_const_charp) { *static_cast<bool*>(png_get_error_ptr(self)) = true; };
  png_structp reader = png_create_read_struct(PNG_LIBPNG_VER_STRING, &result.warned, fail, warn);
  png_infop info = png_create_info_struct(reader);
  png_set_read_fn(reader, &file, [](png_structp self, png_bytep out, size_t size) {
    Bytes& rest = *static_cast<Bytes*>(png_get_io_ptr(self));
    require(size <= rest.size, "an accepted file is whole");
    std::memcpy(out, rest.data, size);
    rest = {rest.data + size, rest.size - size};
  });
  // As in the Python reader, metadata cannot get in the way, and the window that a stream declares is not a limit.
  png_set_keep_unknown_chunks(reader, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
  png_set_option(reader, PNG_MAXIMUM_INFLATE_WINDOW, PNG_OPTION_ON);
  png_read_info(reader, info);
  result.sample_bytes = png_get_bit_depth(reader, info) == 16 ? 2 : 1;
  if (indices) {
    png_set_packing(reader);
  } else {
    png_set_expand(reader);
    png_set_gray_to_rgb(reader);
    png_set_add_alpha(reader, 0xffff, PNG_FILLER_AFTER);
    png_set_swap(reader);
  }
  png_read_update_info(reader, info);
  const size_t stride = png_get_rowbytes(reader, info), height = png_get_image_height(reader, info);
  result.pixels.resize(stride * height);
  for (size_t y = 0; y < height; ++y) png_read_row(reader, &result.pixels[y * stride], nullptr);
  png_read_end(reader, info);
  png_destroy_read_struct(&reader, &info, nullptr);
  return result;
}

inline void compare_pixels(const codec::Header& header, Form form, const Buffer& pixels, const Decoded& expected) {
  const size_t size = codec::pixel_bytes(header, form), wide = expected.sample_bytes;
  const size_t kept = form == Form::samples ? wide : 1;
  for (size_t byte = 0; byte < size; ++byte) {
    size_t channel = form == Form::bgr ? 2 - byte : byte / kept;
    if (form == Form::samples && int(channel) == header.channels) channel = 3;
    // libpng warns, and drops the transparency, where it is out of order or out of range. The Python reader keeps it.
    if (channel == 3 && expected.warned) continue;
    const uint8_t* const theirs = &expected.pixels[channel * wide + (kept == 2 ? byte % 2 : wide - 1)];
    bool same = true;
    for (size_t i = 0, count = pixels.size() / size; i < count; ++i) same &= pixels[i * size + byte] == theirs[i * 4 * wide];
    require(same, "the pixels are libpng's");
  }
}

// Reads a random window, passing over random rows. Returns whether the fast path accepted the file.
inline bool compare_window(const codec::File& file, const std::optional<Decoded>& expected, std::mt19937& random) {
  const int height = int(file.header.height), width = int(file.header.width);
  const int top = between(random, 0, height - 1), left = between(random, 0, width - 1);
  const Window window{top, left, between(random, 1, height - top), between(random, 1, width - left)};
  std::vector<Buffer> planes(3, Buffer(window.width + RowReader::kSlack));
  uint8_t* const pointers[] = {planes[0].data(), planes[1].data(), planes[2].data()};
  try {
    const auto reader = file.reader(1, {});
    reader->start(window);
    for (int y = top; y < top + window.height; y += random() % 8 ? 1 : between(random, 2, 70)) {
      reader->read(y, pointers);
      for (int c = 0; expected && c < file.header.channels; ++c)
        for (int x = 0; x < window.width; ++x) {
          const size_t sample = (size_t(y) * width + left + x) * 4 + c;
          require(planes[c][x] == expected->pixels[(sample + 1) * expected->sample_bytes - 1], "the window is libpng's");
        }
    }
    reader->finish();
    return true;
  } catch (const Declined&) {
    return false;
  }
}

// Returns whether the fast path accepted the file.
inline bool compare(Bytes bytes, std::mt19937& random) {
  const auto file = png::open(bytes);
  if (!file || size_t(file->header.height * file->header.width) > kMostPixels) return false;
  const codec::Header& header = file->header;
  // While this holds the thread's working memory, the next readers get new memory, with no room to hide an overrun.
  const auto holder = random() % 2 ? file->reader(1, {}) : nullptr;

  Form form = Form(random() % 6);
  if (form == Form::grey && header.channels != 1) form = Form::rgb;
  if (form == Form::indices && !png::parse_header(bytes)->palette.data) form = Form::samples;
  Buffer pixels(header.height * header.width * codec::pixel_bytes(header, form));
  bool accepted = true;
  try {
    // A transparent picture is declined where it looks flat without its alpha, so the verdict comes from its samples.
    if (header.transparent && (form == Form::grey || form == Form::rgb || form == Form::bgr))
      form = Form::samples, pixels.resize(header.height * header.width * codec::pixel_bytes(header, form));
    file->decode(form, 1, {}, pixels.data());
  } catch (const Declined&) {
    accepted = false;
  }
  const auto expected = accepted ? std::optional(by_libpng(bytes, false)) : std::nullopt;
  if (accepted && form == Form::indices) require(pixels == by_libpng(bytes, true).pixels, "the indices are libpng's");
  else if (accepted) compare_pixels(header, form, pixels, *expected);
  const bool window_accepted = compare_window(*file, expected, random);
  require(window_accepted == accepted || (accepted && header.transparent), "a window has the whole image's verdict");
  return accepted;
}

inline void choose_kernels(std::mt19937& random) {
  static const auto names = simd::supported_isas();
  simd::force_isa(names[random() % names.size()]);
}

}  // namespace pixfeed::testing
