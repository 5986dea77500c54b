#include "codecs/strips/strips.h"

#include <algorithm>
#include <cstring>

#include "codecs/strips/lzw.h"

namespace pixfeed::strips {
namespace {

using codec::Form;

template <int kChannels> void add_left_neighbours(uint8_t* row, size_t size) {
  uint8_t left[kChannels] = {};
  for (const uint8_t* const end = row + size; row < end; row += kChannels)
    for (int c = 0; c < kChannels; ++c) row[c] = left[c] += row[c];
}

class Reader final : public RowReader {
 public:
  Reader(const codec::Header& header, const Layout& layout, Form form)
      : height_(header.height), layout_(layout),
        arrangement_(codec::arrangement(layout.pixel_bytes, header.channels, layout.is_bgr, form)) {
    if (layout.is_lzw) lzw_ = std::make_unique<Lzw>(size_t(layout.rows_per_strip) * layout.stride);
  }

  void start(const Window& window) override { left_ = size_t(window.left), width_ = size_t(window.width); }

  void read(int64_t y, uint8_t* const* planes) override {
    const uint8_t* stored = row(y);
    const size_t size = width_ * layout_.pixel_bytes;
    if (!lzw_ && size_t(layout_.file.data + layout_.file.size - stored) < size + interleaved::kReadSlack) {
      last_row_.resize(size + interleaved::kReadSlack);
      stored = static_cast<const uint8_t*>(std::memcpy(last_row_.data(), stored, size));
    }
    kernels_.to_planes(arrangement_, stored, width_, planes);
  }

  void read_pixels(int64_t y, uint8_t* pixels) {
    if (arrangement_.from == arrangement_.to && arrangement_.picks[0] == 0 && arrangement_.to < 4)
      std::memcpy(pixels, row(y), width_ * arrangement_.to);
    else kernels_.to_pixels(arrangement_, row(y), width_, pixels);
  }

  void finish() override {
    if (lzw_) decode_up_to(layout_.strips.size() - 1);
  }

 private:
  const uint8_t* row(int64_t y) {
    if (layout_.is_bottom_up) y = height_ - 1 - y;
    const size_t strip = size_t(y / layout_.rows_per_strip), start = size_t(y % layout_.rows_per_strip) * layout_.stride;
    const size_t skipped = left_ * layout_.pixel_bytes;
    if (!lzw_) return layout_.strips[strip].data + start + skipped;
    uint8_t* const stored = decode_up_to(strip) + start;
    if (layout_.is_differenced)
      (layout_.pixel_bytes == 1 ? add_left_neighbours<1> : add_left_neighbours<3>)(stored, skipped + width_ * layout_.pixel_bytes);
    return stored + skipped;
  }

  // The strips that are passed over are decoded too, so that damage outside the window is noticed.
  uint8_t* decode_up_to(size_t strip) {
    for (; next_strip_ <= strip; ++next_strip_) {
      const int64_t rows = std::min(layout_.rows_per_strip, height_ - int64_t(next_strip_) * layout_.rows_per_strip);
      lzw_->decode(layout_.strips[next_strip_], size_t(rows) * layout_.stride);
    }
    return lzw_->output();
  }

  const int64_t height_;
  const Layout& layout_;
  const interleaved::Arrangement arrangement_;
  const interleaved::Kernels& kernels_ = interleaved::active_kernels();
  size_t left_ = 0, width_ = 0, next_strip_ = 0;
  std::unique_ptr<Lzw> lzw_;
  std::vector<uint8_t> last_row_;  // a copy of one that is too near the end of the file for the kernel
};

class File final : public codec::File {
 public:
  File(const codec::Header& parsed, Layout layout) : codec::File(parsed), layout_(std::move(layout)) {}

  std::unique_ptr<RowReader> reader(int reduce, const codec::Background&) const override {
    if (reduce != 1) throw Declined();
    return std::make_unique<Reader>(header, layout_, Form::samples);
  }

  void decode(Form form, int reduce, const codec::Background&, uint8_t* pixels) const override {
    if (reduce != 1 || (form == Form::grey && header.channels != 1) || form == Form::indices) throw Declined();
    const size_t stride = size_t(header.width) * codec::pixel_bytes(header, form);
    Reader rows(header, layout_, form);
    rows.start({0, 0, header.height, header.width});
    for (int64_t y = 0; y < header.height; ++y) rows.read_pixels(y, pixels + y * stride);
  }

 private:
  const Layout layout_;
};

}  // namespace

std::unique_ptr<codec::File> open(const codec::Header& header, Layout layout) { return std::make_unique<File>(header, std::move(layout)); }

}  // namespace pixfeed::strips
