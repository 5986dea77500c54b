// How the operations between stages are executed.
#pragma once

#include "base/image/buffer.h"
#include "plan/operations.h"

namespace pixfeed::run {

// Each thread keeps its own between images, because fresh pages would cost more than most operations.
class Scratch {
 public:
  // A planar image that does not overlap the one from the call before.
  View next(Size size, int channels, Dtype dtype) { return buffers_[turn_ ^= 1].planar(size, channels, dtype); }

  // Likewise, in the layout that a Remap takes.
  View next_for_remap(Size size, int channels, Dtype dtype) {
    if (!remap::takes_interleaved(channels, dtype)) return next(size, channels, dtype);
    const View bytes = next({size.height, size.width * channels}, 1, dtype);
    return {bytes.data, size.height, size.width, channels, dtype, bytes.row_step, channels, 1};
  }
  // The image that `next` gave last was only a means: the one before it stays in use.
  void step_back() { turn_ ^= 1; }
  // For use until the next call.
  View spare(Size size, int channels, Dtype dtype) { return buffers_[turn_ ^ 1].planar(size, channels, dtype); }

  // Two more, which `next` leaves alone. Asked for in the same form again, they still hold what they held.
  View kept(int which, Size size, int channels, Dtype dtype) { return buffers_[2 + which].planar(size, channels, dtype); }

  // Frees what an unusually large image left.
  void trim() {
    for (Buffer& buffer : buffers_)
      if (buffer.capacity() > kKeptBytes) buffer = {};
  }

 private:
  static constexpr size_t kKeptBytes = size_t{32} << 20;

  Buffer buffers_[4];
  int turn_ = 0;
};

// For any but a Stage or a Remap. It may change the image, which is planar, and returns the same memory or an image from the
// scratch. An Erase takes any dtype and strides, so that it can work on the canvas.
View apply(const plan::Operation& operation, const View& image, Scratch& scratch);

// Runs a plan that is one table and nothing else without taking the channels apart, and says whether it was one.
bool run_as_one_table(const std::vector<plan::Operation>& operations, const View& source, const View& canvas);

}  // namespace pixfeed::run
