#include "codecs/png/kernels.h"
#include "codecs/png/symbols.h"
#include "base/simd/vector.h"

namespace pixfeed::png {
namespace {

using namespace simd;

// Dividing by a multiple of CRC-32's polynomial keeps the remainder. x^300 + x^155 + x^117 + x^89 + 1 is one, and so is
// its 32nd power, whose terms are whole bytes apart. That division is four XORs, with bytes far enough back to be
// vectors.
uint32_t crc32(const uint8_t* data, size_t size) {
  constexpr size_t kDegree = 4 * 300, kPiece = 8192;
  if (size < 2 * kDegree) return scalar::kKernels.crc32(data, size);
  constexpr size_t kHistory = 1216, kRest = kDegree + 2 * kBytes;  // the first keeps the stores aligned
  alignas(64) uint8_t history[kHistory + kPiece + kRest], rest[kRest];
  uint8_t* const quotient = history + kHistory;
  const auto carried = [](const uint8_t* at) {
    return bit_xor(bit_xor(load_ints(at - 4 * 145), load_ints(at - 4 * 183)), bit_xor(load_ints(at - 4 * 211), load_ints(at - kDegree)));
  };
  std::memset(history, 0, kHistory);
  std::memset(quotient - kDegree, 255, 4);  // inverts the first four bytes
  while (size >= kDegree + kBytes) {
    const size_t whole = (size - kDegree) / kBytes * kBytes, piece = whole < kPiece ? whole : kPiece;
    for (size_t i = 0; i < piece; i += kBytes) store(quotient + i, bit_xor(load_ints(data + i), carried(quotient + i)));
    std::memmove(history, history + piece, kHistory);
    data += piece;
    size -= piece;
  }
  std::memset(quotient, 0, kRest);
  std::memset(rest + kDegree, 0, kRest - kDegree);
  std::memcpy(rest, data, size);
  for (size_t i = 0; i < size; i += kBytes) store(rest + i, bit_xor(load_ints(rest + i), carried(quotient + i)));
  return ~crc_remainder(0, rest, size);
}

PIXFEED_INLINE uint64_t total(Ints a) {
  uint32_t lanes[kLanes];
  store(lanes, a);
  uint64_t sum = 0;
  for (uint32_t lane : lanes) sum += lane;
  return sum;
}

uint32_t adler32(uint32_t so_far, const uint8_t* data, size_t size) {
  constexpr size_t kBeforeOverflow = 8192;
  uint8_t countdown[kBytes];
  for (int i = 0; i < kBytes; ++i) countdown[i] = uint8_t(kBytes - i);
  const Ints weights = load_ints(countdown);
  uint64_t sum = so_far & 0xffff, sum_of_sums = so_far >> 16;
  while (size >= kBytes) {
    const size_t piece = size < kBeforeOverflow ? size / kBytes * kBytes : kBeforeOverflow;
    Ints sums = splat(0), earlier = sums, weighed = sums;
    for (size_t i = 0; i < piece; i += kBytes) {
      const Ints bytes = load_ints(data + i);
      earlier = add(earlier, sums);
      sums = add(sums, sum_bytes(bytes));
      weighed = add(weighed, weigh_bytes(bytes, weights));
    }
    sum_of_sums = (sum_of_sums + piece * sum + kBytes * total(earlier) + total(weighed)) % kAdlerModulus;
    sum = (sum + total(sums)) % kAdlerModulus;
    data += piece;
    size -= piece;
  }
  return scalar::kKernels.adler32(uint32_t(sum_of_sums << 16 | sum), data, size);
}

// For each distance up to 16, the shuffle that repeats so many bytes, and how many whole repeats fit in a vector.
struct Repeats {
  uint8_t shuffles[17][kBytes] = {}, strides[17] = {};

  constexpr Repeats() {
    for (int distance = 1; distance <= 16; ++distance) {
      for (int i = 0; i < kBytes; ++i) shuffles[distance][i] = uint8_t(i % distance);
      strides[distance] = uint8_t(kBytes / distance * distance);
    }
  }
};
alignas(64) constexpr Repeats kRepeats;

// Two vectors a turn, because a store too many costs less than a mispredicted branch.
template <class Source> PIXFEED_INLINE void fill(uint8_t* out, size_t length, size_t stride, Source source) {
  const uint8_t* const end = out + length;
  do {
    for (int i = 0; i < 2; ++i, out += stride) store(out, source(out));
  } while (out < end);
}

inline void copy_match(uint8_t* out, size_t distance, size_t length) {
  if (distance >= kBytes) return fill(out, length, kBytes, [distance](const uint8_t* at) { return load_ints(at - distance); });
  const uint8_t* const from = out - distance;
  const Ints repeated = distance > 16 ? load_ints(from) : shuffle_bytes(repeat_block(from), load_ints(kRepeats.shuffles[distance]));
  fill(out, length, distance > 16 ? distance : kRepeats.strides[distance], [repeated](const uint8_t*) { return repeated; });
}

void unfilter_up(uint8_t* row, const uint8_t* above, size_t size) {
  for (size_t i = 0; i < size; i += kBytes) store(row + i, add_bytes(load_ints(row + i), load_ints(above + i)));
}

// Paeth's choice without leaving 8 bits. The guess is the higher of `left` and `up` when `corner` lies in the lowest
// third between them or below, the lower when it lies in the highest third or above, and otherwise `corner`.
PIXFEED_INLINE Ints paeth(Ints left, Ints up, Ints corner) {
  const Ints low = min_bytes(left, up), high = max_bytes(left, up);
  const Ints over = excess_bytes(corner, low), under = excess_bytes(high, corner);
  const Ints takes_high = equal_bytes(min_bytes(over, excess_bytes(under, over)), over);
  const Ints takes_low = equal_bytes(min_bytes(under, excess_bytes(over, under)), under);
  return select_bytes(takes_high, high, select_bytes(takes_low, low, corner));
}

PIXFEED_INLINE Ints average(Ints left, Ints up) { return sub_bytes(mean_bytes(left, up), bit_and(bit_xor(left, up), splat(0x01010101))); }

// Transposes 16x16 bytes inside each block, in two rounds of 4x4 groups, since a whole tile would fill the registers.
PIXFEED_INLINE void zip_twice(Ints a, Ints b, Ints c, Ints d, Ints* out) {
  const Ints ac_low = zip_low8(a, c), ac_high = zip_high8(a, c), bd_low = zip_low8(b, d), bd_high = zip_high8(b, d);
  out[0] = zip_low8(ac_low, bd_low);
  out[1] = zip_high8(ac_low, bd_low);
  out[2] = zip_low8(ac_high, bd_high);
  out[3] = zip_high8(ac_high, bd_high);
}

template <class Get, class Put> PIXFEED_INLINE void transpose_tile(Get get, Put put) {
  Ints half_done[16];
  for (int i = 0; i < 4; ++i) zip_twice(get(i), get(i + 4), get(i + 8), get(i + 12), half_done + 4 * i);
  for (int i = 0; i < 4; ++i) {
    Ints four[4];
    zip_twice(half_done[i], half_done[i + 4], half_done[i + 8], half_done[i + 12], four);
    for (int j = 0; j < 4; ++j) put(4 * i + j, four[j]);
  }
}

// A byte needs the pixels to its left and above, so rows can advance together if each is a pixel behind the one above.
// Each byte lane is a row, with the top row in lane 15. A further block is 16 further rows, far enough behind to read
// the row above them from memory.
struct Wavefront {
  // In the order that load_blocks wants. They point to where each row is when the first row is at its start.
  uint8_t* rows[16 * kBlocks];
  const uint8_t* above[4 * kBlocks];
  Ints uses_left, uses_up, is_paeth, is_average;
  size_t length;

  static constexpr int slot(int lane) { return lane / 4 * 4 * kBlocks + lane % 4; }

  explicit Wavefront(const Band& band) {
    uint8_t lanes[kBytes];
    for (int block = 0; block < kBlocks; ++block) {
      const int top = 16 * block, lag = block * lag_of(band.step);
      above[4 * block] = (top < band.count ? band.rows[top - 1] : band.spare) - lag;
      for (int r = top; r < top + 16; ++r) {
        const int lane = top + 15 - r, behind = lag + (r - top) * band.step;
        rows[slot(lane) + 4 * block] = (r < band.count ? band.rows[r] : band.spare) - behind;
        lanes[top + lane] = r < band.count ? band.filters[r] : uint8_t{kNone};
        if (r < band.count) length = band.size + behind;
      }
    }
    const Ints filters = load_ints(lanes);
    const auto is = [filters](Filter filter) { return equal_bytes(filters, splat(filter * 0x01010101)); };
    is_paeth = is(kPaeth);
    is_average = is(kAverage);
    uses_left = bit_or(is(kSub), bit_or(is_paeth, is_average));
    uses_up = bit_or(is(kUp), bit_or(is_paeth, is_average));
  }
};

// With the neighbours that a filter does not use set to zero, Paeth's guess is also that of None, Sub and Up.
// A kStep other than 0 is for bands of that step without Average, whose neighbours can then stay in registers.
template <int kStep> void advance(const Wavefront& front, int any_step) {
  const int step = kStep ? kStep : any_step;
  // One vector per column of the tile, after those of the last eight columns of the tile before.
  Ints restored[8 + 16], corners[8 + 16];
  for (int i = 0; i < 8; ++i) restored[i] = corners[i] = splat(0);
  const Ints uses_left = front.uses_left, uses_up = front.uses_up, is_paeth = front.is_paeth, is_average = front.is_average;
  for (size_t x = 0; x < front.length; x += 16) {
    transpose_tile([&](int lane) { return load_blocks(front.rows + Wavefront::slot(lane), x); },
                   [&](int column, Ints bytes) { restored[8 + column] = bytes; });
    Ints above = load_blocks(front.above, x);
    for (int i = 8; i < 8 + 16; ++i) {
      const Ints before = restored[i - step];
      const Ints left = bit_and(before, uses_left), up = bit_and(slide_bytes(before, above), uses_up);
      Ints guess = paeth(left, up, corners[i - step]);
      if (!kStep) guess = select_bytes(is_average, average(left, up), guess);
      restored[i] = add_bytes(restored[i], guess);
      corners[i] = bit_and(up, is_paeth);
      above = slide_bytes(above, above);
    }
    transpose_tile([&](int column) { return restored[8 + column]; },
                   [&](int lane, Ints bytes) { store_blocks(front.rows + Wavefront::slot(lane), x, bytes); });
    for (int i = 8 - step; i < 8; ++i) {
      restored[i] = restored[16 + i];
      corners[i] = corners[16 + i];
    }
  }
}

void unfilter(const Band& band) {
  const int step = std::memchr(band.filters, kAverage, band.count) ? 0 : band.step;
  (step == 1 ? advance<1> : step == 3 ? advance<3> : step == 4 ? advance<4> : advance<0>)(Wavefront(band), band.step);
}

Filter filter(const uint8_t* row, const uint8_t* above, size_t size, size_t step, uint8_t* out) {
  constexpr size_t kBeforeOverflow = 1 << 20;
  const Ints zero = splat(0);
  uint64_t totals[4] = {};
  for (size_t i = 0; i < size;) {
    Ints sums[4] = {zero, zero, zero, zero};
    for (const size_t end = size - i < kBeforeOverflow ? size : i + kBeforeOverflow; i < end; i += kBytes) {
      const Ints bytes = load_ints(row + i), left = load_ints(row + i - step), up = load_ints(above + i);
      const Ints guesses[4] = {zero, up, left, paeth(left, up, load_ints(above + i - step))};
      for (int k = 0; k < 4; ++k) sums[k] = add(sums[k], sum_bytes(min_bytes(sub_bytes(bytes, guesses[k]), sub_bytes(guesses[k], bytes))));
      store(out + i, sub_bytes(bytes, guesses[3]));
    }
    for (int k = 0; k < 4; ++k) totals[k] += total(sums[k]);
  }
  int best = 0;
  for (int k = 1; k < 4; ++k) best = totals[k] < totals[best] ? k : best;
  const Filter kind = kTriedFilters[best];
  for (size_t i = 0; i < size && kind != kPaeth; i += kBytes)
    store(out + i, sub_bytes(load_ints(row + i), kind == kNone ? zero : load_ints((kind == kUp ? above : row - step) + i)));
  return kind;
}

}  // namespace

const Kernels PIXFEED_ISA::kKernels = {crc32, adler32, decode_symbols<copy_match>, kBytes, unfilter, unfilter_up, filter};

}  // namespace pixfeed::png
