#include "kernels/resample/output_vector.h"

namespace pixfeed::resample::PIXFEED_ISA {
namespace {

using namespace simd;

struct Normalizer {
  const Floats coarse, fine, mean, deviation, factor;
  const bool divides;

  explicit Normalizer(const Formula& formula)
      : coarse(splat(formula.coarse)), fine(splat(formula.fine)), mean(splat(formula.mean)), deviation(splat(formula.deviation)),
        factor(splat(formula.factor)), divides(formula.deviation != 1) {}

  Floats operator()(const uint8_t* in) const {
    const Floats value = to_floats(load_widened(in));
    const Floats centred = sub(add(mul(value, coarse), mul(value, fine)), mean);
    return divides ? div(centred, deviation) : mul(centred, factor);
  }
};

constexpr ptrdiff_t kOutputAhead = 2048;  // bytes

// Rows of kLanes / 2 to kGroup values. Repeats is their number where it is one of the usual ones, else 0.
template <int Repeats> void normalize_narrow(const PatchPlane& plane, const Formula& formula) {
  const Normalizer normalized(formula);
  const ptrdiff_t width = plane.width, row_step = plane.row_step, step = plane.repeat_step;
  const ptrdiff_t repeats = Repeats ? Repeats : plane.repeats;
  const uint8_t* in = plane.in;
  float* out = plane.out;
  // A row spills into those after it, which then overwrite that.
  float* const end = out + plane.height * width;
  for (; end - out >= kGroup; in += row_step, out += width) {
    for (ptrdiff_t t = 0; t < repeats; ++t) prefetch(out + t * step, kOutputAhead);
    prefetch(in, 64);  // a patch further along
    for (int x = 0; x < kGroup; x += kLanes) {
      const Floats values = normalized(in + x);
      for (ptrdiff_t t = 0; t < repeats; ++t) store(out + t * step + x, values);
    }
  }
  // The last rows go in half vectors, the last of which overlaps the one before. Taking them from anywhere but the start of
  // a vector would go through memory, and wait there behind every store above.
  constexpr ptrdiff_t kHalf = kLanes / 2;
  for (; out < end; in += row_step, out += width) {
    for (ptrdiff_t next = 0; next < width; next += kHalf) {
      const ptrdiff_t x = next + kHalf <= width ? next : width - kHalf;
      const Floats values = normalized(in + x);
      for (ptrdiff_t t = 0; t < repeats; ++t) std::memcpy(out + t * step + x, &values, kHalf * sizeof(float));
    }
  }
}

template <bool Streams> void normalize_wide(const PatchPlane& plane, const Formula& formula) {
  const Normalizer normalized(formula);
  const ptrdiff_t width = plane.width, row_step = plane.row_step;
  const ptrdiff_t input_ahead = width > 128 ? 4 * row_step : 128;  // in this tile, or a patch further along
  for (ptrdiff_t t = 0; t < plane.repeats; ++t) {
    const uint8_t* in = plane.in;
    float* out = plane.out + t * plane.repeat_step;
    for (ptrdiff_t rows = plane.height; rows > 0; --rows, in += row_step, out += width) {
      for (ptrdiff_t next = 0; next < width; next += kGroup) {
        const ptrdiff_t x = next + kGroup <= width ? next : width - kGroup;  // the last step overlaps the one before
        prefetch(in + x, input_ahead);
        if (!Streams) prefetch(out + x, kOutputAhead);
        for (int k = 0; k < kGroup; k += kLanes)
          Streams ? stream(out + x + k, normalized(in + x + k)) : store(out + x + k, normalized(in + x + k));
      }
    }
  }
  if (Streams) finish_streaming();
}

template <int Channels> struct InterleaveOrder {
  uint8_t indices[Channels][Channels][16] = {};  // [output block][plane]

  constexpr InterleaveOrder() {
    for (int i = 0; i < 16 * Channels; ++i)
      for (int c = 0; c < Channels; ++c) indices[i / 16][c][i % 16] = i % Channels == c ? static_cast<uint8_t>(i / Channels) : kZero;
  }
};

template <int Channels> void interleave_as(const uint8_t* const* planes, ptrdiff_t count, uint8_t* out) {
  static constexpr InterleaveOrder<Channels> kOrder;
  uint8_t* blocks[kLanes] = {};
  for (int b = 0; b < kBlocks; ++b) blocks[4 * b] = out + 16 * Channels * b;
  for (ptrdiff_t next = 0; next < count; next += kBytes) {
    const ptrdiff_t i = next + kBytes <= count ? next : count - kBytes;
    Ints in[Channels];
    for (int c = 0; c < Channels; ++c) in[c] = load_ints(planes[c] + i);
    for (int k = 0; k < Channels; ++k) {
      Ints mixed = splat(0);
      for (int c = 0; c < Channels; ++c) mixed = bit_or(mixed, shuffle_bytes(in[c], repeat_block(kOrder.indices[k][c])));
      store_blocks(blocks, i * Channels + 16 * k, mixed);
    }
  }
}

// Sixteen outputs come from kLoads loads, the last of which moves back so that it ends at the last byte needed.
template <int Step> struct LineUpOrder {
  static constexpr int kLoads = Step < 0 ? -Step : Step, kLowest = Step < 0 ? 15 * Step : 0;
  int starts[kLoads] = {};
  uint8_t indices[kLoads][16] = {};

  constexpr LineUpOrder() {
    for (int k = 0; k < kLoads; ++k) {
      starts[k] = kLowest + (k + 1 < kLoads ? 16 * k : 15 * (kLoads - 1));
      for (int i = 0; i < 16; ++i) indices[k][i] = (i * Step - kLowest) / 16 == k ? static_cast<uint8_t>(i * Step - starts[k]) : kZero;
    }
  }
};

template <int Step> void line_up_as(const uint8_t* in, ptrdiff_t count, uint8_t* out) {
  static constexpr LineUpOrder<Step> kOrder;
  const uint8_t* blocks[kLanes] = {};
  uint8_t* places[kLanes] = {};
  const ptrdiff_t span = count < kBytes ? count : kBytes;  // in a shorter row than a vector, the blocks overlap
  for (int b = 0; b < kBlocks; ++b) {
    const ptrdiff_t x = 16 * b + 16 <= span ? 16 * b : span - 16;
    blocks[4 * b] = in + Step * x, places[4 * b] = out + x;
  }
  for (ptrdiff_t next = 0; next < count; next += kBytes) {
    const ptrdiff_t x = next + span <= count ? next : count - span;
    Ints bytes = splat(0);
    for (int k = 0; k < kOrder.kLoads; ++k)
      bytes = bit_or(bytes, shuffle_bytes(load_blocks(blocks, x * Step + kOrder.starts[k]), repeat_block(kOrder.indices[k])));
    span == kBytes ? store(out + x, bytes) : store_blocks(places, x, bytes);
  }
}

// A block of 16 outputs is made of two loads, which together hold the pixels that it overlaps.
template <int Channels> struct MirrorOrder {
  int starts[Channels][2] = {};
  uint8_t indices[Channels][2][16] = {};

  constexpr MirrorOrder() {
    for (int k = 0; k < Channels; ++k) {
      const int end = (16 - 16 * k / Channels) * Channels;
      starts[k][0] = (15 - (16 * k + 15) / Channels) * Channels, starts[k][1] = end - 16;
      for (int i = 0; i < 16; ++i) {
        const int from = (15 - (16 * k + i) / Channels) * Channels + (16 * k + i) % Channels, load = from >= starts[k][0] + 16;
        indices[k][load][i] = static_cast<uint8_t>(from - starts[k][load]), indices[k][1 - load][i] = kZero;
      }
    }
  }
};

template <int Channels> void mirror_as(const uint8_t* in, ptrdiff_t count, uint8_t* out) {
  static constexpr MirrorOrder<Channels> kOrder;
  for (ptrdiff_t next = 0; next < count; next += kBytes) {
    const ptrdiff_t x = next + kBytes <= count ? next : count - kBytes;
    for (int r = 0; r < Channels; ++r) {  // one register of the output, whose blocks differ in their order of channels
      const uint8_t *sources[2][kLanes] = {}, *orders[2][kLanes] = {};
      for (int b = 0; b < kBlocks; ++b) {
        const int group = (r * kBlocks + b) / Channels, k = (r * kBlocks + b) % Channels;
        for (int load = 0; load < 2; ++load)
          sources[load][4 * b] = in + (count - x - 16 - 16 * group) * Channels + kOrder.starts[k][load],
                            orders[load][4 * b] = kOrder.indices[k][load];
      }
      const auto part = [&](int load) { return shuffle_bytes(load_blocks(sources[load], 0), load_blocks(orders[load], 0)); };
      store(out + x * Channels + r * kBytes, Channels == 3 ? bit_or(part(0), part(1)) : part(0));
    }
  }
}

template <int Channels> void normalize_pixels_as(const uint8_t* in, const Formula* formulas, ptrdiff_t count, float* out) {
  float terms[5][Channels * kLanes];
  for (int i = 0; i < Channels * kLanes; ++i) {
    const Formula& formula = formulas[i % Channels];
    terms[0][i] = formula.coarse, terms[1][i] = formula.fine, terms[2][i] = formula.mean, terms[3][i] = formula.deviation,
    terms[4][i] = formula.factor;
  }
  bool divides = false;
  for (int c = 0; c < Channels; ++c) divides |= formulas[c].deviation != 1;
  for (ptrdiff_t next = 0; next < count; next += kLanes) {
    const ptrdiff_t start = (next + kLanes <= count ? next : count - kLanes) * Channels;
    for (int i = 0; i < Channels * kLanes; i += kLanes) {
      const auto term = [&](int which) { return load_floats(terms[which] + i); };
      const Floats value = to_floats(load_widened(in + start + i)), centred = sub(add(mul(value, term(0)), mul(value, term(1))), term(2));
      prefetch(out + start + i, kOutputAhead);
      store(out + start + i, mul(divides ? div(centred, term(3)) : centred, term(4)));
    }
  }
}

}  // namespace

void mirror_pixels(const uint8_t* in, int channels, ptrdiff_t count, uint8_t* out) {
  if (count < kBytes) return scalar::kKernels.mirror_pixels(in, channels, count, out);
  (channels == 2 ? mirror_as<2> : channels == 3 ? mirror_as<3> : mirror_as<4>)(in, count, out);
}

void normalize_pixels(const uint8_t* in, const Formula* formulas, int channels, ptrdiff_t count, float* out) {
  if (count < kLanes) return scalar::kKernels.normalize_pixels(in, formulas, channels, count, out);
  (channels == 2 ? normalize_pixels_as<2> : channels == 3 ? normalize_pixels_as<3> : normalize_pixels_as<4>)(in, formulas, count, out);
}

void normalize(const uint8_t* in, const Formula& formula, ptrdiff_t count, float* out) {
  if (count < kLanes) return scalar::kKernels.normalize(in, formula, count, out);
  const Normalizer normalized(formula);
  const auto one = [&](ptrdiff_t i) { store(out + i, normalized(in + i)); };
  constexpr int kLine = 64 / sizeof(float);
  ptrdiff_t i = 0;
  for (; i + kLine <= count; i += kLine) {
    prefetch(out + i, count * sizeof(float));  // usually the next row, which is not in the cache
    for (int k = 0; k < kLine; k += kLanes) one(i + k);
  }
  for (; i < count; i += kLanes) one(i + kLanes <= count ? i : count - kLanes);
}

void normalize_patch(const PatchPlane& plane, const Formula& formula) {
  if (plane.width < kLanes / 2) return scalar::kKernels.normalize_patch(plane, formula);
  const bool streams = plane.is_past_cache && plane.width > 128 && plane.width % kGroup == 0 && plane.repeats == 1 &&
                       reinterpret_cast<uintptr_t>(plane.out) % 16 == 0;
  const auto run = plane.width > kGroup ? (streams ? normalize_wide<true> : normalize_wide<false>)
                   : plane.repeats == 1 ? normalize_narrow<1>
                   : plane.repeats == 2 ? normalize_narrow<2>
                                        : normalize_narrow<0>;
  run(plane, formula);
}

void interleave(const uint8_t* const* planes, int channels, ptrdiff_t count, uint8_t* out) {
  if (count < kBytes) return scalar::kKernels.interleave(planes, channels, count, out);
  (channels == 2 ? interleave_as<2> : channels == 3 ? interleave_as<3> : interleave_as<4>)(planes, count, out);
}

void line_up(const uint8_t* in, ptrdiff_t step, ptrdiff_t count, uint8_t* out) {
  if (count < 16 || (step != -1 && step != 3 && step != -3)) return scalar::kKernels.line_up(in, step, count, out);
  (step == -1 ? line_up_as<-1> : step == 3 ? line_up_as<3> : line_up_as<-3>)(in, count, out);
}

}  // namespace pixfeed::resample::PIXFEED_ISA
