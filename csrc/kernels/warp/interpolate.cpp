#include <memory>
#include <vector>

#include "kernels/warp/kernels.h"
#include "kernels/warp/span.h"
#include "kernels/warp/warp.h"

namespace pixfeed::warp {

void interpolate(const Planes& source, const Matrix& m, Filter filter, const Planes& out) {
  std::vector<int64_t> begins(out.height), ends(out.height);
  for (int64_t y = 0; y < out.height; ++y) {
    Span span = inside({0, out.width}, [&](int64_t x) { return position(&m[0], y, x); }, static_cast<double>(source.width));
    span = inside(span, [&](int64_t x) { return position(&m[3], y, x); }, static_cast<double>(source.height));
    begins[y] = span.begin;
    ends[y] = span.end;
  }
  const Interpolation job = {source,
                             out,
                             {m[0], m[1], m[2], m[3], m[4], m[5]},
                             filter == Filter::bicubic ? 4 : 2,
                             {is_aligned(m, 0), is_aligned(m, 1)},
                             begins.data(),
                             ends.data()};
  const Kernels& kernels = active_kernels();
  const std::unique_ptr<uint8_t[]> scratch(new uint8_t[kernels.scratch_size(job)]);
  kernels.interpolate(job, scratch.get());
}

}  // namespace pixfeed::warp
