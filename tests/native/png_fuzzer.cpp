// The libFuzzer target: whatever the PNG fast path accepts must equal the libraries' result. Run it with .ci/fuzz.
#include "png_compare.h"

namespace pixfeed::testing {
namespace {

// Makes the stream's checksum hold, and its size that of the image, where the stream can be inflated.
void mend_stream(Buffer& stream, size_t row_size, uint8_t* height) {
  if (stream.size() < 2) return;
  Inflated inflated = by_zlib(stream.data() + 2, stream.size() - 2, -15);
  if (!inflated.is_whole) return;
  stream.resize(2 + inflated.used + 4);
  put32(&stream[2 + inflated.used], uint32_t(::adler32(1, inflated.bytes.data(), uInt(inflated.bytes.size()))));
  if (row_size && inflated.bytes.size() % row_size == 0) put32(height, uint32_t(inflated.bytes.size() / row_size));
}

// Hardly any mutation gets past the checksums, so each input is also tried with them made right.
void compare_mended(Bytes input, std::mt19937& random) {
  Buffer file(input.data, input.data + input.size), stream;
  size_t first = 0, last = 0;
  for (size_t at = 8, size; at + 12 <= file.size() && (size = png::big_endian32(&file[at])) <= file.size() - at - 12;) {
    put32(&file[at + 8 + size], uint32_t(::crc32(0, &file[at + 4], uInt(size + 4))));
    if (std::memcmp(&file[at + 4], "IDAT", 4) == 0 && (!first || last == at)) {
      stream.insert(stream.end(), &file[at + 8], &file[at + 8 + size]);
      first = first ? first : at;
      last = at + 12 + size;
    }
    at += 12 + size;
  }
  if (!first) return void(compare({file.data(), file.size()}, random));
  const auto header = png::parse_header({file.data(), file.size()});
  if (random() % 8) mend_stream(stream, header ? 1 + header->bytes_of(header->width) : 0, header ? &file[20] : nullptr);
  if (header) put32(&file[29], uint32_t(::crc32(0, &file[12], 17)));
  compare_stream(stream, random);

  Buffer mended(file.begin(), file.begin() + first);
  add_pixel_chunks(mended, stream, random);
  mended.insert(mended.end(), file.begin() + last, file.end());
  mended.shrink_to_fit();
  compare({mended.data(), mended.size()}, random);
}

}  // namespace
}  // namespace pixfeed::testing

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace pixfeed::testing;
  // Every choice follows from the input, so that a saved input fails the same way again.
  std::mt19937 random(uint32_t(::adler32(1, data, uInt(size))));
  choose_kernels(random);
  compare({data, size}, random);
  compare_mended({data, size}, random);
  return 0;
}
