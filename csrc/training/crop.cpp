#include "training/crop.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <memory>

#include "jpeg/decoder.h"

namespace pixfeed::training {
namespace {

using resample::Formula;
using resample::Stage;

constexpr uintmax_t kLargestFile = 1 << 24;

// Little-endian words, used from the last to the first.
struct Draws {
  Bytes block;

  uint64_t word() {
    if (block.size < 8) throw Declined{};
    uint64_t value = 0;
    for (int i = 0; i < 8; ++i) value = value << 8 | block.data[--block.size];
    return value;
  }
  double uniform(double low = 0, double high = 1) { return low + (high - low) * double(word() >> 11) * 0x1p-53; }
  // word * count >> 64, for a count under 2**32.
  int64_t below(int64_t count) {
    const uint64_t value = word(), factor = uint64_t(count);
    return int64_t(((value >> 32) * factor + ((value & UINT32_MAX) * factor >> 32)) >> 32);
  }
};

}  // namespace

Stage Crop::plan(int64_t height, int64_t width, Bytes block, const View& canvas) const {
  Draws draws{block};
  const size_t channels = size_t(canvas.channels);
  if (height * width > most_pixels || std::max(height, width) > INT32_MAX) throw Declined{};
  if (table.size && table.size != 256 * channels * size_t(canvas.sample_size)) throw Declined{};
  if (formulas.size && formulas.size != channels * sizeof(Formula)) throw Declined{};
  double tall, wide;
  do {  // the draws run out before the ten attempts do
    const double area = double(height * width) * draws.uniform(scale.least, scale.most);
    const double shape = ratio.least * std::pow(ratio.most / ratio.least, draws.uniform());
    tall = std::nearbyint(std::sqrt(area / shape));
    wide = std::nearbyint(std::sqrt(area * shape));
  } while (!(0 < tall && tall <= double(height) && 0 < wide && wide <= double(width)));
  const int64_t rows = int64_t(tall), columns = int64_t(wide);
  if (rows == canvas.height && columns == canvas.width) throw Declined{};  // a copy, not a resize

  Stage stage;
  stage.source_top = draws.below(height - rows + 1);
  stage.source_left = draws.below(width - columns + 1);
  stage.mirror = flip > 0 && draws.uniform() < flip;
  stage.vertical = {rows, 0, tall, canvas.height, 0, canvas.height};
  stage.horizontal = {columns, 0, wide, canvas.width, 0, canvas.width};
  stage.method = method;
  stage.method.vertical_first =
      tall_goes_vertical_first && rows - canvas.height > std::max<int64_t>(0, 2 * (columns - canvas.width));
  stage.table = table.data;
  stage.formulas = reinterpret_cast<const Formula*>(formulas.data);
  stage.most_pixels = most_pixels;
  return stage;
}

void Crop::from_path(const char* name, Bytes draws, const View& canvas) const {
  const auto path = std::filesystem::u8path(name);
  const uintmax_t size = std::filesystem::file_size(path);  // throws for a pipe, which must not be read twice
  if (size > kLargestFile) throw Declined{};
  const std::unique_ptr<char[]> data(new char[size + 1]);
  std::ifstream file(path, std::ios::binary);
  if (uintmax_t(file.read(data.get(), std::streamsize(size + 1)).gcount()) != size) throw Declined{};
  from_jpeg({reinterpret_cast<const uint8_t*>(data.get()), size_t(size)}, draws, canvas);
}

void Crop::from_jpeg(Bytes file, Bytes draws, const View& canvas) const {
  const auto header = jpeg::available() ? jpeg::parse_header(file) : std::nullopt;
  if (!header || !header->orientation || header->channels > canvas.channels) throw Declined{};
  const int orientation = orient ? header->orientation : 1, height = header->height, width = header->width;
  const Stage stage = orientation > 4 ? plan(width, height, draws, canvas) : plan(height, width, draws, canvas);
  const auto reader = jpeg::make_reader(*header, 1);
  run(stage, {*reader, height, width, header->channels, orientation}, canvas);
}

void Crop::from_pixels(const View& source, Bytes draws, const View& canvas) const {
  if (source.sample_size != 1) throw Declined{};
  run(plan(source.height, source.width, draws, canvas), source, canvas);
}

}  // namespace pixfeed::training
