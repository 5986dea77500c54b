// A video or camera frame in YUV 4:2:0, which becomes RGB only where it is read.
#pragma once

#include "kernels/resample/row_reader.h"
#include "kernels/yuv/kernels.h"

namespace pixfeed::yuv {

// The planes are uint8. U and V have half of Y's sides, rounded up, and the same pixel step, 1 or 2; Y's is 1.
struct Frame {
  View y, u, v;
  Matrix matrix;
  int orientation;  // as in EXIF, 1 to 8
  bool interlaced;  // odd and even rows have chroma rows of their own. The height is then a multiple of 4
};

class Reader final : public RowReader {
 public:
  explicit Reader(const Frame& frame) : frame_(frame) {}

  void start(const Window& window) override { window_ = window; }
  void read(int64_t y, uint8_t* const* planes) override;
  void finish() override {}

 private:
  const Frame frame_;
  Window window_{};
};

}  // namespace pixfeed::yuv
