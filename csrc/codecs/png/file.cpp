#include "codecs/png/file.h"

#include "codecs/png/pixels.h"
#include "codecs/png/rows.h"

namespace pixfeed::png {
namespace {

using codec::Form;

struct Scratch {
  Rows rows;
  Pixels pixels;
};

// Each thread keeps its working memory between images, because fresh pages would cost more than decoding a small one.
thread_local std::unique_ptr<Scratch> spare_scratch;
constexpr size_t kMostKept = 4 << 20;

class Reader final : public RowReader {
 public:
  Reader(const Header& header, Form form)
      : header_(header), form_(form), scratch_(spare_scratch ? std::move(spare_scratch) : std::make_unique<Scratch>()) {}

  ~Reader() override {
    if (scratch_->rows.memory() + scratch_->pixels.memory() <= kMostKept) spare_scratch = std::move(scratch_);
  }

  void start(const Window& window) override {
    const Kernels& kernels = active_kernels();
    scratch_->rows.start(kernels, header_, window.top + window.height, window.left + window.width);
    scratch_->pixels.start(kernels, header_, form_, window.left, window.width);
  }

  void read(int64_t y, uint8_t* const* planes) override { scratch_->pixels.to_planes(scratch_->rows.row(y), planes); }
  void read_pixels(int64_t y, uint8_t* pixels) { scratch_->pixels.to_pixels(scratch_->rows.row(y), pixels); }
  void finish() override { scratch_->rows.finish(); }

 private:
  const Header& header_;
  const Form form_;
  std::unique_ptr<Scratch> scratch_;
};

codec::Header summary(const Header& header) {
  codec::Header result{codec::Container::png, header.height, header.width, header.colours(), header.orientation};
  result.transparent = header.has_alpha() || header.transparency.data;
  result.deep = header.depth == 16;
  result.has_profile = header.has_profile;
  return result;
}

class File final : public codec::File {
 public:
  explicit File(const Header& chunks) : codec::File(summary(chunks)), chunks_(chunks) {}

  std::unique_ptr<RowReader> reader(int reduce) const override {
    if (reduce != 1) throw Declined();
    return std::make_unique<Reader>(chunks_, header.channels == 1 ? Form::grey : Form::rgb);
  }

  void decode(Form form, int reduce, uint8_t* pixels) const override {
    if (reduce != 1 || (form == Form::grey && header.channels != 1) || (form == Form::indices && !chunks_.palette.data)) throw Declined();
    const size_t stride = size_t(header.width) * codec::pixel_bytes(header, form);
    Reader rows(chunks_, form);
    rows.start({0, 0, header.height, header.width});
    for (int64_t y = 0; y < header.height; ++y) rows.read_pixels(y, pixels + y * stride);
    rows.finish();
  }

 private:
  const Header chunks_;
};

bool is_little_endian() {
  const uint16_t one = 1;
  return *reinterpret_cast<const uint8_t*>(&one);
}

}  // namespace

std::unique_ptr<codec::File> open(codec::Bytes file) {
  const auto header = is_little_endian() ? parse_header(file) : std::nullopt;
  return header ? std::make_unique<File>(*header) : nullptr;
}

}  // namespace pixfeed::png
