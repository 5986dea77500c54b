#include "codecs/jpeg/decoder.h"

#include <cstring>

#include "codecs/jpeg/samples.h"
#include "base/simd/isa.h"

namespace pixfeed::jpeg {
namespace {

// Each thread keeps its working memory between images, because fresh pages would cost more than the decoding.
thread_local std::unique_ptr<Samples> spare_samples;
constexpr size_t kMostKeptBytes = 8 << 20;

class Reader final : public RowReader {
 public:
  Reader(const Header& header, int reduce) : header_(header), reduce_(reduce) {
    samples_ = spare_samples ? std::move(spare_samples) : std::make_unique<Samples>();
  }

  ~Reader() override {
    if (samples_->kept_bytes() <= kMostKeptBytes) spare_samples = std::move(samples_);
  }

  void start(const Window& window) override {
    width_ = int(window.width);
    samples_->start(header_, reduce_, window);
  }

  void read(int64_t y, uint8_t* const* planes) override {
    const YCbCrRow row = samples_->row(int(y));
    if (header_.channels == 1) std::memcpy(planes[0], row.y, width_);
    else kernels_.to_rgb_planes(row, width_, planes);
  }

  void read_pixels(int y, bool bgr, uint8_t* pixels) {
    if (header_.channels == 1) read(y, &pixels);
    else kernels_.to_rgb_pixels(samples_->row(y), width_, bgr, pixels);
  }

  void finish() override { samples_->finish(); }

 private:
  const Header& header_;
  const Kernels& kernels_ = active_kernels();
  const int reduce_;
  int width_ = 0;
  std::unique_ptr<Samples> samples_;
};

codec::Header summary(const Header& header) {
  codec::Header result{codec::Container::jpeg, header.height, header.width, header.channels, header.orientation};
  result.reducible = true;
  result.has_profile = header.has_profile;
  return result;
}

class File final : public codec::File {
 public:
  explicit File(const Header& segments) : codec::File(summary(segments)), segments_(segments) {}
  std::unique_ptr<RowReader> reader(int reduce, const codec::Background&) const override { return make_reader(segments_, reduce); }

  void decode(codec::Form form, int reduce, const codec::Background&, uint8_t* pixels) const override {
    using codec::Form;
    if (header.channels == 1 ? form != Form::grey : form != Form::rgb && form != Form::bgr) throw Declined();
    jpeg::decode(segments_, reduce, form == Form::bgr, pixels);
  }

 private:
  const Header segments_;
};

}  // namespace

std::unique_ptr<codec::File> open(Bytes file) {
  // Without vector kernels the library is quicker.
  const auto header = simd::active_isa() != simd::Isa::scalar ? parse_header(file) : std::nullopt;
  return header ? std::make_unique<File>(*header) : nullptr;
}

std::unique_ptr<RowReader> make_reader(const Header& header, int reduce) { return std::make_unique<Reader>(header, reduce); }

void decode(const Header& header, int reduce, bool bgr, uint8_t* pixels) {
  const int height = reduced(header.height, reduce), width = reduced(header.width, reduce);
  Reader reader(header, reduce);
  reader.start({0, 0, height, width});
  for (int y = 0; y < height; ++y) reader.read_pixels(y, bgr, pixels + size_t(y) * width * header.channels);
  reader.finish();
}

}  // namespace pixfeed::jpeg
