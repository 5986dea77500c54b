// The hot loops of the PNG decoder.
#pragma once

#include <cstddef>
#include <cstdint>

#include "codecs/png/codes.h"
#include "base/simd/isa.h"

namespace pixfeed::png {

// Where the symbols of a block are read and written. Decoding stops soon after it reaches either limit.
struct Symbols {
  static constexpr int kInputSlack = 32, kOutputSlack = 512;  // how far past the limits it may go

  const uint8_t *input, *input_limit;
  size_t position;  // in bits
  uint8_t *window, *output, *output_limit;
};

enum class Stop { limit, end_of_block, bad_data };

enum Filter : uint8_t { kNone, kSub, kUp, kAverage, kPaeth };

constexpr int kMostBandRows = 64, kReadSlack = 512;

// Filtered rows, to be restored in place. Each has a margin on both sides, and the left one is zero and stays so.
struct Band {
  uint8_t* const* rows;  // rows[-1] is the restored row above them
  uint8_t* spare;        // one more row, whose contents mean nothing
  const uint8_t* filters;
  int count;
  int step;  // the bytes in a pixel, 1 to 8
  size_t size;
};

// How many bytes a restored row is ahead of the one 16 below it, in the vector kernels.
static constexpr int lag_of(int step) { return 15 * step + 32; }

// Which byte of a stored pixel each byte of a written pixel is.
struct Arrangement {
  static constexpr uint8_t kOpaque = 0x80;  // stands for the value 255

  int from, to;  // the bytes in each, 1 to 8
  uint8_t picks[8];
};

struct Kernels {
  uint32_t (*crc32)(const uint8_t* data, size_t size);
  uint32_t (*adler32)(uint32_t so_far, const uint8_t* data, size_t size);
  Stop (*decode_symbols)(Symbols& symbols, const Codes& codes);

  int band_rows;  // the most that `unfilter` takes. Their margins must be lag_of(step) for every 16 of them
  void (*unfilter)(const Band& band);
  void (*unfilter_up)(uint8_t* row, const uint8_t* above, size_t size);

  // Both may read kReadSlack bytes past the pixels. Only to_planes writes past them, by up to 64; it takes no kOpaque.
  void (*to_pixels)(const Arrangement& arrangement, const uint8_t* stored, size_t count, uint8_t* pixels);
  void (*to_planes)(const Arrangement& arrangement, const uint8_t* stored, size_t count, uint8_t* const* planes);
};

constexpr uint32_t kAdlerModulus = 65521;

// The bare division of CRC-32, without the inversions before and after.
uint32_t crc_remainder(uint32_t so_far, const uint8_t* data, size_t size);

PIXFEED_DECLARE_KERNELS(Kernels)

}  // namespace pixfeed::png
