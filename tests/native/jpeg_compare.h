// Compares the fast path with the system's libjpeg-turbo. Any disagreement ends the process.
#pragma once

#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#include <jpeglib.h>
// jerror.h needs jpeglib.h first.
#include <jerror.h>

#include "codecs/jpeg/decoder.h"
#include "base/simd/dispatch.h"

namespace pixfeed::testing {

using Buffer = std::vector<uint8_t>;

inline void require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "broken: %s\n", rule);
  std::abort();
}

inline int between(std::mt19937& random, int least, int most) { return least + int(random() % (most - least + 1)); }

// False if the library has any error, or any warning but of spare bytes before the end, or sees an image of another size.
inline bool library_decode(jpeg::Bytes file, int reduce, Buffer& pixels) {
  jpeg_decompress_struct decoder;
  jpeg_error_mgr errors;
  std::jmp_buf escape;
  decoder.err = jpeg_std_error(&errors);
  decoder.client_data = &escape;
  errors.error_exit = [](j_common_ptr common) { std::longjmp(*static_cast<std::jmp_buf*>(common->client_data), 1); };
  errors.emit_message = [](j_common_ptr common, int level) {
    if (level < 0 && !(common->err->msg_code == JWRN_EXTRANEOUS_DATA && common->err->msg_parm.i[1] == JPEG_EOI))
      common->err->error_exit(common);
  };
  if (setjmp(escape)) {
    jpeg_destroy_decompress(&decoder);
    return false;
  }
  jpeg_create_decompress(&decoder);
  jpeg_mem_src(&decoder, file.data, file.size);
  jpeg_read_header(&decoder, TRUE);
  decoder.scale_denom = reduce;
  jpeg_start_decompress(&decoder);
  const size_t stride = size_t{decoder.output_width} * decoder.output_components;
  if (stride * decoder.output_height != pixels.size()) std::longjmp(escape, 1);
  while (decoder.output_scanline < decoder.output_height) {
    JSAMPROW row = pixels.data() + stride * decoder.output_scanline;
    jpeg_read_scanlines(&decoder, &row, 1);
  }
  jpeg_finish_decompress(&decoder);
  jpeg_destroy_decompress(&decoder);
  return true;
}

// Reads a random window, passing over random rows. Returns whether the fast path accepted the file.
inline bool compare_window(const jpeg::Header& header, int reduce, const Buffer* expected, std::mt19937& random) {
  const int height = jpeg::reduced(header.height, reduce), width = jpeg::reduced(header.width, reduce);
  const int top = between(random, 0, height - 1), left = between(random, 0, width - 1);
  const int rows = between(random, 1, height - top), columns = between(random, 1, width - left);
  const int longest_step = random() % 2 ? 1 : 40;
  std::vector<Buffer> planes(3, Buffer(columns + RowReader::kSlack));
  uint8_t* const pointers[] = {planes[0].data(), planes[1].data(), planes[2].data()};
  bool equal = expected != nullptr;
  try {
    const auto reader = jpeg::make_reader(header, reduce);
    reader->start({top, left, rows, columns});
    for (int y = top; y < top + rows; y += between(random, 1, longest_step)) {
      reader->read(y, pointers);
      for (int c = 0; equal && c < header.channels; ++c)
        for (int x = 0; x < columns; ++x) equal &= planes[c][x] == (*expected)[(size_t(y) * width + left + x) * header.channels + c];
    }
    reader->finish();
  } catch (const Declined&) {
    return false;
  }
  require(expected, "a window is accepted only if the library has no complaint about the file");
  require(equal, "a window equals the library's pixels");
  return true;
}

// The plain kernels one time in three, and else any that this CPU runs.
inline void choose_kernels(std::mt19937& random) {
  static const auto names = simd::supported_isas();
  simd::force_isa(names[names.size() == 1 || random() % 3 == 0 ? 0 : between(random, 1, int(names.size()) - 1)]);
}

// Returns whether the fast path accepted both the whole image and a window, each with kernels chosen at random.
inline bool compare(jpeg::Bytes file, int reduce, std::mt19937& random) {
  const auto header = jpeg::parse_header(file);
  if (!header) return false;
  require(header->orientation >= 0 && header->orientation <= 8, "the orientation is from 0 to 8");
  Buffer expected(size_t(jpeg::reduced(header->height, reduce)) * jpeg::reduced(header->width, reduce) * header->channels);
  const bool regular = library_decode(file, reduce, expected);
  choose_kernels(random);
  const bool window_accepted = compare_window(*header, reduce, regular ? &expected : nullptr, random);

  choose_kernels(random);
  Buffer pixels(expected.size());
  const bool bgr = header->channels == 3 && random() % 4 == 0;
  try {
    jpeg::decode(*header, reduce, bgr, pixels.data());
  } catch (const Declined&) {
    return false;
  }
  for (size_t i = 0; bgr && i < pixels.size(); i += 3) std::swap(pixels[i], pixels[i + 2]);
  require(regular, "an image is accepted only if the library has no complaint about the file");
  require(pixels == expected, "an image equals the library's pixels");
  // Where the bits that pad a byte are not all ones, some kernels read them as one more symbol, and decline.
  require(window_accepted || compare_window(*header, reduce, &expected, random),
          "the kernels that accept an image accept every window of it");
  return window_accepted;
}

}  // namespace pixfeed::testing
