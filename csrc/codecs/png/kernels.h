// The hot loops of the PNG decoder and writer.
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

// Average would gain little, and slows the decoder.
constexpr Filter kTriedFilters[] = {kNone, kUp, kSub, kPaeth};

constexpr int kMostBandRows = 64, kFilterMargin = 8;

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

struct Kernels {
  uint32_t (*crc32)(const uint8_t* data, size_t size);
  uint32_t (*adler32)(uint32_t so_far, const uint8_t* data, size_t size);
  Stop (*decode_symbols)(Symbols& symbols, const Codes& codes);

  int band_rows;  // the most that `unfilter` takes. Their margins must be lag_of(step) for every 16 of them
  void (*unfilter)(const Band& band);
  void (*unfilter_up)(uint8_t* row, const uint8_t* above, size_t size);

  // Applies the one of kTriedFilters that leaves the least sum of magnitudes, the earlier on a tie, and returns it.
  // `size` is a multiple of 64, and both rows have kFilterMargin zeros before them.
  Filter (*filter)(const uint8_t* row, const uint8_t* above, size_t size, size_t step, uint8_t* out);
};

constexpr uint32_t kAdlerModulus = 65521;

// The bare division of CRC-32, without the inversions before and after.
uint32_t crc_remainder(uint32_t so_far, const uint8_t* data, size_t size);

PIXFEED_DECLARE_KERNELS(Kernels)

}  // namespace pixfeed::png
