// Warps by a matrix, a lens or fields of positions, with the values of OpenCV's warpAffine, warpPerspective and remap.
#pragma once

#include "kernels/remap/mapping.h"
#include "kernels/resample/row_reader.h"

namespace pixfeed::remap {

// What a bilinear warp with a constant border gives within a pixel of the source's outline.
enum class Outline {
  opencv,       // taps outside take the fill
  pillow,       // the edge pixel up to the outline, and then the fill. Pillow also truncates all its bytes
  torchvision,  // taps outside are zero, and the result is then blended with the fill by their weight
};

struct Remap {
  Mapping mapping;
  Filter filter;
  PadMode border;
  Arithmetic arithmetic;
  std::vector<double> fill;  // one number, or one for each channel
  Dtype values;              // what the image holds; any but uint8 is stored as float32
  Size source, output;
  Window held;    // the part of the source that exists
  Window wanted;  // the part of the output that it makes
  bool mirror = false, upside_down = false;
  Outline outline = Outline::opencv;
};

// A part of the source that holds every pixel which the wanted outputs read. It is never empty.
Window needed_window(const Remap& remap);

// Whether a Warper takes such a source with its channels side by side. It takes any other as planes.
inline bool takes_interleaved(int channels, Dtype dtype) { return dtype == Dtype::uint8 && channels <= 4; }

// The places of one output row at a time, always for the same locator and columns.
class RowPlaces {
 public:
  explicit RowPlaces(int64_t width);
  void locate(const Locator& locator, const Run& run);

  Places places[2];  // x, then y

 private:
  template <class Value> struct alignas(64) Lanes {  // so that no load straddles two cache lines
    Value values[kMostLanes];
  };

  std::vector<Lanes<int32_t>> wholes_;
  std::vector<Lanes<float>> fractions_;
  bool has_row_ = false;
};

// Makes the wanted outputs a row at a time, so that a stage can take them as it takes a decoder's.
class Warper final : public RowReader {
 public:
  // `slack` bytes after the source's last row may be read. Its rows ascend in memory.
  Warper(const Remap& remap, const View& source, int slack);

  void start(const Window& window) override;
  void read(int64_t y, uint8_t* const* planes) override;
  void finish() override {}
  // All of them, to a planar image with a Buffer's slack.
  void write(const View& out);

 private:
  const Remap& remap_;
  const int channels_;
  const Locator locator_;
  const Kernels* kernels_;
  std::vector<Sampler> samplers_;
  RowPlaces row_;
  Run run_{};
};

}  // namespace pixfeed::remap
