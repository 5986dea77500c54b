// What AVX2 and AVX-512 share of the inverse DCT: the weights of idct.h, applied two at a time. A block takes 256 bits of
// each vector.
#pragma once

#include "codecs/jpeg/kernels/pixels/idct.h"
#include "codecs/jpeg/kernels/kernels.h"
#include "base/simd/bytes.h"

namespace pixfeed::jpeg::PIXFEED_ISA {
namespace {

using namespace simd;

// Eight columns or rows, with their frequencies in pairs.
struct Pairs {
  Ints f04, f26, f13, f57;
};

// Of each block's 256 bits in `a` and `b`.
PIXFEED_INLINE Ints low_halves(Ints a, Ints b);
PIXFEED_INLINE Ints high_halves(Ints a, Ints b);

PIXFEED_INLINE Ints weigh(Ints pairs, int first, int second) { return dot_halves(pairs, splat_halves(first, second)); }
PIXFEED_INLINE Ints weigh_odd(const Pairs& in, int w1, int w3, int w5, int w7) {
  return add_dot_halves(weigh(in.f13, w1, w3), in.f57, splat_halves(w5, w7));
}
template <int kShift> PIXFEED_INLINE Ints narrow(Ints a, Ints b) { return pack_to_int16(shift_right(a, kShift), shift_right(b, kShift)); }
template <int kOrder> PIXFEED_INLINE Ints pick(Ints a, Ints b) {
  return as_ints(PIXFEED_MM(shuffle_ps)(as_floats(a), as_floats(b), kOrder));
}

class RangeCheck {
 public:
  void see(Ints values) { seen_ = bit_or(seen_, abs_halves(values)); }
  bool passed() const {
    static_assert(kFirstPassLimit == 1 << 14);
    const Ints either = bit_or(seen_, shift_left(seen_, 16));
    return sign_bits(bit_or(either, shift_left(either, 1))) == 0;
  }

 private:
  Ints seen_ = splat(0);
};

// out[i] holds outputs 2i and 2i + 1 of four lines, and in its high half those of the other four.
template <int kShift, int kBias> PIXFEED_INLINE void eight_points(const Pairs& in, Ints (&out)[4]) {
  const Ints sum = add_dot_halves(splat(kBias), in.f04, splat_halves(8192, 8192));
  const Ints difference = add_dot_halves(splat(kBias), in.f04, splat_halves(8192, -8192));
  const Ints outer = weigh(in.f26, 10703, 4433), inner = weigh(in.f26, 4433, -10704);
  const Ints even0 = add(sum, outer), even1 = add(difference, inner);
  const Ints odd0 = weigh_odd(in, 11363, 9633, 6437, 2260), odd1 = weigh_odd(in, 9633, -2259, -11362, -6436);
  out[0] = narrow<kShift>(add(even0, odd0), add(even1, odd1));
  out[3] = narrow<kShift>(sub(even1, odd1), sub(even0, odd0));
  const Ints even2 = sub(difference, inner), even3 = sub(sum, outer);
  const Ints odd2 = weigh_odd(in, 6437, -11362, 2261, 9633), odd3 = weigh_odd(in, 2260, -6436, 9633, -11363);
  out[1] = narrow<kShift>(add(even2, odd2), add(even3, odd3));
  out[2] = narrow<kShift>(sub(even3, odd3), sub(even2, odd2));
}

// The first pass at full size, transposed for the second.
PIXFEED_INLINE Pairs transform_columns(const Pairs& block, RangeCheck& range) {
  Ints rows[4];
  eight_points<first_shift(8), first_bias(8)>(block, rows);
  for (const Ints& two_rows : rows) range.see(two_rows);
  const Ints top_a = pick<0x88>(rows[0], rows[1]), bottom_a = pick<0x88>(rows[2], rows[3]);
  const Ints top_b = pick<0xdd>(rows[0], rows[1]), bottom_b = pick<0xdd>(rows[2], rows[3]);
  return {low_halves(top_a, bottom_a), low_halves(top_b, bottom_b), high_halves(top_a, bottom_a), high_halves(top_b, bottom_b)};
}

// Each 128 bits are four columns of four rows: the upper rows, then the lower.
struct Columns {
  Ints left, right;
};

PIXFEED_INLINE Columns transform_rows(const Pairs& turned) {
  Ints columns[4];
  eight_points<second_shift(8), second_bias(8)>(turned, columns);
  return {pack_to_uint8(columns[0], columns[1]), pack_to_uint8(columns[2], columns[3])};
}

}  // namespace
}  // namespace pixfeed::jpeg::PIXFEED_ISA
