#include "codecs/png/file.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "codecs/png/pixels.h"
#include "codecs/png/rows.h"

namespace pixfeed::png {
namespace {

using codec::Form;

struct Scratch {
  Rows rows;
  Pixels pixels;
  std::vector<uint8_t> rgba;
};

// Each thread keeps its working memory between images, because fresh pages would cost more than decoding a small one.
thread_local std::unique_ptr<Scratch> spare_scratch;
constexpr size_t kMostKept = 4 << 20;

// Whether the colours of RGBA pixels are all within kFlatLevels of `first`.
bool is_flat(const uint8_t* rgba, size_t count, const uint8_t* first) {
  if (std::memcmp(rgba, rgba + 4, 4 * (count - 1)) == 0) count = 1;
  for (size_t i = 0; i < 4 * count; ++i)
    if (i % 4 < 3 && std::abs(rgba[i] - first[i % 4]) > codec::kFlatLevels) return false;
  return true;
}

class Reader final : public RowReader {
 public:
  Reader(const Header& header, Form form, const codec::Background& background)
      : header_(header), form_(form), background_(background),
        removes_alpha_(header.is_transparent() && (form == Form::grey || form == Form::rgb || form == Form::bgr)),
        scratch_(spare_scratch ? std::move(spare_scratch) : std::make_unique<Scratch>()) {}

  ~Reader() override {
    if (scratch_->rows.memory() + scratch_->pixels.memory() + scratch_->rgba.capacity() <= kMostKept) spare_scratch = std::move(scratch_);
  }

  void start(const Window& window) override {
    width_ = size_t(window.width);
    scratch_->rows.start(active_kernels(), header_, window.top + window.height, window.left + window.width);
    scratch_->pixels.start(header_, removes_alpha_ ? Form::rgba : form_, window.left, window.width);
    if (removes_alpha_) scratch_->rgba.resize(std::max(scratch_->rgba.size(), 4 * width_ + interleaved::kReadSlack));
  }

  void read(int64_t y, uint8_t* const* planes) override {
    if (removes_alpha_) kernels_.to_planes(colours_, composited(y), width_, planes);
    else scratch_->pixels.to_planes(scratch_->rows.row(y), planes);
  }

  void read_pixels(int64_t y, uint8_t* pixels) {
    if (removes_alpha_) kernels_.to_pixels(colours_, composited(y), width_, pixels);
    else scratch_->pixels.to_pixels(scratch_->rows.row(y), pixels);
  }

  void finish() override {
    if (first_ && is_flat_) throw Declined();
    scratch_->rows.finish();
  }

 private:
  const uint8_t* composited(int64_t y) {
    uint8_t* const rgba = scratch_->rgba.data();
    scratch_->pixels.to_pixels(scratch_->rows.row(y), rgba);
    if (background_) kernels_.composite(rgba, width_, background_->data());
    if (!first_) first_ = {rgba[0], rgba[1], rgba[2]};
    is_flat_ = is_flat_ && is_flat(rgba, width_, first_->data());
    return rgba;
  }

  const Header& header_;
  const Form form_;
  const codec::Background background_;
  const bool removes_alpha_;
  const interleaved::Kernels& kernels_ = interleaved::active_kernels();
  const interleaved::Arrangement colours_ = codec::arrangement(4, 3, false, form_);
  size_t width_ = 0;
  std::optional<codec::Colour> first_;
  bool is_flat_ = true;
  std::unique_ptr<Scratch> scratch_;
};

codec::Header summary(const Header& header) {
  codec::Header result{codec::Container::png, header.height, header.width, header.colours(), header.orientation};
  result.transparent = header.is_transparent();
  result.deep = header.depth == 16;
  result.has_profile = header.has_profile;
  return result;
}

class File final : public codec::File {
 public:
  explicit File(const Header& chunks) : codec::File(summary(chunks)), chunks_(chunks) {}

  std::unique_ptr<RowReader> reader(int reduce, const codec::Background& background) const override {
    if (reduce != 1) throw Declined();
    return std::make_unique<Reader>(chunks_, header.channels == 1 ? Form::grey : Form::rgb, background);
  }

  void decode(Form form, int reduce, const codec::Background& background, uint8_t* pixels) const override {
    if (reduce != 1 || (form == Form::grey && header.channels != 1) || (form == Form::indices && !chunks_.palette.data)) throw Declined();
    const size_t stride = size_t(header.width) * codec::pixel_bytes(header, form);
    Reader rows(chunks_, form, background);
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
