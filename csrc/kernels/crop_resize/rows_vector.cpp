// The row kernels in vectors. How a register is filled depends on the channel count; the arithmetic does not.
#include <type_traits>

#include "kernels/crop_resize/kernels.h"
#include "base/simd/vector.h"

namespace pixfeed::crop_resize::PIXFEED_ISA {
namespace {

using namespace simd;

// The hardware's own prefetching stops at each page of the crops or their gradient.
constexpr uintptr_t kAheadBytes = 4096;

// The address may lie outside the array, which a prefetch allows and pointer arithmetic does not.
PIXFEED_INLINE void prefetch_past(const float* p, uintptr_t bytes) {
  prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(p) + bytes));
}

PIXFEED_INLINE Floats mix(Floats from, Floats to, Floats fraction) { return add(from, mul(sub(to, from), fraction)); }

PIXFEED_INLINE Floats load_values(const float* p) { return load_floats(p); }
PIXFEED_INLINE Floats load_values(const uint8_t* p) { return to_floats(load_widened(p)); }

PIXFEED_INLINE Floats first_four(const float*, Ints blocks) { return as_floats(blocks); }
PIXFEED_INLINE Floats first_four(const uint8_t*, Ints blocks) {
  static constexpr uint8_t kWiden[16] = {0, 128, 128, 128, 1, 128, 128, 128, 2, 128, 128, 128, 3, 128, 128, 128};
  return to_floats(shuffle_bytes(blocks, repeat_block(kWiden)));
}

// Block b is the four values at row + offsets[b * step].
template <typename Pixel> PIXFEED_INLINE Floats load_fours(const Pixel* row, const ptrdiff_t* offsets, int step = 1) {
  const uint8_t* starts[kLanes];
  for (int b = 0; b < kBlocks; ++b) starts[4 * b] = reinterpret_cast<const uint8_t*>(row + offsets[b * step]);
  return first_four(row, load_blocks(starts, 0));
}

// Where a register's values belong in a crop's row: side by side, or one pixel to each block.
struct Dense {
  ptrdiff_t at;
};
struct Blocks {
  ptrdiff_t at, channels;
};

PIXFEED_INLINE void put(float* out, Dense place, Floats values) { store(out + place.at, values); }
PIXFEED_INLINE void put(float* out, Blocks place, Floats values) {
  uint8_t* starts[kLanes];
  for (int b = 0; b < kBlocks; ++b) starts[4 * b] = reinterpret_cast<uint8_t*>(out + place.at + b * place.channels);
  store_blocks(starts, 0, as_ints(values));
}

// The three walks below call visit(place, top left, top right, bottom left, bottom right, fraction across) and return
// how many samples they covered. They end on an overlapping step, so a visit must be safe to repeat.

// A register holds channels of one sample.
template <typename Pixel, typename Visit> ptrdiff_t walk_many_channels(RowPair<Pixel, float> rows, Columns<float> columns, Visit visit) {
  const ptrdiff_t last = columns.channels - kLanes;
  for (ptrdiff_t i = 0; i < columns.count; ++i) {
    const Pixel *a = rows.top + columns.left[i], *b = rows.top + columns.right[i];
    const Pixel *c = rows.bottom + columns.left[i], *d = rows.bottom + columns.right[i];
    const Floats u = splat(columns.fraction[i]);
    // A pixel is too short a run for the hardware to prefetch, and feature maps outgrow the inner caches.
    const Pixel *next_c = rows.next_bottom + columns.left[i], *next_d = rows.next_bottom + columns.right[i];
    const auto step = [&](ptrdiff_t k) {
      prefetch(next_c + k);
      prefetch(next_d + k);
      visit(Dense{i * columns.channels + k}, load_values(a + k), load_values(b + k), load_values(c + k), load_values(d + k), u);
    };
    for (ptrdiff_t k = 0; k < last; k += kLanes) step(k);
    step(last);
  }
  return columns.count;
}

// A block holds four channels of one sample. With fewer channels it spills into the next sample, which is written
// later; the last sample has no such neighbour and is left over.
template <typename Pixel, typename Visit> ptrdiff_t walk_few_channels(RowPair<Pixel, float> rows, Columns<float> columns, Visit visit) {
  const ptrdiff_t channels = columns.channels;
  const ptrdiff_t count = (channels < 4 ? columns.count - 1 : columns.count) / kBlocks * kBlocks;
  const auto pass = [&](ptrdiff_t k) {
    const Pixel *top = rows.top + k, *bottom = rows.bottom + k;
    for (ptrdiff_t i = 0; i < count; i += kBlocks) {
      const ptrdiff_t *left = columns.left + i, *right = columns.right + i;
      prefetch(rows.next_top + left[0]);
      prefetch(rows.next_bottom + left[0]);
      visit(Blocks{i * channels + k, channels}, load_fours(top, left), load_fours(top, right), load_fours(bottom, left),
            load_fours(bottom, right), splat_blocks(columns.fraction + i));
    }
  };
  for (ptrdiff_t k = 0; k < channels - 4; k += 4) pass(k);
  pass(channels < 4 ? 0 : channels - 4);
  return count;
}

struct Neighbours {
  Floats left, right;
};

// One load brings both pixels of a sample, which beats two gathers.
template <typename Pixel> PIXFEED_INLINE Neighbours load_neighbours(const Pixel* row, const ptrdiff_t* left, Ints apart) {
  const Ints low = zip_low32(as_ints(load_fours(row, left, 4)), as_ints(load_fours(row, left + 1, 4)));
  const Ints high = zip_low32(as_ints(load_fours(row, left + 2, 4)), as_ints(load_fours(row, left + 3, 4)));
  const Floats first = as_floats(zip_low64(low, high)), second = as_floats(zip_high64(low, high));
  return {first, select(apart, second, first)};
}

// A lane holds one sample.
template <typename Pixel, typename Visit> ptrdiff_t walk_one_channel(RowPair<Pixel, float> rows, Columns<float> columns, Visit visit) {
  const ptrdiff_t last = columns.count - kLanes;
  if (last < 0) return 0;
  for (ptrdiff_t next = 0; next < columns.count; next += kLanes) {
    const ptrdiff_t i = next < last ? next : last;
    prefetch(rows.next_top + columns.left[i]);
    prefetch(rows.next_bottom + columns.left[i]);
    const Ints apart = load_ints(columns.apart + i);
    const Neighbours top = load_neighbours(rows.top, columns.left + i, apart);
    const Neighbours bottom = load_neighbours(rows.bottom, columns.left + i, apart);
    visit(Dense{i}, top.left, top.right, bottom.left, bottom.right, load_floats(columns.fraction + i));
  }
  return columns.count;
}

// Returns the samples that are left for the scalar kernel.
template <typename Pixel, typename Visit> Columns<float> walk(const RowPair<Pixel, float>& rows, const Columns<float>& all, Visit visit) {
  const ptrdiff_t done = all.channels >= kLanes ? walk_many_channels(rows, all, visit)
                         : all.channels > 1     ? walk_few_channels(rows, all, visit)
                                                : walk_one_channel(rows, all, visit);
  return run_of(all, done, all.count - done);
}

const SourceKernels<uint8_t, float>& scalar_twins(const uint8_t*) { return scalar::kKernels.bytes; }
const SourceKernels<float, float>& scalar_twins(const float*) { return scalar::kKernels.floats; }

template <typename Pixel> void blend(const RowPair<Pixel, float>& rows, const Columns<float>& columns, float* out) {
  const Floats v = splat(rows.fraction);
  const Columns<float> rest = walk(rows, columns, [=](auto place, Floats a, Floats b, Floats c, Floats d, Floats u) {
    if constexpr (std::is_same_v<decltype(place), Dense>) prefetch_past(out + place.at, kAheadBytes);
    put(out, place, mix(mix(a, b, u), mix(c, d, u), v));
  });
  const ptrdiff_t done = (columns.count - rest.count) * columns.channels;
  if (rest.count) scalar_twins(rows.top).blend(rows, rest, out + done);
}

template <typename Pixel> void blend_streaming(const RowPair<Pixel, float>& rows, const Columns<float>& columns, float* out) {
  const Floats v = splat(rows.fraction);
  const ptrdiff_t channels = columns.channels;
  for (ptrdiff_t i = 0; i < columns.count; ++i, out += channels) {
    const Pixel *a = rows.top + columns.left[i], *b = rows.top + columns.right[i];
    const Pixel *c = rows.bottom + columns.left[i], *d = rows.bottom + columns.right[i];
    const Floats u = splat(columns.fraction[i]);
    for (ptrdiff_t k = 0; k < channels; k += kLanes)
      stream(out + k, mix(mix(load_values(a + k), load_values(b + k), u), mix(load_values(c + k), load_values(d + k), u), v));
  }
  finish_streaming();
}

template <typename Pixel> void slopes(const RowPair<Pixel, float>& rows, const Columns<float>& columns, float* across, float* down) {
  const Floats v = splat(rows.fraction);
  const Columns<float> rest = walk(rows, columns, [=](auto place, Floats a, Floats b, Floats c, Floats d, Floats u) {
    put(across, place, mix(sub(b, a), sub(d, c), v));
    put(down, place, mix(sub(c, a), sub(d, b), u));
  });
  const ptrdiff_t done = (columns.count - rest.count) * columns.channels;
  if (rest.count) scalar_twins(rows.top).slopes(rows, rest, across + done, down + done);
}

PIXFEED_INLINE void add_product(float* sum, Floats a, Floats b) { store(sum, add(load_floats(sum), mul(a, b))); }

// Adds one sample's gradient to its left pixel, and to its right one if that is another.
template <bool kApart>
PIXFEED_INLINE void share_out(const float* grad, ptrdiff_t channels, float to_left, float to_right, float* left, float* right) {
  ptrdiff_t c = 0;
  for (; c + kLanes <= channels; c += kLanes) {
    prefetch_past(grad + c, kAheadBytes);
    const Floats upstream = load_floats(grad + c);
    add_product(left + c, upstream, splat(to_left));
    if (kApart) add_product(right + c, upstream, splat(to_right));
  }
  for (; c < channels; ++c) {
    left[c] += grad[c] * to_left;
    if (kApart) right[c] += grad[c] * to_right;
  }
}

void scatter(const float* grad, float weight, const Columns<float>& columns, float* row) {
  const ptrdiff_t channels = columns.channels;
  // A register wider than a pixel would reload part of its last store, which stalls.
  if (channels < kLanes) return scalar::kKernels.gradients.scatter(grad, weight, columns, row);
  for (ptrdiff_t i = 0; i < columns.count; ++i) {
    const float u = columns.fraction[i];
    float *left = row + columns.left[i], *right = row + columns.right[i];
    if (columns.apart[i]) {
      share_out<true>(grad + i * channels, channels, weight * (1 - u), weight * u, left, right);
    } else {
      share_out<false>(grad + i * channels, channels, weight * (1 - u), 0, left, right);
    }
  }
}

void add_slopes(const float* grad, const float* across, const float* down, float share, ptrdiff_t count, const SlopeSums<float>& running) {
  const SlopeSums<float> sums = running;
  ptrdiff_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    prefetch_past(grad + i, kAheadBytes);
    const Floats upstream = load_floats(grad + i), downward = mul(upstream, load_floats(down + i));
    add_product(sums.across + i, upstream, load_floats(across + i));
    add_product(sums.down_start + i, downward, splat(1 - share));
    add_product(sums.down_end + i, downward, splat(share));
  }
  if (i == count) return;
  scalar::kKernels.gradients.add_slopes(grad + i, across + i, down + i, share, count - i, sums_from(sums, i));
}

void transpose(const float* from, ptrdiff_t rows, ptrdiff_t columns, float* to) {
  if (rows < kLanes || columns < 4) return scalar::kKernels.transpose(from, rows, columns, to);
  for (ptrdiff_t next_row = 0; next_row < rows; next_row += kLanes) {
    const ptrdiff_t row = next_row < rows - kLanes ? next_row : rows - kLanes;
    const uint8_t* starts[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) starts[lane] = reinterpret_cast<const uint8_t*>(from + (row + lane) * columns);
    for (ptrdiff_t next_column = 0; next_column < columns; next_column += 4) {
      const ptrdiff_t column = next_column < columns - 4 ? next_column : columns - 4;
      Ints four[4];
      for (int k = 0; k < 4; ++k) four[k] = load_blocks(starts + k, column * ptrdiff_t(sizeof(float)));
      transpose_blocks(four[0], four[1], four[2], four[3]);
      for (int k = 0; k < 4; ++k) store(to + (column + k) * rows + row, as_floats(four[k]));
    }
  }
}

}  // namespace

const Kernels kKernels = {{blend, blend_streaming, slopes}, {blend, blend_streaming, slopes}, {scatter, add_slopes}, transpose};

}  // namespace pixfeed::crop_resize::PIXFEED_ISA
