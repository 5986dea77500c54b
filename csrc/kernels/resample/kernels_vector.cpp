// The horizontal kernels transpose a band of rows into a tile, one row to a lane. Every lane then has the same
// weights, so no multiply is wasted on padding, whatever the number of taps or channels. Where taps are close, it is
// quicker to pick each output's own out of the row.
#include "base/simd/bytes.h"
#include "kernels/resample/output_vector.h"

namespace pixfeed::resample::PIXFEED_ISA {
namespace {

using namespace simd;

Ints* aligned_tile(const Span& span) { return reinterpret_cast<Ints*>((reinterpret_cast<uintptr_t>(span.tile) + 63) & ~uintptr_t{63}); }

// The end of a row, copied so that nothing past it is read.
struct Tail {
  uint8_t bytes[kLanes][16] = {};
  const uint8_t* rows[kLanes];

  Tail(const uint8_t* const* in, ptrdiff_t offset, ptrdiff_t available) {
    for (int r = 0; r < kLanes; ++r) {
      if (available > 0) std::memcpy(bytes[r], in[r] + offset, static_cast<size_t>(available));
      rows[r] = bytes[r];
    }
  }
};

// Calls emit(n, a, b, c, d) for n < loads, with the four dwords at offset + n * step of row r in lane r.
template <class Reorder, class Emit>
PIXFEED_INLINE void transpose_band(const Span& span, ptrdiff_t offset, ptrdiff_t step, ptrdiff_t limit, int64_t loads, Reorder reorder,
                                   Emit emit) {
  const uint8_t* const* const in = span.in;
  const ptrdiff_t next_band = span.next_band;
  const auto one = [&](const uint8_t* const* rows, ptrdiff_t at, int64_t n) {
    Ints a = reorder(load_blocks(rows, at)), b = reorder(load_blocks(rows + 1, at));
    Ints c = reorder(load_blocks(rows + 2, at)), d = reorder(load_blocks(rows + 3, at));
    transpose_blocks(a, b, c, d);
    emit(n, a, b, c, d);
  };
  const uint8_t* rows[kLanes];  // a copy, which the stores to the tile cannot alias
  std::memcpy(rows, in, sizeof rows);
  int64_t n = 0;
  for (; n < loads && offset + 16 <= limit; ++n, offset += step) {
    // Each row's turn comes before it has moved on by a cache line.
    for (int r = 0; next_band && r < kLanes / 4; ++r) prefetch(in[n % 4 * (kLanes / 4) + r], offset + next_band);
    one(rows, offset, n);
  }
  for (; n < loads; ++n, offset += step) one(Tail(in, offset, limit - offset).rows, 0, n);
}

// Takes bytes in the order 0 2 1 3, and stores pixels 0 and 1, then 2 and 3, as 16-bit halves.
PIXFEED_INLINE void store_pairs(Ints* tile, ptrdiff_t stride, Ints four) {
  tile[0] = bit_and(four, splat(0x00ff00ff));
  tile[stride] = high_bytes(four);
}

// tile[pair * Channels + c], for all the channels of an interleaved row.
template <int Channels> void tile_interleaved(const Span& span, Ints* tile) {
  const RowFormat& format = span.format;
  uint8_t order[16] = {};
  for (int i = 0; i < 4 * Channels; ++i)
    order[i] = static_cast<uint8_t>(channel_offset(format, i / 4) + "\0\2\1\3"[i % 4] * format.pixel_step);
  const Ints indices = repeat_block(order);
  transpose_band(
      span, span.source_begin * format.pixel_step, 4 * format.pixel_step, format.readable, (span.source_end - span.source_begin + 3) / 4,
      [&](Ints v) { return shuffle_bytes(v, indices); },
      [&](int64_t n, Ints a, Ints b, Ints c, Ints d) {
        const Ints planes[] = {a, b, c, d};
        for (int k = 0; k < Channels; ++k) store_pairs(tile + 2 * n * Channels + k, Channels, planes[k]);
      });
}

// tile[pair * Channels], for one plane.
template <int Channels> void tile_plane(const Span& span, int channel, Ints* tile) {
  const uint8_t order[16] = {0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15};
  const Ints indices = repeat_block(order);
  const ptrdiff_t plane = channel_offset(span.format, channel);
  transpose_band(
      span, plane + span.source_begin, 16, plane + span.format.readable, (span.source_end - span.source_begin + 15) / 16,
      [&](Ints v) { return shuffle_bytes(v, indices); },
      [&](int64_t n, Ints a, Ints b, Ints c, Ints d) {
        const Ints quads[] = {a, b, c, d};
        for (int k = 0; k < 4; ++k) store_pairs(tile + (8 * n + 2 * k) * Channels, Channels, quads[k]);
      });
}

// Left alone, GCC loads a value again for each multiply, and copies every running sum on each turn of a loop.
PIXFEED_INLINE Ints in_register(Ints value) {
#if defined(__GNUC__) && defined(__AVX2__)
  __asm__("" : "+v"(value));
#endif
  return value;
}

template <bool Split> struct FixedSum {
  Ints low, high;

  void start(Ints half) { low = half, high = splat(0); }
  void take(Ints pixels, Ints low_weights, Ints high_weights) {
    low = in_register(add_dot_halves(low, pixels, low_weights));
    if (Split) high = in_register(add_dot_halves(high, pixels, high_weights));
  }
  Ints result(int bits) const { return Split ? shift_right(add(low, shift_left(high, kLowBits)), 2 * kLowBits) : shift_right(low, bits); }
};

// Pairs is the number of weight pairs where it is small enough to unroll, else 0.
template <int Channels, bool Split, int Pairs>
void convolve_tile(const Span& span, const FixedTaps& taps, const Ints* tile, int first_channel) {
  const int64_t stride = Pairs ? Pairs : taps.pairs, source_begin = span.source_begin;
  const int bits = taps.fixed.bits;
  const Ints half = splat(1 << (bits - 1));
  const uint8_t by_row[16] = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  const Ints indices = repeat_block(by_row);
  const int32_t *first = taps.first + span.begin, *size = taps.size + span.begin;
  const WeightPair* weights = taps.weights + span.begin * stride;
  for (int64_t x = span.begin; x < span.end; x += kGroup) {
    Ints results[Channels][kGroup];
    for (int k = 0; k < kGroup; ++k, ++first, ++size, weights += stride) {
      const Ints* pixels = tile + static_cast<size_t>(*first - source_begin) / 2 * Channels;
      FixedSum<Split> sums[Channels];
      for (auto& sum : sums) sum.start(half);
      const WeightPair* pair = weights;
      const auto take = [&] {
        const Ints low = splat(pair->low), high = splat(pair->high);
        for (int c = 0; c < Channels; ++c) sums[c].take(in_register(*pixels++), low, high);
        ++pair;
      };
      int left = Pairs ? Pairs : *size >> 1;
      for (; left >= 4; left -= 4) take(), take(), take(), take();
      if (left & 2) take(), take();
      if (left & 1) take();
      for (int c = 0; c < Channels; ++c) results[c][k] = sums[c].result(bits);
    }
    for (int c = 0; c < Channels; ++c) {
      Ints rows[4];
      for (int q = 0; q < 4; ++q) {
        const Ints* four = results[c] + 4 * q;
        rows[q] = shuffle_bytes(narrow({{four[0], four[1], four[2], four[3]}}), indices);
      }
      transpose_blocks(rows[0], rows[1], rows[2], rows[3]);
      for (int r = 0; r < 4; ++r) store_blocks(span.out + r, (first_channel + c) * span.out_plane_step + x, rows[r]);
    }
  }
}

template <int Channels> void fixed_channels(const Span& span, const FixedTaps& taps, int first_channel) {
  Ints* tile = aligned_tile(span);
  if (is_planar(span.format)) {
    for (int c = 0; c < Channels; ++c) tile_plane<Channels>(span, first_channel + c, tile + c);
  } else {
    tile_interleaved<Channels>(span, tile);
  }
  auto convolve = convolve_tile<Channels, false, 0>;
  if (taps.fixed.split) {
    convolve = taps.pairs == 2   ? convolve_tile<Channels, true, 2>
               : taps.pairs == 3 ? convolve_tile<Channels, true, 3>
                                 : convolve_tile<Channels, true, 0>;
  }
  convolve(span, taps, tile, first_channel);
}

// The taps of kLanes outputs from x on, where they are close.
struct Picker {
  ptrdiff_t first, last;
  Ints indices;

  Picker(const Span& span, const int32_t* taps, int64_t x) : first(span.starts[x]), last(span.starts[x + kLanes - 1]) {
    const Ints offsets = sub(load_ints(taps + x), load_ints(span.starts + x));
    indices = add(bit_or(offsets, shift_left(offsets, 16)), splat_halves(kZero << 8, kZero << 8 | 1));
  }

  Ints load(const uint8_t* row, ptrdiff_t plane) const { return load_windows(row, first + plane, last + plane); }
  Ints pair(Ints windows, int n) const { return pick_halves(windows, add(indices, splat_halves(2 * n, 2 * n))); }
};

// Four rows at a time, which share their weights and fill a register with bytes.
template <bool Split, int Pairs> void convolve_planes(const Span& given, const FixedTaps taps) {
  const Span span = given;  // a copy, which the stores cannot alias
  const Ints half = splat(1 << (taps.fixed.bits - 1));
  const uint8_t* const in[] = {span.in[0], span.in[1], span.in[2], span.in[3]};
  uint8_t* const out[] = {span.out[0], span.out[1], span.out[2], span.out[3]};
  for (size_t x = span.begin; x < size_t(span.end); x += kLanes) {
    const Picker picker(span, taps.first, x);
    const int32_t* const weights = taps.by_group + x / kGroup * 2 * kGroup * Pairs + x % kGroup;
    for (int c = 0; c < span.format.channels; ++c) {
      Widened results;
      for (int r = 0; r < 4; ++r) {
        const Ints bytes = picker.load(in[r], channel_offset(span.format, c));
        Ints pixels[Pairs], sum = half;
        for (int p = 0; p < Pairs; ++p) pixels[p] = picker.pair(bytes, p);
        for (int part = 0; part < (Split ? 2 : 1); ++part) {  // the low parts of split weights, then the high
          for (int p = 0; p < Pairs; ++p) sum = add_dot_halves(sum, pixels[p], load_ints(weights + (2 * p + part) * kGroup));
          sum = shift_right(sum, Split ? kLowBits : taps.fixed.bits);
        }
        results.part[r] = sum;
      }
      alignas(64) uint8_t rows[kCloseBand][kLanes];
      store(rows, order_packed(narrow(results)));
      for (int r = 0; r < kCloseBand; ++r) std::memcpy(out[r] + (c * span.out_plane_step + x), rows[r], kLanes);
    }
  }
}

template <bool Split> void fixed_planes(const Span& span, const FixedTaps& taps) {
  void (*const by_pairs[])(const Span&, FixedTaps) = {convolve_planes<Split, 1>, convolve_planes<Split, 2>, convolve_planes<Split, 3>,
                                                      convolve_planes<Split, 4>};
  by_pairs[taps.pairs - 1](span, taps);
}

void fixed_horizontal(const Span& span, const FixedTaps& taps) {
  if (span.starts) return (taps.fixed.split ? fixed_planes<true> : fixed_planes<false>)(span, taps);
  void (*const by_count[])(const Span&, const FixedTaps&, int) = {fixed_channels<1>, fixed_channels<2>, fixed_channels<3>,
                                                                  fixed_channels<4>};
  for (int c = 0, channels = span.format.channels; c < channels; c += 4) by_count[channels - c < 4 ? channels - c - 1 : 3](span, taps, c);
}

// Pairs is the number of weight pairs where they all fit in registers, else 0.
template <bool Split, int Pairs> void fixed_vertical_as(const FixedColumn& column, ptrdiff_t offset, ptrdiff_t length, uint8_t* out) {
  struct Pair {
    const uint8_t *upper, *lower;
    Ints low, high;
  };
  const auto [rows, weights, pairs, fixed] = column;
  const auto pair_at = [r = rows, w = weights, offset](int64_t p) {
    return Pair{r[2 * p] + offset, r[2 * p + 1] + offset, splat(w[p].low), splat(w[p].high)};
  };
  const Pair first = pair_at(0), second = pair_at(Pairs == 2);
  const Ints half = splat(1 << (fixed.bits - 1));
  for (ptrdiff_t next = 0; next < length; next += kBytes) {
    const ptrdiff_t i = next + kBytes <= length ? next : length - kBytes;  // the last step overlaps the one before
    FixedSum<Split> sums[4];
    for (auto& sum : sums) sum.start(half);
    const auto take = [&](const Pair& pair) {
      const Widened pixels = widen_pairs(load_ints(pair.upper + i), load_ints(pair.lower + i));
      for (int k = 0; k < 4; ++k) sums[k].take(pixels.part[k], pair.low, pair.high);
    };
    take(first);
    if (Pairs == 2) take(second);
    for (int64_t p = 1; Pairs == 0 && p < pairs; ++p) take(pair_at(p));
    store(out + i,
          narrow({{sums[0].result(fixed.bits), sums[1].result(fixed.bits), sums[2].result(fixed.bits), sums[3].result(fixed.bits)}}));
  }
}

void fixed_vertical(const FixedColumn& column, ptrdiff_t offset, ptrdiff_t length, uint8_t* out) {
  if (length < kBytes) return scalar::kKernels.fixed_vertical(column, offset, length, out);
  if (!column.fixed.split) return fixed_vertical_as<false, 0>(column, offset, length, out);
  if (column.pairs == 2) return fixed_vertical_as<true, 2>(column, offset, length, out);
  fixed_vertical_as<true, 0>(column, offset, length, out);
}

template <class Sample> PIXFEED_INLINE Floats blend(Sample sample, const float* weights, int64_t size, bool lerp) {
  const Floats first = sample(0);
  if (lerp) return size == 1 ? first : add(first, mul(sub(sample(1), first), splat(weights[1])));
  Floats sum = mul(first, splat(weights[0]));
  for (int64_t t = 1; t < size; ++t) sum = add(sum, mul(sample(t), splat(weights[t])));
  return sum;
}

// The tile holds the row's bytes as they are, four to a lane, since a sparse filter reads few of them.
template <bool Bytes> void float_horizontal_as(const Span& span, const FloatTaps taps) {
  const RowFormat format = span.format;
  Ints* tile = aligned_tile(span);
  Ints byte_of[4];
  for (uint8_t b = 0; b < 4; ++b) {
    uint8_t order[16];
    for (int i = 0; i < 16; ++i) order[i] = i % 4 ? kZero : static_cast<uint8_t>(i + b);
    byte_of[b] = repeat_block(order);
  }
  for (int c = 0; c < format.channels; ++c) {
    const ptrdiff_t plane = is_planar(format) ? channel_offset(format, c) : 0;
    if (c == 0 || is_planar(format)) {
      transpose_band(
          span, plane + span.source_begin * format.pixel_step, 16, plane + format.readable,
          ((span.source_end - span.source_begin) * format.pixel_step + 15) / 16, [](Ints v) { return v; },
          [&](int64_t n, Ints p, Ints q, Ints r, Ints s) {
            tile[4 * n] = p, tile[4 * n + 1] = q, tile[4 * n + 2] = r, tile[4 * n + 3] = s;
          });
    }
    const ptrdiff_t origin = channel_offset(format, c) - plane - span.source_begin * format.pixel_step;
    for (int64_t x = span.begin; x < span.end; x += 4) {
      Ints rows[4];
      for (int k = 0; k < 4; ++k) {
        const ptrdiff_t start = origin + taps.first[x + k] * format.pixel_step;
        const auto sample = [&](int64_t t) {
          const size_t at = static_cast<size_t>(start + t * format.pixel_step);
          return Bytes ? to_floats(shuffle_bytes(tile[at / 4], byte_of[at % 4])) : as_floats(tile[at / 4]);
        };
        rows[k] = as_ints(blend(sample, taps.weights + (x + k) * taps.stride, taps.size[x + k], taps.lerp));
      }
      transpose_blocks(rows[0], rows[1], rows[2], rows[3]);
      for (int r = 0; r < 4; ++r) store_blocks(span.out + r, c * span.out_plane_step + 4 * x, rows[r]);
    }
  }
}

PIXFEED_INLINE Floats blend_pair(Ints halves, Floats left, Floats right, bool lerp) {
  const Floats a = to_floats(bit_and(halves, splat(0xffff))), b = to_floats(shift_right(halves, 16));
  return lerp ? add(a, mul(sub(b, a), right)) : add(mul(a, left), mul(b, right));
}

// Two taps of interleaved bytes lie within one load, so it is quicker to fetch each output's own than to tile the row.
template <int Channels> void two_tap_horizontal(const Span& span, const FloatTaps taps) {
  const RowFormat format = span.format;
  const ptrdiff_t step = format.pixel_step, plane_step = span.out_plane_step, last_safe = format.readable - 16;
  uint8_t order[16];
  std::memset(order, kZero, sizeof order);
  for (int i = 0; i < 2 * Channels; ++i) order[2 * i] = static_cast<uint8_t>(channel_offset(format, i / 2) + i % 2 * step);
  const Ints indices = repeat_block(order);
  for (int64_t x = span.begin; x < span.end; x += kLanes) {
    const Floats left = load_floats(taps.near_weights + x), right = load_floats(taps.far_weights + x);
    const uint8_t* pixels[kLanes];
    const auto emit = [&](uint8_t* out) {
      Ints pairs[4];
      for (int k = 0; k < 4; ++k) pairs[k] = shuffle_bytes(load_blocks(pixels + k, 0), indices);
      transpose_blocks(pairs[0], pairs[1], pairs[2], pairs[3]);
      for (int c = 0; c < Channels; ++c)
        store(reinterpret_cast<float*>(out + c * plane_step) + x, blend_pair(pairs[c], left, right, taps.lerp));
    };
    // The taps ascend, so the last output of the group decides whether a load would leave the row.
    if (taps.first[x + kLanes - 1] * step <= last_safe) {
      for (int r = 0; r < kLanes; ++r) {
        for (int k = 0; k < kLanes; ++k) pixels[k] = span.in[r] + taps.first[x + k] * step;
        emit(span.out[r]);
      }
      continue;
    }
    const ptrdiff_t end_start = last_safe > 0 ? last_safe : 0;
    for (int r = 0; r < kLanes; ++r) {
      uint8_t end[32] = {};
      std::memcpy(end, span.in[r] + end_start, static_cast<size_t>(format.readable - end_start));
      for (int k = 0; k < kLanes; ++k) {
        const ptrdiff_t at = taps.first[x + k] * step;
        pixels[k] = at <= last_safe ? span.in[r] + at : end + (at - end_start);
      }
      emit(span.out[r]);
    }
  }
}

void two_tap_planes(const Span& given, const FloatTaps taps) {
  const Span span = given;  // a copy, which the stores cannot alias
  for (int64_t x = span.begin; x < span.end; x += kLanes) {
    const Picker picker(span, taps.first, x);
    const Floats left = load_floats(taps.near_weights + x), right = load_floats(taps.far_weights + x);
    for (int r = 0; r < kCloseBand; ++r) {
      for (int c = 0; c < span.format.channels; ++c) {
        const Ints pair = picker.pair(picker.load(span.in[r], channel_offset(span.format, c)), 0);
        store(reinterpret_cast<float*>(span.out[r] + c * span.out_plane_step) + x, blend_pair(pair, left, right, taps.lerp));
      }
    }
  }
}

void float_horizontal(const Span& span, const FloatTaps& taps) {
  if (span.starts) return two_tap_planes(span, taps);
  if (taps.near_weights && span.format.sample_size == 1 && !is_planar(span.format)) {
    void (*const by_count[])(const Span&, FloatTaps) = {two_tap_horizontal<1>, two_tap_horizontal<2>, two_tap_horizontal<3>,
                                                        two_tap_horizontal<4>};
    return by_count[span.format.channels - 1](span, taps);
  }
  span.format.sample_size == 1 ? float_horizontal_as<true>(span, taps) : float_horizontal_as<false>(span, taps);
}

// Stores value(i), the kLanes results from i on, for the whole row.
template <class Value> PIXFEED_INLINE void store_rounded(Value value, Rounding rounding, ptrdiff_t count, uint8_t* out) {
  if (rounding == Rounding::none) {
    for (ptrdiff_t i = 0; i < count; i += kLanes) store(reinterpret_cast<float*>(out) + i, value(i));
    return;
  }
  for (ptrdiff_t i = 0; i < count; i += kBytes) {
    Ints whole[4];
    for (int k = 0; k < 4; ++k) {
      const Floats v = value(i + k * kLanes);
      whole[k] = rounding == Rounding::half_up ? truncate(add(v, splat(0.5f))) : round_to_even(v);
    }
    store(out + i, order_packed(pack_to_uint8(pack_to_int16(whole[0], whole[1]), pack_to_int16(whole[2], whole[3]))));
  }
}

// In 16-bit halves, whose sums are too small to carry.
void opencv_linear_vertical(const FloatColumn& column, ptrdiff_t offset, ptrdiff_t count, uint8_t* out) {
  const auto both = [](int half) { return splat(half * 0x10001); };
  const uint8_t *const upper = column.rows[0] + offset, *const lower = column.rows[1] + offset;
  const Ints upper_weight = both(int(column.weights[0])), lower_weight = both(int(column.weights[1]));
  const auto term = [](const uint8_t* row, Ints weight, ptrdiff_t i) {
    const auto part = [=](ptrdiff_t x) { return shift_right(truncate(load_floats(reinterpret_cast<const float*>(row) + x)), 4); };
    return mul_high_halves(pack_to_int16(part(i), part(i + kLanes)), weight);
  };
  const auto value = [&](ptrdiff_t i) {
    return mul_high_halves(add(add(term(upper, upper_weight, i), term(lower, lower_weight, i)), both(2)), both(1 << 14));
  };
  for (ptrdiff_t i = 0; i < count; i += kBytes) store(out + i, order_packed(pack_to_uint8(value(i), value(i + 2 * kLanes))));
}

void float_vertical(const FloatColumn& given, ptrdiff_t offset, ptrdiff_t count, uint8_t* out) {
  if (given.arithmetic == Arithmetic::opencv_linear) return opencv_linear_vertical(given, offset, count, out);
  const FloatColumn column = given;  // a copy, which the stores cannot alias
  const auto at = [&](int64_t t, ptrdiff_t i) { return load_floats(reinterpret_cast<const float*>(column.rows[t] + offset) + i); };
  if (column.arithmetic == Arithmetic::block_mean) {
    const auto value = [&](ptrdiff_t i) {
      Ints sum = splat(0);
      for (int64_t t = 0; t < column.size; ++t) sum = add(sum, truncate(at(t, i)));
      return mul(to_floats(sum), splat(column.block_scale));
    };
    store_rounded(value, column.rounding, count, out);
  } else {
    const auto value = [&](ptrdiff_t i) {
      return blend([&](int64_t t) { return at(t, i); }, column.weights, column.size, column.arithmetic == Arithmetic::lerp);
    };
    store_rounded(value, column.rounding, count, out);
  }
}

}  // namespace

const Kernels kKernels = {kLanes,    kWindowBytes,    fixed_horizontal, fixed_vertical, float_horizontal, float_vertical,
                          normalize, normalize_patch, interleave,       line_up,        mirror_pixels,    normalize_pixels};

}  // namespace pixfeed::resample::PIXFEED_ISA
