#include <algorithm>

#include "kernels/warp/kernels.h"
#include "kernels/warp/mixer.h"

namespace pixfeed::warp {
namespace {

template <int Taps> double interpolated(const Interpolation& job, int channel, int64_t y, int64_t x) {
  const Mixer<Taps> across(position(job.matrix, y, x), job.source.width), down(position(job.matrix + 3, y, x), job.source.height);
  return down.mix([&](int64_t row) {
    return across.mix([samples = row_of(job.source, channel, row)](int64_t column) -> int { return samples[column]; });
  });
}

}  // namespace

void interpolate_exactly(const Interpolation& job, int channel, int64_t y, int64_t x) {
  const double value = job.taps == 2 ? interpolated<2>(job, channel, y, x) : interpolated<4>(job, channel, y, x);
  row_of(job.out, channel, y)[x] = static_cast<uint8_t>(std::clamp(static_cast<int>(value), 0, 255));
}

namespace scalar {
namespace {

void interpolate(const Interpolation& job, void*) {
  for (int c = 0; c < job.out.channels; ++c)
    for (int64_t y = 0; y < job.out.height; ++y)
      for (int64_t x = job.begins[y]; x < job.ends[y]; ++x) interpolate_exactly(job, c, y, x);
}

size_t scratch_size(const Interpolation&) { return 0; }

}  // namespace

const Kernels kKernels = {interpolate, scratch_size};

}  // namespace scalar
}  // namespace pixfeed::warp
