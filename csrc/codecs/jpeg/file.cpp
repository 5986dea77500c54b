#include "codecs/jpeg/file.h"

#include "codecs/jpeg/decoder.h"

namespace pixfeed::jpeg {
namespace {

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

std::unique_ptr<codec::File> open(codec::Bytes file) {
  const auto header = available() ? parse_header(file) : std::nullopt;
  return header ? std::make_unique<File>(*header) : nullptr;
}

}  // namespace pixfeed::jpeg
