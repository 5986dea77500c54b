#include "kernels/resample/passes.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/bits.h"

namespace pixfeed::resample {
namespace {

// How much of the first-level cache a horizontal call's tile should take.
constexpr int64_t kTileTarget = 4 * 1024;

int64_t longest(const Taps& taps) { return *std::max_element(taps.size.begin(), taps.size.end()); }

FixedFormat fixed_format(const Pass& pass) { return {pass.bits, pass.arithmetic == Arithmetic::fixed22}; }

// Rounds one output's weights into `pairs`, after `skip` empty taps. Pairs past its last tap are left alone.
void pack_weights(const Pass& pass, int64_t i, int64_t skip, WeightPair* pairs) {
  const double one = 1 << pass.bits, *const weights = pass.taps.weight(i);
  const int64_t size = pass.taps.size[i];
  const bool split = fixed_format(pass).split;
  const auto rounded = [&](int64_t t) {
    const double scaled = t >= 0 && t < size ? weights[t] * one : 0;
    return static_cast<int32_t>(scaled + std::copysign(0.5, scaled));
  };
  const auto halves = [](int32_t low, int32_t high) {
    return static_cast<int32_t>(static_cast<uint32_t>(high) << 16 | static_cast<uint16_t>(low));
  };
  constexpr int32_t kLowMask = (1 << kLowBits) - 1;
  for (int64_t t = -skip; t < size; t += 2) {
    const int32_t a = rounded(t), b = rounded(t + 1);
    *pairs++ = split ? WeightPair{halves(a & kLowMask, b & kLowMask), halves(a >> kLowBits, b >> kLowBits)} : WeightPair{halves(a, b), 0};
  }
}

float store_double(double sum, Arithmetic arithmetic) {
  return static_cast<float>(arithmetic == Arithmetic::doubles ? sum : std::clamp(std::trunc(sum + 0.5), 0.0, 65535.0));
}

float float_at(const uint8_t* p) { return *reinterpret_cast<const float*>(p); }

RowShape resized_across(const Rows& input, const Pass& pass) {
  const int size = pass.arithmetic == Arithmetic::pick || is_fixed(pass.arithmetic) ? input.shape.format.sample_size : 4;
  return planar_shape(input.shape.count, pass.taps.count(), input.shape.format.channels, size);
}

// Picks and float64 sums, which are rare enough for plain loops.
class PlainHorizontal final : public ComputedRows {
 public:
  PlainHorizontal(RowsPtr&& input, Pass&& pass) : ComputedRows(resized_across(*input, pass), std::move(input), 1), pass_(std::move(pass)) {}

 private:
  void compute(int64_t k, uint8_t* const* out) override {
    const RowFormat from = input_->shape.format;
    const uint8_t* row = input_->row(k);
    const int32_t* first = pass_.taps.first.data();
    const int64_t width = shape.width;
    for (int c = 0; c < from.channels; ++c) {
      const uint8_t* in = row + channel_offset(from, c);
      uint8_t* plane = *out + channel_offset(shape.format, c);
      if (from.sample_size == 1) {
        const auto pick = [=](ptrdiff_t step) {
          for (int64_t x = 0; x < width; ++x) plane[x] = in[first[x] * step];
        };
        from.pixel_step == 1 ? pick(1) : pick(from.pixel_step);
      } else if (pass_.arithmetic == Arithmetic::pick) {
        for (int64_t x = 0; x < width; ++x) std::memcpy(plane + 4 * x, in + first[x] * from.pixel_step, 4);
      } else {
        for (int64_t x = 0; x < width; ++x) {
          double sum = 0;
          for (int64_t t = 0; t < pass_.taps.size[x]; ++t) sum += float_at(in + (first[x] + t) * from.pixel_step) * pass_.taps.weight(x)[t];
          reinterpret_cast<float*>(plane)[x] = store_double(sum, pass_.arithmetic);
        }
      }
    }
  }

  const Pass pass_;
};

// For each output, the start of the window that holds its taps and those of its neighbours. Empty unless there always is one.
std::vector<int32_t> window_starts(const RowFormat& from, const Pass& pass, int64_t window) {
  const Taps& taps = pass.taps;
  const int64_t last = from.readable - window;
  if (window == 0 || from.pixel_step != 1 || last < 0 || longest(taps) > (is_fixed(pass.arithmetic) ? kMostCloseTaps : 2)) return {};
  std::vector<int32_t> starts(taps.first.size());
  for (int64_t x = 0; x < taps.count(); ++x) {
    starts[x] = int32_t(std::min<int64_t>(taps.first[x & -window / 4], last));
    if (taps.first[x] < starts[x] || taps.first[x] + taps.size[x] - starts[x] > window) return {};
  }
  return starts;
}

// The kernels for close taps read too many short rows at once for the hardware to follow.
// Unless it is inlined, GCC drops a function that only prefetches.
PIXFEED_FORCE_INLINE void prefetch_band(const uint8_t* const* in, const Span& span) {
  for (int r = 0; r < kCloseBand; ++r)
    for (int c = 0; c < span.format.channels; ++c)
      for (int64_t x = 0; x < span.source_width + 63; x += 64) prefetch(in[r], span.next_band + channel_offset(span.format, c) + x);
}

class BandedHorizontal final : public ComputedRows {
 public:
  BandedHorizontal(RowsPtr&& input, const Pass& pass, const Kernels& kernels, std::vector<int32_t>&& starts, int band)
      : ComputedRows(resized_across(*input, pass), std::move(input), band, band), kernels_(kernels), band_(band),
        starts_(std::move(starts)), fixed_(is_fixed(pass.arithmetic)), first_(pass.taps.first), size_(pass.taps.size) {
    // The kernels write whole groups; the outputs that pad the last one have no weight.
    const int64_t count = shape.width, padded = (count + kGroup - 1) / kGroup * kGroup;
    first_.resize(padded, first_.back());
    size_.resize(padded, 1);
    const bool close = !starts_.empty();
    if (close) starts_.resize(padded, starts_.back());
    if (fixed_) {
      const int even = close ? 0 : 1;  // a tile holds pixels in pairs
      int64_t pairs = 1;
      for (int64_t x = 0; x < count; ++x) pairs = std::max<int64_t>(pairs, ((first_[x] & even) + size_[x] + 1) / 2);
      pairs_.resize(padded * pairs);
      for (int64_t x = 0; x < count; ++x) pack_weights(pass, x, first_[x] & even, &pairs_[x * pairs]);
      for (int64_t x = 0; x < padded; ++x) {
        // Up to three pairs, the kernels run the same number for every output.
        size_[x] = pairs <= 3 ? static_cast<int32_t>(2 * pairs) : ((first_[x] & even) + size_[x] + 1) & ~1;
        first_[x] &= ~even;
      }
      by_group_.resize(close ? 2 * pairs_.size() : 0);
      for (size_t x = 0; close && x < size_t(padded); ++x) {
        int32_t* place = &by_group_[x / kGroup * 2 * kGroup * pairs + x % kGroup];
        for (int64_t p = 0; p < pairs; ++p, place += 2 * kGroup)
          place[0] = pairs_[x * pairs + p].low, place[kGroup] = pairs_[x * pairs + p].high;
      }
      fixed_taps_ = {first_.data(), size_.data(), pairs_.data(), pairs, fixed_format(pass), by_group_.data()};
    } else {
      const int64_t stride = longest(pass.taps);
      floats_.resize(padded * stride);
      for (int64_t x = 0; x < count; ++x)
        for (int64_t t = 0; t < size_[x]; ++t) floats_[x * stride + t] = static_cast<float>(pass.taps.weight(x)[t]);
      float_taps_ = {first_.data(), size_.data(), floats_.data(), stride, pass.arithmetic == Arithmetic::lerp, nullptr, nullptr};
      if (stride <= 2) {
        by_tap_.resize(2 * padded);
        for (int64_t x = 0; x < count; ++x)
          for (int64_t t = 0; t < size_[x]; ++t) by_tap_[t * padded + x] = floats_[x * stride + t];
        float_taps_.near_weights = by_tap_.data(), float_taps_.far_weights = by_tap_.data() + padded;
      }
    }
    divide_into_spans(padded);
  }

 private:
  void divide_into_spans(int64_t padded) {
    const RowFormat& from = input_->shape.format;
    const int64_t per_pixel = band_ * (fixed_ ? 2 * std::min(from.channels, 4) : from.pixel_step);
    int64_t widest = 0;
    for (int64_t x = 0; x < padded;) {
      Span span{nullptr,
                nullptr,
                from,
                shape.format.channel_step,
                x,
                x,
                first_[x] & ~1,
                0,
                input_->shape.width,
                input_->stride_in_memory() * band_,
                starts_.empty() ? nullptr : starts_.data(),
                nullptr};
      do {
        for (const int64_t end = x + kGroup; x < end; ++x) {
          span.source_begin = std::min<int64_t>(span.source_begin, first_[x] & ~1);
          span.source_end = std::max(span.source_end, int64_t{first_[x]} + size_[x]);
        }
      } while (x < padded && (span.starts || (span.source_end - span.source_begin) * per_pixel < kTileTarget));
      span.end = x;
      widest = std::max(widest, span.source_end - span.source_begin);
      spans_.push_back(span);
    }
    if (starts_.empty()) tile_.reset(new uint8_t[(widest + 2 * kGroup) * per_pixel + 256]);
  }

  void compute(int64_t k, uint8_t* const* out) override {
    const uint8_t* in[kMostBand];
    for (int r = 0; r < band_; ++r) in[r] = input_->row(std::min(k + r, shape.count - 1));
    if (!starts_.empty() && spans_[0].next_band) prefetch_band(in, spans_[0]);
    for (Span& span : spans_) {
      span.in = in, span.out = out, span.tile = tile_.get();
      fixed_ ? kernels_.fixed_horizontal(span, fixed_taps_) : kernels_.float_horizontal(span, float_taps_);
    }
  }

  const Kernels& kernels_;
  const int band_;
  std::vector<int32_t> starts_;
  const bool fixed_;
  std::vector<int32_t> first_, size_, by_group_;
  std::vector<WeightPair> pairs_;
  std::vector<float> floats_, by_tap_;
  FixedTaps fixed_taps_{};
  FloatTaps float_taps_{};
  std::vector<Span> spans_;
  std::unique_ptr<uint8_t[]> tile_;
};

class PickedRows final : public Rows {
 public:
  PickedRows(RowsPtr&& input, Pass&& pass)
      : Rows({pass.taps.count(), input->shape.width, input->shape.format}), input_(std::move(input)), picks_(std::move(pass.taps.first)) {}
  void keep(int64_t rows, int64_t most_pixels) override { input_->keep(rows, most_pixels); }
  const uint8_t* row(int64_t k) override { return input_->row(picks_[k]); }

 private:
  const RowsPtr input_;
  const std::vector<int32_t> picks_;
};

// Interleaved bytes stay interleaved, since a vertical sum does not care which channel a byte is.
RowShape resized_down(const Rows& input, const Pass& pass) {
  const RowShape& from = input.shape;
  if (is_fixed(pass.arithmetic) && !is_planar(from.format)) {
    RowFormat format = from.format;
    format.readable = from.width * format.pixel_step + RowReader::kSlack;
    return {pass.taps.count(), from.width, format};
  }
  const bool bytes = is_fixed(pass.arithmetic) || pass.rounding != Rounding::none;
  return planar_shape(pass.taps.count(), from.width, from.format.channels, bytes ? 1 : 4);
}

// The most rows from an output's first tap to the furthest row that it or an earlier output uses.
int64_t rows_in_use(const Taps& taps) {
  int64_t most = 1, end = 0;
  for (int64_t i = 0; i < taps.count(); ++i) {
    end = std::max(end, int64_t{taps.first[i]} + taps.size[i]);
    most = std::max(most, end - taps.first[i]);
  }
  return most;
}

class Vertical final : public ComputedRows {
 public:
  Vertical(RowsPtr&& input, Pass&& pass, const Kernels& kernels)
      : ComputedRows(resized_down(*input, pass), std::move(input), rows_in_use(pass.taps)), kernels_(kernels), pass_(std::move(pass)),
        rows_(longest(pass_.taps) + 1), pairs_(rows_.size() / 2), floats_(rows_.size()) {}

 private:
  void compute(int64_t i, uint8_t* const* out) override {
    const int64_t size = pass_.taps.size[i];
    for (int64_t t = 0; t < size; ++t) rows_[t] = input_->row(std::clamp<int64_t>(pass_.taps.first[i] + t, 0, input_->shape.count - 1));
    rows_[size] = rows_[0];  // completes an odd pair, with no weight
    if (is_fixed(pass_.arithmetic)) return sum_fixed(i, *out);
    if (is_double(pass_.arithmetic)) return sum_doubles(i, *out);
    for (int64_t t = 0; t < size; ++t) floats_[t] = static_cast<float>(pass_.taps.weight(i)[t]);
    floats_[size] = 0;
    const FloatColumn column{rows_.data(), floats_.data(), size, pass_.arithmetic, pass_.rounding, pass_.block_scale};
    for (int c = 0; c < shape.format.channels; ++c)
      kernels_.float_vertical(column, channel_offset(input_->shape.format, c), shape.width, *out + channel_offset(shape.format, c));
  }

  void sum_fixed(int64_t i, uint8_t* out) {
    const RowFormat& from = input_->shape.format;
    const int64_t pairs = (pass_.taps.size[i] + 1) / 2;
    pack_weights(pass_, i, 0, pairs_.data());
    const FixedColumn column{rows_.data(), pairs_.data(), pairs, fixed_format(pass_)};
    if (!is_planar(from)) return kernels_.fixed_vertical(column, 0, from.readable, out);
    for (int c = 0; c < from.channels; ++c)
      kernels_.fixed_vertical(column, channel_offset(from, c), shape.width, out + channel_offset(shape.format, c));
  }

  void sum_doubles(int64_t i, uint8_t* out) {
    const RowFormat from = input_->shape.format;
    for (int c = 0; c < from.channels; ++c) {
      sums_.assign(shape.width, 0.0);
      for (int64_t t = 0; t < pass_.taps.size[i]; ++t) {
        const uint8_t* in = rows_[t] + channel_offset(from, c);
        const double weight = pass_.taps.weight(i)[t];
        for (size_t x = 0; x < sums_.size(); ++x) sums_[x] += float_at(in + x * from.pixel_step) * weight;
      }
      float* plane = reinterpret_cast<float*>(out + channel_offset(shape.format, c));
      for (size_t x = 0; x < sums_.size(); ++x) plane[x] = store_double(sums_[x], pass_.arithmetic);
    }
  }

  const Kernels& kernels_;
  const Pass pass_;
  std::vector<const uint8_t*> rows_;
  std::vector<WeightPair> pairs_;
  std::vector<float> floats_;
  std::vector<double> sums_;
};

}  // namespace

RowsPtr horizontal_pass(RowsPtr input, Pass pass) {
  if (pass.arithmetic == Arithmetic::pick || is_double(pass.arithmetic))
    return std::make_unique<PlainHorizontal>(std::move(input), std::move(pass));
  const Kernels& kernels = active_kernels();
  std::vector<int32_t> starts = window_starts(input->shape.format, pass, kernels.window);
  const int band = starts.empty() ? kernels.band : kCloseBand;
  return std::make_unique<BandedHorizontal>(std::move(input), pass, kernels, std::move(starts), band);
}

RowsPtr vertical_pass(RowsPtr input, Pass pass) {
  if (pass.arithmetic == Arithmetic::pick) return std::make_unique<PickedRows>(std::move(input), std::move(pass));
  return std::make_unique<Vertical>(std::move(input), std::move(pass), active_kernels());
}

}  // namespace pixfeed::resample
