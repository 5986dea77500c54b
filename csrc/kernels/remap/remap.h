// Warps by a matrix, a lens or fields of positions, with the values of OpenCV's warpAffine, warpPerspective and remap.
#pragma once

#include "kernels/remap/mapping.h"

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
  Window held;    // the part of the source that `run` is given
  Window wanted;  // the part of the output that it makes
  bool mirror = false, upside_down = false;
  Outline outline = Outline::opencv;
};

// A part of the source that holds every pixel which the wanted outputs read. It is never empty.
Window needed_window(const Remap& remap);

// Whether `run` takes such a source with its channels side by side. It takes any other as planes.
inline bool takes_interleaved(int channels, Dtype dtype) { return dtype == Dtype::uint8 && channels <= 4; }

// The result is planar. Both images have a Buffer's slack after each row.
void run(const Remap& remap, const View& source, const View& out);

// Memory for the places of one output row.
class RowPlaces {
 public:
  explicit RowPlaces(int64_t width);
  void locate(const Locator& locator, const Run& run);

  Places places[2];  // x, then y

 private:
  std::vector<int32_t> wholes_;
  std::vector<float> fractions_;
};

}  // namespace pixfeed::remap
