// The box blur takes kLanes rows or columns at once, one to a lane, and keeps them in 32 bits through all its passes.
#include <utility>

#include "base/simd/bytes.h"
#include "kernels/blur/window_loops.h"

namespace pixfeed::blur::PIXFEED_ISA {
namespace {

using namespace simd;

void box_pass(const Ints* in, int64_t size, const Box box, Ints* out) {
  const Ints whole = splat(static_cast<int32_t>(box.whole)), fraction = splat(static_cast<int32_t>(box.fraction));
  const int64_t last = size - 1, reach = box.radius + 1, inside = box.radius < size ? box.radius : size;
  Ints sum = add(mul(in[0], splat(static_cast<int32_t>(reach))), mul(in[last], splat(static_cast<int32_t>(box.radius - inside))));
  for (int64_t i = 0; i < inside; ++i) sum = add(sum, in[i]);
  Ints entering = in[box.radius < last ? box.radius : last];
  const auto step = [&](int64_t i, Ints before, Ints after) {
    sum = add(sum, sub(entering, before));
    entering = after;
    out[i] = shift_right_unsigned(add(add(mul(sum, whole), splat(1 << 23)), mul(add(before, after), fraction)), 24);
  };
  int64_t i = 0;
  for (; i < reach && i < size; ++i) step(i, in[0], in[i + reach < last ? i + reach : last]);
  for (; i + reach < size; ++i) step(i, in[i - reach], in[i + reach]);
  for (; i < size; ++i) step(i, in[i - reach], in[last]);
}

// From `line` to `blurred`, with `line` as scratch.
PIXFEED_INLINE void box_passes(Ints* line, int64_t size, const Box& box, Ints* blurred) {
  static_assert(kPasses == 3);
  box_pass(line, size, box, blurred);
  box_pass(blurred, size, box, line);
  box_pass(line, size, box, blurred);
}

void box_blur(const Planes& planes, int channel, const Box& box, void* lines) {
  const Planes image = planes;  // a copy, which the stores cannot alias
  Ints* const line = static_cast<Ints*>(lines);
  Ints* const blurred = line + (image.height > image.width ? image.height : image.width) + 16;
  for (int i = 0; i < 16; ++i) blurred[image.width + i] = splat(0);  // what goes to the rows' padding

  for (int64_t top = 0; top < image.height; top += kLanes) {
    uint8_t* rows[kLanes];  // the last band repeats the last row
    for (int r = 0; r < kLanes; ++r) rows[r] = row_of(image, channel, top + r < image.height ? top + r : image.height - 1);
    for (int64_t x = 0; x < image.width; x += 16) {
      Ints fours[4];
      for (int k = 0; k < 4; ++k) fours[k] = load_blocks(rows + k, x);
      transpose_blocks(fours[0], fours[1], fours[2], fours[3]);
      for (int i = 0; i < 16; ++i) line[x + i] = bit_and(shift_right(fours[i / 4], i % 4 * 8), splat(255));
    }
    box_passes(line, image.width, box, blurred);
    for (int64_t x = 0; x < image.width; x += 16) {
      Ints fours[4];
      for (int k = 0; k < 4; ++k) {
        const Ints* four = blurred + x + 4 * k;
        fours[k] = bit_or(bit_or(four[0], shift_left(four[1], 8)), bit_or(shift_left(four[2], 16), shift_left(four[3], 24)));
      }
      transpose_blocks(fours[0], fours[1], fours[2], fours[3]);
      for (int k = 0; k < 4; ++k) store_blocks(rows + k, x, fours[k]);
    }
  }

  for (int64_t x = 0; x < image.width; x += kLanes) {
    uint8_t* const column = row_of(image, channel, 0) + x;
    for (int64_t y = 0; y < image.height; ++y) line[y] = load_widened(column + y * image.row_step);
    box_passes(line, image.height, box, blurred);
    for (int64_t y = 0; y < image.height; ++y) store_narrowed(column + y * image.row_step, blurred[y]);
  }
}

void widen_to_floats(const uint8_t* in, int64_t count, float* out) {
  for (int64_t x = 0; x < count; x += kLanes) store(out + x, to_floats(load_widened(in + x)));
}

// Four registers side by side, so that the additions do not wait for each other. `source(k)` is where tap k's begin.
template <class Source> PIXFEED_INLINE void filter(const Taps taps, Source source, Floats (&sums)[4]) {
  for (int i = 0; i < 4; ++i) sums[i] = mul(load_floats(source(0) + i * kLanes), splat(taps.weights[0]));
  for (int64_t k = 1; k <= taps.radius; ++k) {
    const float *before = source(-k), *after = source(k);
    for (int i = 0; i < 4; ++i) {
      const Floats pair = add(load_floats(before + i * kLanes), load_floats(after + i * kLanes));
      sums[i] = add(sums[i], mul(pair, splat(taps.weights[k])));
    }
  }
}

void filter_row(const float* in, const Taps& taps, int64_t count, float* out) {
  for (int64_t x = 0; x < count; x += kBytes) {
    Floats sums[4];
    filter(taps, [=](int64_t k) { return in + x + k; }, sums);
    for (int i = 0; i < 4; ++i) store(out + x + i * kLanes, sums[i]);
  }
}

void filter_columns(const float* const* rows, const Taps& taps, int64_t count, uint8_t* out) {
  for (int64_t x = 0; x < count; x += kBytes) {
    Floats sums[4];
    filter(taps, [=](int64_t k) { return rows[k] + x; }, sums);
    const Ints low = pack_to_int16(round_to_even(sums[0]), round_to_even(sums[1]));
    const Ints high = pack_to_int16(round_to_even(sums[2]), round_to_even(sums[3]));
    store(out + x, order_packed(pack_to_uint8(low, high)));
  }
}

// Batcher's sorting network. The compiler drops what the middle value does not depend on.
template <int Count> struct Network {
  int low[Count * Count] = {}, high[Count * Count] = {}, size = 0;

  constexpr Network() {
    for (int run = 1; run < Count; run *= 2)
      for (int gap = run; gap >= 1; gap /= 2)
        for (int start = gap % run; start + gap < Count; start += 2 * gap)
          for (int i = start; i < start + gap && i + gap < Count; ++i)
            if (i / (2 * run) == (i + gap) / (2 * run)) low[size] = i, high[size++] = i + gap;
  }
};
template <int Side> constexpr Network<Side * Side> kNetwork;

PIXFEED_INLINE void order(Ints& low, Ints& high) {
  const Ints least = min_bytes(low, high);
  high = max_bytes(low, high), low = least;
}

template <int Side, int... Steps>
void small_median(const uint8_t* in, ptrdiff_t row_step, int64_t count, uint8_t* out, std::integer_sequence<int, Steps...>) {
  for (int64_t x = 0; x < count; x += kBytes) {
    Ints values[Side * Side];
    for (int dy = 0; dy < Side; ++dy)
      for (int dx = 0; dx < Side; ++dx) values[dy * Side + dx] = load_ints(in + dy * row_step + x + dx);
    (order(values[kNetwork<Side>.low[Steps]], values[kNetwork<Side>.high[Steps]]), ...);
    store(out + x, values[Side * Side / 2]);
  }
}

// A larger window finds its median a bit at a time, by counting the values that are above a guess.
void median(const uint8_t* in, ptrdiff_t row_step, int side, int64_t count, uint8_t* out) {
  if (side == 3) return small_median<3>(in, row_step, count, out, std::make_integer_sequence<int, kNetwork<3>.size>());
  if (side == 5) return small_median<5>(in, row_step, count, out, std::make_integer_sequence<int, kNetwork<5>.size>());
  if (side * side / 2 >= 255) return scalar::kKernels.median(in, row_step, side, count, out);
  for (int64_t x = 0; x < count; x += kBytes) {
    Ints found = splat(0);
    for (int bit = 128; bit; bit /= 2) {
      const Ints guess = bit_or(found, splat_byte(bit - 1));
      Ints missing = splat_byte(side * side / 2 + 1);
      for (int dy = 0; dy < side; ++dy) {
        Ints above = splat(0);
        for (int dx = 0; dx < side; ++dx)
          above = add_bytes(above, min_bytes(excess_bytes(load_ints(in + dy * row_step + x + dx), guess), splat_byte(1)));
        missing = excess_bytes(missing, above);
      }
      found = bit_or(found, bit_and(equal_bytes(missing, splat(0)), splat_byte(bit)));
    }
    store(out + x, found);
  }
}

}  // namespace

const Kernels kKernels = {box_blur, widen_to_floats, filter_row, filter_columns, {convolve_bytes, convolve_floats}, median, box_row};

}  // namespace pixfeed::blur::PIXFEED_ISA
