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

template <int Channels> void pick_channels(const Planes source, const Walk walk, int64_t begin, int64_t end, uint8_t* out, ptrdiff_t step) {
  for (int64_t x = begin; x < end; ++x) {
    const uint8_t* in = row_of(source, 0, (walk.y + x * walk.y_step) >> 16) + ((walk.x + x * walk.x_step) >> 16);
    for (int c = 0; c < (Channels ? Channels : source.channels); ++c) out[c * step + x] = in[c * source.plane_step];
  }
}

void pick(const Planes& source, const Walk& walk, int64_t begin, int64_t end, const Planes& out, int64_t y) {
  const auto for_count = source.channels == 3 ? pick_channels<3> : source.channels == 1 ? pick_channels<1> : pick_channels<0>;
  for_count(source, walk, begin, end, row_of(out, 0, y), out.plane_step);
}

}  // namespace

const Kernels kKernels = {interpolate, scratch_size, pick};

}  // namespace scalar
}  // namespace pixfeed::warp
