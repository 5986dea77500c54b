#include "kernels/yuv/frame.h"

namespace pixfeed::yuv {

void Reader::read(int64_t y, uint8_t* const* planes) {
  const int64_t chroma_row = frame_.interlaced ? y / 4 * 2 + y % 2 : y / 2;
  const auto convert = [&](int64_t x, int64_t count) {
    const int64_t column = window_.left + x;
    const ptrdiff_t step = frame_.u.pixel_step, chroma = column / 2 * step;
    const Row row{frame_.y.row(y, 0) + column, frame_.u.row(chroma_row, 0) + chroma, frame_.v.row(chroma_row, 0) + chroma, int(step)};
    uint8_t* const rest[] = {planes[0] + x, planes[1] + x, planes[2] + x};
    if (count > 0) active_kernels().to_rgb(row, count, frame_.matrix, rest);
  };
  const int64_t unpaired = window_.left % 2;  // a first pixel that shares its chroma with one outside the window
  convert(0, unpaired);
  convert(unpaired, window_.width - unpaired);
}

}  // namespace pixfeed::yuv
