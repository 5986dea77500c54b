// The hot loops. Each *_scalar.cpp states what its kernels compute; the vector forms give the same bytes sooner.
#pragma once

#include <cstddef>
#include <cstdint>

#include "codecs/jpeg/huffman/tokens.h"

namespace pixfeed::jpeg {

struct Codes;
struct Lanes;
struct ScanReader;
struct State;

// Kernels may read and write this many bytes past the end of a row, unless they say otherwise.
constexpr int kOverrun = 64;

// Copies bytes without their stuffed zeros, and moves `source` on until it reaches `stop` or a marker.
// Reads nothing from `end` on, and writes at most `stop - source` bytes. Returns how many it copied.
using Unstuff = size_t(const uint8_t*& source, const uint8_t* stop, const uint8_t* end, uint8_t* out);

// Shares out a chunk of `bits` bits among the lanes. The first lane starts from `first`.
using RunLanes = void(const Codes& codes, const uint8_t* data, uint32_t bits, State first, Lanes& lanes);

// Takes the tokens within `length` of `origin`, and stores their values in a cleared strip, after which it may write a 0.
// Returns the first token left. Reads up to 16 tokens past `end`.
using Scatter = const Token*(const Token* token, const Token* end, uint16_t origin, int length, int16_t* strip);

// Positions within this many blocks, and a few more, compare rightly as signed 16-bit numbers.
constexpr int kMostSkippedBlocks = 480;

// Takes the tokens within `length` of `origin`, which starts an MCU, and adds their DC differences to each component's
// prediction. Returns the first token left. Reads up to 16 tokens past `end`.
using AddDcs = const Token*(const Token* token, const Token* end, uint16_t origin, int length, int blocks_per_mcu, uint16_t* predictions);

// Decodes a progressive AC scan's part of `count` blocks. Each mask has bit 63 - k set once coefficient k is not zero.
// Where the values are not needed, `blocks` is null. False means that the data is irregular.
using DecodeBand = bool(ScanReader& reader, uint64_t* masks, int count, Block* blocks);

// Blocks of one component that lie side by side in the picture, and where their samples go.
struct BlockRow {
  Block* blocks;
  const Block* quantizers;
  int count;
  int to_second, to_third;  // how many blocks on they are in memory, a pattern that repeats
  uint8_t* out;
  ptrdiff_t out_stride;
};

static inline Block* block_at(const BlockRow& row, int i) { return row.blocks + (i >> 1) * row.to_third + (i & 1) * row.to_second; }

// Turns each block into size x size samples (8, 4, 2 or 1), and clears it.
// False means that values are so extreme that libjpeg's result depends on how it overflows.
using InverseDct = bool(int size, const BlockRow& row);

// libjpeg's ways to double `count` chroma samples. The triangle filters also read one sample on either side.
using DoubleRow = void(const uint8_t* row, int count, uint8_t* out);
using DoubleRows = void(const uint8_t* nearer, const uint8_t* farther, int count, uint8_t* out);

struct YCbCrRow {
  const uint8_t *y, *cb, *cr;
};

using ToRgbPlanes = void(YCbCrRow row, int count, uint8_t* const* planes);

// Writes nothing past the last pixel.
using ToRgbPixels = void(YCbCrRow row, int count, bool bgr, uint8_t* pixels);

struct Kernels {
  Unstuff* unstuff;
  RunLanes* run_lanes;
  Scatter* scatter;
  AddDcs* add_dcs;
  DecodeBand* decode_band;
  InverseDct* inverse_dct;
  DoubleRow *double_by_repeating, *double_across;
  DoubleRows* double_across_and_down;
  ToRgbPlanes* to_rgb_planes;
  ToRgbPixels* to_rgb_pixels;
};

const Kernels& active_kernels();

// An instruction set defines those that kernels.cpp lists for it.
#define PIXFEED_JPEG_KERNELS(isa)               \
  namespace isa {                               \
  Unstuff unstuff;                              \
  RunLanes run_lanes;                           \
  Scatter scatter;                              \
  AddDcs add_dcs;                               \
  DecodeBand decode_band;                       \
  InverseDct inverse_dct;                       \
  DoubleRow double_by_repeating, double_across; \
  DoubleRows double_across_and_down;            \
  ToRgbPlanes to_rgb_planes;                    \
  ToRgbPixels to_rgb_pixels;                    \
  }

PIXFEED_JPEG_KERNELS(scalar)
PIXFEED_JPEG_KERNELS(avx2)
PIXFEED_JPEG_KERNELS(avx512)
PIXFEED_JPEG_KERNELS(neon)

}  // namespace pixfeed::jpeg
