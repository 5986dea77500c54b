// Each lane is one output pixel, and a tap is the four bytes at its place in the source: a float, or every channel.
#include "base/simd/bytes.h"
#include "kernels/remap/locate.h"

namespace pixfeed::remap::PIXFEED_ISA {
namespace {

using namespace simd;

constexpr unsigned kAllLanes = (1u << kLanes) - 1;

PIXFEED_INLINE Ints below_zero(Ints a) { return bit_and(a, shift_right(a, 31)); }
PIXFEED_INLINE Ints clamped(Ints a, Ints least, Ints most) { return lesser(sub(a, below_zero(sub(a, least))), most); }
// Negative where `a` is not from `least` to `most`.
PIXFEED_INLINE Ints beyond(Ints a, int32_t least, int32_t most) { return bit_or(sub(a, splat(least)), sub(splat(most), a)); }

// A source axis with its border.
struct Axis : SourceAxis {
  Folding folding;
  float per_period;
};

PIXFEED_INLINE Axis axis_of(const SourceAxis& axis, PadMode border) {
  const Folding folding = folding_of(border, axis.length);
  return {axis, folding, folding.period ? 1 / float(folding.period) : 0};
}

PIXFEED_INLINE Ints offset_of(const Axis& axis, Ints position) {
  if (axis.folding.period) {
    const Ints period = splat(int32_t(axis.folding.period));
    Ints rest = sub(position, mul(round_to_even(mul(to_floats(position), splat(axis.per_period))), period));
    rest = add(rest, bit_and(period, shift_right(rest, 31)));
    position = lesser(rest, sub(splat(int32_t(axis.folding.mirror)), rest));
  }
  return mul(clamped(sub(position, splat(axis.first)), splat(0), splat(axis.last - axis.first)), splat(int32_t(axis.step)));
}

// The last pixels of an array have fewer than four bytes from their start on.
PIXFEED_INLINE Ints gather_within(const Sampler& job, Ints offsets) {
  const Ints excess = below_zero(sub(splat(int32_t(job.readable - 4)), offsets));
  if (!sign_bits(excess)) return gather(job.source, offsets);
  constexpr uint8_t kInOrder[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return shuffle_bytes(gather(job.source, add(offsets, excess)), sub(repeat_block(kInOrder), mul(excess, splat(0x01010101))));
}

// The taps of any lanes, wherever they lie.
template <int Taps> PIXFEED_INLINE void gather_taps(const Sampler& job, const Axis& across, const Axis& down, Ints x, Ints y, Ints* taps) {
  Ints columns[Taps], outside[Taps];
  for (int i = 0; i < Taps; ++i) {
    const Ints column = add(x, splat(i - (Taps - 1) / 2));
    columns[i] = offset_of(across, column), outside[i] = beyond(column, 0, across.length - 1);
  }
  for (int j = 0; j < Taps; ++j) {
    const Ints row = add(y, splat(j - (Taps - 1) / 2)), start = offset_of(down, row), off_rows = beyond(row, 0, down.length - 1);
    for (int i = 0; i < Taps; ++i) {
      Ints& tap = taps[j * Taps + i] = gather_within(job, add(start, columns[i]));
      if (job.border == PadMode::constant) tap = select_bytes(shift_right(bit_or(off_rows, outside[i]), 31), splat(int32_t(job.fill)), tap);
    }
  }
}

// The taps of lanes that are all clear of the edges. Two neighbours in a row take one load for each lane, which is much
// quicker than two gathers. `starts` has where each such pair lies for a corner of 0.
template <int Taps> PIXFEED_INLINE void load_taps(const uint8_t* const* starts, ptrdiff_t ahead, Ints corners, Ints order, Ints* taps) {
  uint32_t stored[kLanes];
  store(stored, corners);
  const volatile uint32_t* const offsets = stored;  // or compilers take the register apart, which costs more
  for (int half = 0; half < 2; ++half) {            // as many offsets as the registers hold
    ptrdiff_t even[kBlocks], odd[kBlocks];
    for (int b = 0; b < kBlocks; ++b) even[b] = offsets[4 * b + 2 * half], odd[b] = offsets[4 * b + 2 * half + 1];
    for (int k = 0; k < Taps * Taps / 2; ++k) {
      const uint8_t* pixels[kLanes] = {};
      for (int b = 0; b < kBlocks; ++b) pixels[4 * b] = starts[k] + even[b], pixels[4 * b + 1] = starts[k] + odd[b];
      taps[2 * k + half] = shuffle_bytes(zip_low64(load_blocks(pixels, 0), load_blocks(pixels + 1, 0)), order);
    }
    // A turned row crosses many of the source's, which the CPU's own prefetching does not follow.
    for (int b = half; b < kBlocks; b += 2)
      prefetch(reinterpret_cast<const void*>(reinterpret_cast<intptr_t>(starts[0]) + ahead + even[b]));
  }
  for (int k = 0; k < Taps * Taps; k += 2) {
    const Ints low = taps[k], high = taps[k + 1];
    taps[k] = zip_low64(low, high), taps[k + 1] = zip_high64(low, high);
  }
}

PIXFEED_INLINE Ints channel_of(Ints tap, int channel) {
  constexpr uint8_t kFirstBytes[16] = {0, 128, 128, 128, 4, 128, 128, 128, 8, 128, 128, 128, 12, 128, 128, 128};
  return channel ? shuffle_bytes(tap, add(repeat_block(kFirstBytes), splat(channel))) : bit_and(tap, splat(255));
}

template <class Value> PIXFEED_INLINE Floats cubic(Floats t, Value value) {
  const Floats one = splat(1.f), z = add(t, one);
  const auto inner = [=](Floats u) { return add(mul(mul(sub(mul(splat(1.25f), u), splat(2.25f)), u), u), one); };
  const Floats before = add(mul(sub(mul(add(mul(splat(-0.75f), z), splat(3.75f)), z), splat(6.f)), z), splat(3.f));
  const Floats left = inner(t), right = inner(sub(one, t)), after = sub(sub(sub(one, before), left), right);
  return add(add(add(mul(before, value(0)), mul(left, value(1))), mul(right, value(2))), mul(after, value(3)));
}

PIXFEED_INLINE Floats linear(Floats t, Floats a, Floats b) { return add(a, mul(t, sub(b, a))); }

// `value(tap, channel)` gives a tap's floats, counting along the rows.
template <int Taps, int Channels, class Value>
PIXFEED_INLINE void filter(const Sampler& job, Floats u, Floats v, Value value, Floats* results) {
  for (int c = 0; c < Channels; ++c) {
    if constexpr (Taps == 2) results[c] = linear(v, linear(u, value(0, c), value(1, c)), linear(u, value(2, c), value(3, c)));
    else if constexpr (Taps == 4) results[c] = cubic(v, [&](int j) { return cubic(u, [&](int i) { return value(4 * j + i, c); }); });
    else results[c] = splat(0.f);
  }
  if constexpr (Taps == 8) {
    const Ints entries = shift_left(truncate(add(mul(v, splat(1024.f)), mul(u, splat(32.f)))), 8);
    for (int k = 0; k < 64; ++k) {
      const Floats weight = as_floats(gather(job.lanczos + k, entries));
      for (int c = 0; c < Channels; ++c) results[c] = add(results[c], mul(weight, value(k, c)));
    }
  }
}

template <int Taps, int Bytes> void sample_row(const Sampler& given, const Places* places, int count, uint8_t* const* planes) {
  constexpr int kBefore = (Taps - 1) / 2, kAfter = Taps / 2, kChannels = Bytes ? Bytes : 1;
  const Sampler job = given;  // copies, which the stores cannot be feared to change
  const Places xs = places[0], ys = places[1];
  uint8_t* out[kChannels];
  for (int c = 0; c < kChannels; ++c) out[c] = planes[c];
  const Axis across = axis_of(job.x, job.border), down = axis_of(job.y, job.border);
  uint8_t pairs[16];  // the first pixels of two lanes, then their second ones
  for (int i = 0; i < 16; ++i) pairs[i] = uint8_t(i % 4 + i / 4 % 2 * 8 + i / 8 * (Bytes ? Bytes : 4));
  const Ints order = repeat_block(pairs);
  const int64_t room = job.readable - (Taps - 1) * (job.y.step + job.x.step) - 16;
  const Ints last_corner = splat(int32_t(room < 0 ? -1 : room));
  const uint8_t* starts[(Taps * Taps + 1) / 2] = {};
  for (int k = 0; k < Taps * Taps && room >= 0; k += 2) starts[k / 2] = job.source + k / Taps * job.y.step + k % Taps * job.x.step;
  for (int k = 0; k < count; k += kLanes) {
    const Ints x = load_ints(xs.whole + k), y = load_ints(ys.whole + k);
    Ints taps[Taps * Taps];
    const Ints column = sub(x, splat(job.x.first + kBefore)), row = sub(y, splat(job.y.first + kBefore));
    const Ints corners = add(mul(column, splat(Bytes ? Bytes : 4)), mul(row, splat(int32_t(job.y.step))));
    const Ints off_edges =
        bit_or(beyond(column, 0, job.x.last - job.x.first - Taps + 1), beyond(row, 0, job.y.last - job.y.first - Taps + 1));
    if (!sign_bits(bit_or(off_edges, sub(last_corner, corners)))) {
      if constexpr (Taps == 1 && Bytes == 1) {  // a mask, whose bytes are sooner copied one by one than gathered
        uint32_t stored[kLanes];
        store(stored, corners);
        const volatile uint32_t* const offsets = stored;
        for (int i = 0; i < kLanes; ++i) static_cast<volatile uint8_t*>(out[0])[k + i] = job.source[offsets[i]];
        continue;
      }
      if constexpr (Taps == 1) taps[0] = gather(job.source, corners);
      else load_taps<Taps>(starts, job.ahead, corners, order, taps);
    } else if (job.border == PadMode::constant && sign_bits(bit_or(beyond(x, -kAfter, job.x.length - 1 + kBefore),
                                                                   beyond(y, -kAfter, job.y.length - 1 + kBefore))) == kAllLanes) {
      for (Ints& tap : taps) tap = splat(int32_t(job.fill));
    } else {
      gather_taps<Taps>(job, across, down, x, y, taps);
    }

    if constexpr (Taps == 1) {
      if (!Bytes) store(out[0] + 4 * k, taps[0]);
      for (int c = 0; c < Bytes; ++c) store_narrowed(out[c] + k, channel_of(taps[0], c));
    } else {
      Floats results[kChannels];
      const auto value = [&](int tap, int c) { return Bytes ? to_floats(channel_of(taps[tap], c)) : as_floats(taps[tap]); };
      filter<Taps, kChannels>(job, load_floats(xs.fraction + k), load_floats(ys.fraction + k), value, results);
      if (!Bytes && job.least != job.most)
        results[0] = to_floats(clamped(round_to_even(results[0]), splat(int32_t(job.least)), splat(int32_t(job.most))));
      if (!Bytes) store(out[0] + 4 * k, as_ints(results[0]));
      for (int c = 0; c < Bytes; ++c) store_narrowed(out[c] + k, round_to_even(add(results[c], splat(job.bias))));
    }
  }
}

using Sample = decltype(Kernels::sample);
template <int Taps>
constexpr Sample kByBytes[] = {sample_row<Taps, 0>, sample_row<Taps, 1>, sample_row<Taps, 2>, sample_row<Taps, 3>, sample_row<Taps, 4>};

void sample(const Sampler& job, const Places* places, int count, uint8_t* const* planes) {
  constexpr const Sample* kByFilter[] = {kByBytes<1>, kByBytes<2>, kByBytes<4>, kByBytes<8>};
  kByFilter[static_cast<int>(job.filter)][job.bytes](job, places, count, planes);
}

}  // namespace

const Kernels kKernels = {locate, sample};

}  // namespace pixfeed::remap::PIXFEED_ISA
