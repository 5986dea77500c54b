// The hot loops. kernels_scalar.cpp states what each computes; the *_vector.cpp give the same bytes sooner.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/resample/method.h"
#include "base/simd/isa.h"

namespace pixfeed::resample {

constexpr int kGroup = 16;     // the horizontal kernels write this many outputs at a time
constexpr int kMostBand = 16;  // and work on at most this many rows at a time
constexpr int kCloseBand = 4, kMostCloseTaps = 8;
constexpr int kLowBits = 11;  // a 22-bit weight is split here, so that both parts multiply as int16

// Fixed-point weights for one output, two taps to an entry: the first tap in the low halves, the second in the high.
struct WeightPair {
  int32_t low, high;  // the whole weight is in `low` unless the weights are split
};

struct FixedFormat {
  int bits;
  bool split;
};

// Where the samples of a row are, in bytes from the row's pointer.
struct RowFormat {
  int channels;
  int sample_size;  // 1 for uint8, 4 for float32
  ptrdiff_t pixel_step, channel_step;
  ptrdiff_t first_channel;  // not 0 where the channels are stored backwards
  ptrdiff_t readable;       // bytes that may be read from the start of the row, or of each plane
};

// One horizontal call: outputs [begin, end) of a band of rows, which use source pixels [source_begin, source_end).
// `end - begin` is a multiple of kGroup and `source_begin` is even. The output is planar.
struct Span {
  const uint8_t* const* in;
  uint8_t* const* out;
  RowFormat format;
  ptrdiff_t out_plane_step;
  int64_t begin, end, source_begin, source_end, source_width;
  ptrdiff_t next_band;  // how far each row of the next band lies from this one's, to prefetch it; or 0
  // Where the taps are close, the band is kCloseBand planar rows of bytes, and this is where each output's load starts.
  // Otherwise null.
  const int32_t* starts;
  void* tile;  // scratch: the source pixels and 2 * kGroup more, as 16-bit samples (fixed) or as stored (float)
};

// Output x uses size[x] pixels from first[x]. It has `pairs` entries; those it does not need are zero.
struct FixedTaps {
  const int32_t *first, *size;
  const WeightPair* weights;
  int64_t pairs;
  FixedFormat fixed;
  // Where the taps are close: the weights again, for each group of outputs as pairs of kGroup low and kGroup high
  // entries. Where they are not, `first` and `size` are even.
  const int32_t* by_group;
};

struct FloatTaps {
  const int32_t *first, *size;
  const float* weights;
  int64_t stride;
  bool lerp;
  // Where no output has more than two taps: the weights again, one array for each tap. Otherwise null.
  const float *near_weights, *far_weights;
};

// One row of output from 2 * pairs rows of bytes.
struct FixedColumn {
  const uint8_t* const* rows;
  const WeightPair* weights;
  int64_t pairs;
  FixedFormat fixed;
};

// One row of output from `size` rows of float32.
struct FloatColumn {
  const uint8_t* const* rows;
  const float* weights;
  int64_t size;
  Arithmetic arithmetic;
  Rounding rounding;
  float block_scale;
};

// ((value * coarse + value * fine) - mean) / deviation. It is used in place of a table of 256 floats only after it
// has been seen to give every entry, and is several times quicker than looking them up.
struct Formula {
  float coarse, fine, mean, deviation;
  float factor = 1;  // multiplies in place of a deviation of 1
};

// One channel of a patch or tile, whose rows are written end to end, once for each repeat.
struct PatchPlane {
  const uint8_t* in;  // a row narrower than kGroup may be read kGroup bytes past its end
  ptrdiff_t row_step, height, width;
  float* out;
  ptrdiff_t repeats, repeat_step;  // the step is in floats
  bool is_past_cache;              // the whole output is, so reading its old contents first would be wasted
};

struct Kernels {
  int band;
  int window;  // taps are close if this many bytes hold all those of a quarter as many outputs; 0 if that is no help
  void (*fixed_horizontal)(const Span&, const FixedTaps&);
  // Bytes [offset, offset + length) of the rows.
  void (*fixed_vertical)(const FixedColumn&, ptrdiff_t offset, ptrdiff_t length, uint8_t* out);
  void (*float_horizontal)(const Span&, const FloatTaps&);
  // The rows and `out` have room for `count` rounded up to a multiple of 64.
  void (*float_vertical)(const FloatColumn&, ptrdiff_t offset, ptrdiff_t count, uint8_t* out);
  void (*normalize)(const uint8_t* in, const Formula&, ptrdiff_t count, float* out);
  void (*normalize_patch)(const PatchPlane&, const Formula&);
  // Two to four planes.
  void (*interleave)(const uint8_t* const* planes, int channels, ptrdiff_t count, uint8_t* out);
  // out[x] = in[x * step], for a step of either sign: one channel of a row, or a mirrored row.
  void (*line_up)(const uint8_t* in, ptrdiff_t step, ptrdiff_t count, uint8_t* out);
  // These take `count` pixels of two to four interleaved bytes.
  void (*mirror_pixels)(const uint8_t* in, int channels, ptrdiff_t count, uint8_t* out);
  void (*normalize_pixels)(const uint8_t* in, const Formula* formulas, int channels, ptrdiff_t count, float* out);
};

PIXFEED_DECLARE_KERNELS(Kernels)

static inline bool is_planar(const RowFormat& format) { return format.pixel_step == format.sample_size; }

static inline ptrdiff_t channel_offset(const RowFormat& format, int channel) {
  return format.first_channel + channel * format.channel_step;
}

}  // namespace pixfeed::resample
