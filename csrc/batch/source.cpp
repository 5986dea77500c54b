#include "batch/source.h"

#include <sys/stat.h>

#include <cstring>
#include <filesystem>
#include <fstream>

#include "kernels/colour/colour.h"
#include "run/run.h"

namespace pixfeed::batch {
namespace {

// Python loads a larger file only once its header has passed, since it may be a video or past the limits.
constexpr int64_t kLargestFile = 1 << 24;

// Pillow's conversion of RGB rows to grey.
class GreyReader final : public RowReader {
 public:
  explicit GreyReader(std::unique_ptr<RowReader> colours) : colours_(std::move(colours)) {}

  void start(const Window& window) override {
    row_ = memory_.planar({1, window.width}, 3, Dtype::uint8);
    colours_->start(window);
  }

  void read(int64_t y, uint8_t* const* planes) override {
    uint8_t* const rgb[] = {row_.row(0, 0), row_.row(0, 1), row_.row(0, 2)};
    colours_->read(y, rgb);
    colour::grayscale({row_.data, 1, row_.width, 3, row_.row_step, row_.channel_step});
    std::memcpy(planes[0], rgb[0], size_t(row_.width));
  }

  void finish() override { colours_->finish(); }

 private:
  const std::unique_ptr<RowReader> colours_;
  Buffer memory_;
  View row_{};
};

// Asked after the read, so that a change during it shows too. Python checks again, and says what is wrong.
bool is_unchanged([[maybe_unused]] const FileRange& range) {
#if defined(_WIN32)
  return false;
#else
  struct stat status;
  if (stat(range.path.c_str(), &status) != 0) return false;
#if defined(__APPLE__)
  const timespec modified = status.st_mtimespec, changed = status.st_ctimespec;
#else
  const timespec modified = status.st_mtim, changed = status.st_ctim;
#endif
  const auto nanoseconds = [](timespec time) { return int64_t(time.tv_sec) * 1000000000 + int64_t(time.tv_nsec); };
  return range.identity == std::tuple(uint64_t(status.st_ino), int64_t(status.st_size), nanoseconds(modified), nanoseconds(changed));
#endif
}

}  // namespace

bool Reading::takes(const codec::Header& header) const {
  const bool is_tinted = header.transparent && background && ((*background)[0] != (*background)[1] || (*background)[1] != (*background)[2]);
  // Python looks at a deep image's values, to refuse those that 8 bits would lose.
  return containers >> int(header.container) & 1 && !header.deep && !(orient && !header.orientation) &&
         !(is_tinted && header.channels == 1) && !(applies_profile && header.has_profile) && header.height <= max_pixels / header.width;
}

Reading Reading::as_switched() const {
  Reading now = *this;
  for (int i = 0; i < int(codec::kContainerNames.size()); ++i)
    if (!codec::is_enabled(codec::Container(i))) now.containers &= ~(1u << i);
  return now;
}

bool OpenSource::read_file(Source& source) {
  const FileRange range = std::get<FileRange>(std::move(source));
  source = Foreign{};
  const auto path = std::filesystem::u8path(range.path);
  std::error_code error;
  // Only a regular file has a size. A pipe must not be opened here, since it cannot be read twice.
  const bool whole = range.size < 0;
  const int64_t size = whole ? int64_t(std::filesystem::file_size(path, error)) : range.size;
  if (error || size < 1 || size > kLargestFile) return false;
  std::filebuf file;
  file.pubsetbuf(nullptr, 0);
  if (!file.open(path, std::ios::in | std::ios::binary)) return false;
  if (range.offset && file.pubseekpos(range.offset, std::ios::in) != range.offset) return false;
  bytes_.reset(new uint8_t[size_t(size)]);
  std::istream stream(&file);  // which turns a failed read into a short one
  if (stream.read(reinterpret_cast<char*>(bytes_.get()), size).gcount() != size) return false;
  if (range.identity && !is_unchanged(range)) return false;
  source = codec::Bytes{bytes_.get(), size_t(size)};
  return true;
}

bool OpenSource::open(const Source& source, const Reading& reading) {
  if (const Pixels* pixels = std::get_if<Pixels>(&source)) {
    pixels_ = pixels->view, exif_orientation_ = pixels->exif_orientation;
    input_ = {pixels->size, pixels_.channels, pixels_.dtype, pixels->shrinkable};
    return true;
  }
  if (const Frame* frame = std::get_if<Frame>(&source)) {
    frame_ = *frame, orientation_ = frame_->orientation;
    input_ = {Turn::of(orientation_).upright(frame_->y.size()), reading.channels, Dtype::uint8, 0};
    return true;
  }
  auto file = codec::open(std::get<codec::Bytes>(source));
  if (!file || !reading.takes(file->header)) return false;
  file_ = std::move(file);
  background_ = reading.background;
  const codec::Header& header = file_->header;
  exif_orientation_ = std::max(header.orientation, 1);
  orientation_ = reading.orient ? header.orientation : 1;
  input_ = {Turn::of(orientation_).upright(Size{header.height, header.width}), std::min(header.channels, reading.channels), Dtype::uint8,
            header.reducible ? orientation_ : 0};
  return true;
}

void OpenSource::execute(const plan::Plan& plan, const View& canvas, bool shared) {
  if (!pixels_.data) {
    const int reduce = plan.reduce();
    const Size whole = frame_ ? frame_->y.size() : Size{file_->header.height, file_->header.width};
    const Size stored{(whole.height + reduce - 1) / reduce, (whole.width + reduce - 1) / reduce};
    const std::unique_ptr<RowReader> rows = reader(reduce);
    if (!shared && run::takes_rows(plan, orientation_))
      return run::execute(plan, {*rows, stored.height, stored.width, input_.channels, orientation_}, canvas);
    rows->start({0, 0, stored.height, stored.width});
    const View image = decoded_.planar(stored, input_.channels, Dtype::uint8);
    for (int64_t y = 0; y < stored.height; ++y) {
      uint8_t* const planes[] = {image.row(y, 0), image.row(y, image.channels / 2), image.row(y, image.channels - 1)};
      rows->read(y, planes);
    }
    rows->finish();
    pixels_ = Turn::of(orientation_).upright(image);
  }
  run::execute(plan, pixels_, canvas);
}

std::unique_ptr<RowReader> OpenSource::reader(int reduce) const {
  std::unique_ptr<RowReader> rows = frame_ ? std::make_unique<yuv::Reader>(*frame_) : file_->reader(reduce, background_);
  if ((frame_ ? 3 : file_->header.channels) == input_.channels) return rows;
  return std::make_unique<GreyReader>(std::move(rows));
}

}  // namespace pixfeed::batch
