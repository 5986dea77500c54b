// The vector kernels before and after Huffman decoding. They exist for AVX2 alone: other CPUs use the library.
#pragma once

#include <cstddef>
#include <cstdint>

#include "jpeg/codes.h"

namespace pixfeed::jpeg {

// Kernels may read and write this many bytes past the end of a row, unless they say otherwise.
constexpr int kOverrun = 64;

// Copies bytes without their stuffed zeros, and moves `source` on until it reaches `stop` or a marker.
// Reads nothing from `end` on, and writes at most `stop - source` bytes. Returns how many it copied.
size_t unstuff(const uint8_t*& source, const uint8_t* stop, const uint8_t* end, uint8_t* out);

// A block is 64 tokens, of which only the values count: storing a whole token is quicker than storing half.
// Its rows and columns are in the order that the inverse DCT pairs them: 0, 4, 2, 6, 1, 3, 5, 7.
static constexpr int coefficient_place(int row, int column) {
  constexpr int kRanks[8] = {0, 4, 2, 5, 1, 6, 3, 7};
  return 8 * kRanks[row] + kRanks[column];
}

// Evenly spaced blocks of one component, and where their samples go.
struct BlockRow {
  Token* blocks;              // aligned to 32 bytes, like the quantizers
  const int16_t* quantizers;  // as a block, but with each pair of rows interleaved
  int count;
  ptrdiff_t block_step;  // in tokens
  uint8_t* out;
  ptrdiff_t out_step, out_stride;  // between blocks, and between rows
};

// Turns each block into size x size samples (8, 4, 2 or 1), and clears it.
// False means that values are so extreme that libjpeg's result depends on how it overflows.
bool inverse_dct(int size, const BlockRow& row);

// libjpeg's three ways to double `count` chroma samples. The triangle filters also read one sample on either side.
void double_by_repeating(const uint8_t* row, int count, uint8_t* out);
void double_across(const uint8_t* row, int count, uint8_t* out);
void double_across_and_down(const uint8_t* nearer, const uint8_t* farther, int count, uint8_t* out);

struct YCbCrRow {
  const uint8_t *y, *cb, *cr;
};

void to_rgb_planes(YCbCrRow row, int count, uint8_t* const* planes);

// Writes nothing past the last pixel.
void to_rgb_pixels(YCbCrRow row, int count, bool bgr, uint8_t* pixels);

}  // namespace pixfeed::jpeg
