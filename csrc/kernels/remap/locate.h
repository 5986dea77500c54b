// The `locate` kernel. Its loops are plain enough for compilers to vectorise, so every instruction set compiles this text.
#pragma once

#include <cmath>
#include <cstring>
#include <type_traits>

#include "kernels/remap/kernels.h"

namespace pixfeed::remap {

// To the nearest whole number, and to the even one of two.
static inline float rounded(float value) { return (value + 0x1.8p23f) - 0x1.8p23f; }
static inline double rounded(double value) { return (value + 0x1.8p52) - 0x1.8p52; }

// Within kMostSide either way; what is not a number goes to the lower end. Compilers vectorise this on the bits, but not
// on the floats.
template <class Real> static inline Real bounded(Real value) {
  using Bits = std::conditional_t<sizeof(Real) == 4, int32_t, int64_t>;
  constexpr Bits kSign = Bits(uint64_t{1} << (8 * sizeof(Real) - 1));
  const auto bits_of = [](Real real) {
    Bits bits;
    std::memcpy(&bits, &real, sizeof bits);
    return bits;
  };
  const Bits magnitude = bits_of(value) & ~kSign, most = bits_of(Real(kMostSide));
  const Bits result = (magnitude < most ? magnitude : most) | ((bits_of(value) | (bits_of(Real(HUGE_VAL)) - magnitude)) & kSign);
  std::memcpy(&value, &result, sizeof value);
  return value;
}

// `position(i)` is a float or a double. Without `Bounds`, it is known to be within kMostSide.
template <bool Bounds = true, class Position>
static inline void split(const Locator& locator, int count, const Places& out, Position position) {
  using Real = decltype(position(0));
  int32_t* const whole = out.whole;
  float* const fraction = out.fraction;
  const auto within = [=](int i) { return Bounds ? bounded(position(i)) : position(i); };
  if (locator.nearest && locator.arithmetic == Arithmetic::doubles) {  // a tie goes up
    for (int i = 0; i < count; ++i) whole[i] = int32_t(double(within(i)) + (kMostSide + 0.5)) - int32_t(kMostSide);
  } else if (locator.nearest) {
    for (int i = 0; i < count; ++i) whole[i] = int32_t(rounded(within(i)));
  } else if (locator.arithmetic == Arithmetic::fixed_point) {
    for (int i = 0; i < count; ++i) {
      const int32_t steps = int32_t(rounded(32 * double(within(i))));
      whole[i] = steps >> 5, fraction[i] = float(steps & 31) / 32;
    }
  } else {
    for (int i = 0; i < count; ++i) {
      const Real value = within(i);
      const int32_t truncated = int32_t(value), floor = truncated - (value < Real(truncated));
      whole[i] = floor, fraction[i] = float(value - Real(floor));
    }
  }
}

// One row of a matrix, applied along a run.
struct Line {
  double slope, start;
  int32_t x, step;
};

static inline double at(const Line& line, int i) { return line.slope * (line.x + line.step * i) + line.start; }

// A product of two float32 is exact in a double, so `singles` gives what OpenCV's fused multiply-add gives.
static inline Line line_of(const double* row, const Run& run, Arithmetic arithmetic) {
  if (arithmetic != Arithmetic::singles) return {row[0], row[1] * run.y + row[2], run.x, run.step};
  return {float(row[0]), float(row[1]) * float(run.y) + float(row[2]), run.x, run.step};
}

static inline void locate_by_matrix(const Locator& locator, int axis, const Run& run, const Places& out) {
  const Line line = line_of(locator.terms + 3 * axis, run, locator.arithmetic),
             divisor = line_of(locator.terms + 6, run, locator.arithmetic);
  const bool is_turned = locator.terms[1] != 0 || locator.terms[3] != 0;
  if (locator.kind == Kind::perspective && locator.arithmetic == Arithmetic::singles) {
    split(locator, run.count, out, [=](int i) { return float(at(line, i)) / float(at(divisor, i)); });
  } else if (locator.kind == Kind::perspective) {
    split(locator, run.count, out, [=](int i) { return float(at(line, i) / at(divisor, i)); });
  } else if (locator.arithmetic == Arithmetic::fixed_point) {
    // Both terms are rounded to 1/1024. The quarter makes ties go up.
    const Line across{line.slope * 1024, 0, run.x, run.step};
    split(locator, run.count, out,
          [=, start = rounded(line.start * 1024) + 0.25](int i) { return (rounded(at(across, i)) + start) / 1024; });
  } else {
    const auto is_near = [=](int i) { return at(line, i) > -kMostSide && at(line, i) < kMostSide; };
    const auto along = [&](auto position) {
      is_near(0) && is_near(run.count - 1) ? split<false>(locator, run.count, out, position) : split(locator, run.count, out, position);
    };
    if (locator.arithmetic == Arithmetic::doubles && (!is_turned || locator.nearest)) along([=](int i) { return at(line, i); });
    else along([=](int i) { return float(at(line, i)); });
  }
}

static inline void locate_by_lens(const Locator& locator, int axis, const Run& run, const Places& out) {
  const double* const t = locator.terms;
  const Line across{1 / t[4], -t[0] / t[4], run.x, run.step};
  const double down = (run.y - t[1]) / t[5], k1 = t[6], k2 = t[7], centre = t[2 + axis];
  const Line offset = axis ? Line{0, run.y - t[1], 0, 0} : Line{1, -t[0], run.x, run.step};
  split(locator, run.count, out, [=](int i) {
    const double squared = at(across, i) * at(across, i) + down * down;
    return float(at(offset, i) * (1 + (k2 * squared + k1) * squared) + centre);
  });
}

static inline void locate_by_field(const Locator& locator, int axis, const Run& run, const Places& out) {
  const auto field = locator.fields[axis];
  const int count = run.count, left = run.step > 0 ? run.x : run.x - count + 1;
  float* const sums = out.fraction;
  const int64_t width = run.output_width;
  const float *row = field.rows + field.first[run.y] * width + left, *weight = field.weights + int64_t{run.y} * field.taps;
  const float first = weight[0];
  for (int i = 0; i < count; ++i) sums[i] = first * row[i];
  int k = 1;
  for (; k + 4 <= field.taps; k += 4) {  // four rows in a pass, to load and store the sums less often
    const float *const next = row + k * width, a = weight[k], b = weight[k + 1], c = weight[k + 2], d = weight[k + 3];
    for (int i = 0; i < count; ++i)
      sums[i] = sums[i] + a * next[i] + b * next[width + i] + c * next[2 * width + i] + d * next[3 * width + i];
  }
  for (; k < field.taps; ++k) {
    const float *const next = row + k * width, a = weight[k];
    for (int i = 0; i < count; ++i) sums[i] += a * next[i];
  }
  for (int i = 0, j = count - 1; run.step < 0 && i < j; ++i, --j) {
    const float kept = sums[i];
    sums[i] = sums[j], sums[j] = kept;
  }
  const int32_t own = !field.displaces ? 0 : axis ? run.y : run.x, step = field.displaces && !axis ? run.step : 0;
  split(locator, count, out, [=, values = out.fraction](int i) { return values[i] + float(own + step * i); });
}

static void locate(const Locator& locator, int axis, const Run& run, const Places& out) {
  if (locator.kind == Kind::fields) locate_by_field(locator, axis, run, out);
  else if (locator.kind == Kind::lens) locate_by_lens(locator, axis, run, out);
  else if (locator.kind == Kind::perspective || locator.terms[3 * axis] != 0) locate_by_matrix(locator, axis, run, out);
  else {  // every column is the same
    locate_by_matrix(locator, axis, {run.y, run.x, run.step, 1, run.output_width}, out);
    const auto repeat = [count = run.count](auto* values, auto first) {
      for (int i = 0; i < count; ++i) values[i] = first;
    };
    repeat(out.whole, out.whole[0]), repeat(out.fraction, out.fraction[0]);
  }
}

}  // namespace pixfeed::remap
