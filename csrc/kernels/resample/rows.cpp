#include "kernels/resample/rows.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

namespace pixfeed::resample {
namespace {

constexpr int64_t kAlignment = 64;

int64_t round_up(int64_t n, int64_t multiple) { return (n + multiple - 1) / multiple * multiple; }

// Rows that the kernels can read where they lie.
class ViewRows final : public Rows {
 public:
  ViewRows(const RowShape& row_shape, const uint8_t* origin, ptrdiff_t row_step, std::vector<int32_t> ys)
      : Rows(row_shape), origin_(origin), row_step_(row_step), ys_(std::move(ys)) {}
  void keep(int64_t, int64_t) override {}
  const uint8_t* row(int64_t k) override { return origin_ + ys_[k] * row_step_; }
  ptrdiff_t stride_in_memory() const override { return ys_.back() - ys_.front() + 1 == shape.count ? row_step_ : 0; }

 private:
  const uint8_t* const origin_;
  const ptrdiff_t row_step_;
  const std::vector<int32_t> ys_;
};

// Any other strides, unaligned floats, and 16-bit samples, which become floats.
template <class Stored, class Sample> class CopiedRows final : public ComputedRows {
 public:
  CopiedRows(const View& image, std::vector<int32_t>&& ys, int64_t width)
      : ComputedRows(planar_shape(static_cast<int64_t>(ys.size()), width, image.channels, sizeof(Sample)), nullptr, 0), image_(image),
        ys_(std::move(ys)) {}

 private:
  void compute(int64_t k, uint8_t* const* out) override {
    const ptrdiff_t step = image_.pixel_step;
    for (int c = 0; c < image_.channels; ++c) {
      const uint8_t* in = image_.data + ys_[k] * image_.row_step + c * image_.channel_step;
      Sample* plane = reinterpret_cast<Sample*>(*out + channel_offset(shape.format, c));
      for (int64_t x = 0, width = shape.width; x < width; ++x) {
        Stored sample;
        std::memcpy(&sample, in + x * step, sizeof sample);
        plane[x] = sample;
      }
    }
  }

  const View image_;
  const std::vector<int32_t> ys_;
};

class DecodedRows final : public ComputedRows {
 public:
  DecodedRows(RowReader& reader, int channels, std::vector<int32_t>&& ys, int64_t width)
      : ComputedRows(planar_shape(static_cast<int64_t>(ys.size()), width, channels, 1), nullptr, 0), reader_(reader), ys_(std::move(ys)) {}

 private:
  void compute(int64_t k, uint8_t* const* out) override {
    uint8_t* planes[4] = {};
    for (int c = 0; c < shape.format.channels; ++c) planes[c] = *out + channel_offset(shape.format, c);
    reader_.read(ys_[k], planes);
  }

  RowReader& reader_;
  const std::vector<int32_t> ys_;
};

// Applies Change(colour, alpha) to every channel but the last.
template <uint8_t (*Change)(uint32_t, uint32_t)> class AlphaRows final : public ComputedRows {
 public:
  explicit AlphaRows(RowsPtr&& input)
      : ComputedRows(planar_shape(input->shape.count, input->shape.width, input->shape.format.channels, 1), std::move(input), 1) {}

 private:
  void compute(int64_t k, uint8_t* const* out) override {
    const RowFormat from = input_->shape.format;
    const uint8_t* in = input_->row(k);
    const int64_t width = shape.width;
    for (int c = 0; c < from.channels; ++c) {
      const uint8_t* channel = in + channel_offset(from, c);
      uint8_t* plane = *out + channel_offset(shape.format, c);
      for (int64_t x = 0; x < width; ++x) plane[x] = channel[x * from.pixel_step];
    }
    const uint8_t* alpha = *out + channel_offset(shape.format, from.channels - 1);
    for (int c = 0; c + 1 < from.channels; ++c) {
      uint8_t* plane = *out + channel_offset(shape.format, c);
      for (int64_t x = 0; x < width; ++x) plane[x] = Change(plane[x], alpha[x]);
    }
  }
};

uint8_t times_alpha(uint32_t colour, uint32_t alpha) {
  const uint32_t product = colour * alpha + 128;
  return static_cast<uint8_t>((product + (product >> 8)) >> 8);
}

uint8_t over_alpha(uint32_t colour, uint32_t alpha) {
  return static_cast<uint8_t>(alpha == 0 || alpha == 255 ? colour : std::min(255 * colour / alpha, 255u));
}

}  // namespace

RowShape planar_shape(int64_t count, int64_t width, int channels, int sample_size) {
  const ptrdiff_t plane = round_up(width, kAlignment) * sample_size + RowReader::kSlack;
  return {count, width, {channels, sample_size, sample_size, plane, 0, plane}};
}

void ComputedRows::keep(int64_t rows, int64_t most_pixels) {
  capacity_ = std::min(rows + band_ - 1, round_up(shape.count, band_));
  if (std::min(rows, shape.count) > most_pixels / shape.width)
    throw std::length_error("the rows between the two passes of the resize are past the pixel limit");
  if (input_) input_->keep(input_rows_, most_pixels);
  const RowFormat& format = shape.format;
  pitch_ = round_up(format.readable * (is_planar(format) ? format.channels : 1), kAlignment);
  ring_.resize(capacity_ * pitch_ + kAlignment);
  start_ = ring_.data() + (kAlignment - reinterpret_cast<uintptr_t>(ring_.data()) % kAlignment);
}

const uint8_t* ComputedRows::row(int64_t k) {
  for (; computed_ <= k; computed_ += band_) {
    uint8_t* out[kMostBand];
    for (int r = 0; r < band_; ++r) {
      out[r] = start_ + next_slot_ * pitch_;
      if (++next_slot_ == capacity_) next_slot_ = 0;
    }
    compute(computed_, out);
  }
  const int64_t slot = next_slot_ - (computed_ - k);
  return start_ + (slot < 0 ? slot + capacity_ : slot) * pitch_;
}

RowsPtr memory_rows(const View& image, std::vector<int32_t> ys, int64_t left, int64_t width) {
  View window = image;
  window.data += left * image.pixel_step;
  if (image.dtype == Dtype::uint16) return std::make_unique<CopiedRows<uint16_t, float>>(window, std::move(ys), width);
  if (image.dtype == Dtype::int16) return std::make_unique<CopiedRows<int16_t, float>>(window, std::move(ys), width);
  if (image.dtype != Dtype::uint8 && image.dtype != Dtype::float32) throw std::logic_error("the resampler cannot read this dtype");
  const int size = image.sample_size();
  const ptrdiff_t step = image.pixel_step, spread = (image.channels - 1) * image.channel_step;
  const bool aligned = (reinterpret_cast<intptr_t>(image.data) | image.row_step | step | image.channel_step) % size == 0;
  const bool interleaved = step > size && step <= 4 * size && std::abs(spread) < step && image.channels <= 4;
  if (aligned && (step == size || interleaved)) {
    const ptrdiff_t first_channel = interleaved && spread < 0 ? -spread : 0;
    const ptrdiff_t readable = (width - 1) * step + (interleaved ? std::abs(spread) : 0) + size;
    const RowShape shape{static_cast<int64_t>(ys.size()), width, {image.channels, size, step, image.channel_step, first_channel, readable}};
    return std::make_unique<ViewRows>(shape, window.data - first_channel, image.row_step, std::move(ys));
  }
  if (size == 1) return std::make_unique<CopiedRows<uint8_t, uint8_t>>(window, std::move(ys), width);
  return std::make_unique<CopiedRows<float, float>>(window, std::move(ys), width);
}

RowsPtr decoded_rows(RowReader& reader, int channels, std::vector<int32_t> ys, int64_t left, int64_t width) {
  reader.start({ys.front(), left, ys.back() - ys.front() + 1, width});
  return std::make_unique<DecodedRows>(reader, channels, std::move(ys), width);
}

RowsPtr premultiplied(RowsPtr input) { return std::make_unique<AlphaRows<times_alpha>>(std::move(input)); }
RowsPtr unpremultiplied(RowsPtr input) { return std::make_unique<AlphaRows<over_alpha>>(std::move(input)); }

}  // namespace pixfeed::resample
