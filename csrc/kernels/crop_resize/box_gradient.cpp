// Each box is summed by one thread, in a fixed order.
#include <utility>

#include "kernels/crop_resize/interleaved.h"

namespace pixfeed::crop_resize {
namespace {

// Slopes are made in runs of about this many values, so that they are still in the fastest cache when they are summed.
constexpr ptrdiff_t kRunValues = 700;

// One thread's scratch, reused from box to box.
template <typename Pixel, typename Real> class BoxSummer {
 public:
  BoxSummer(const Job<Real>& job, const Real* grad, const Pixel* images)
      : job_(job), grad_(grad), images_(images), table_(job.shape), pitch_((job.shape.crop_row() / kLineValues + 2) * kLineValues),
        scratch_(5 * pitch_ + kLineValues) {}

  void write_gradient(ptrdiff_t box, Real* grad_boxes) {
    const Axis<Real> vertical(job_, box, true, Purpose::box_gradient);
    const Axis<Real> horizontal(job_, box, false, Purpose::box_gradient);
    table_.fill(horizontal);
    const SlopeSums<Real> sums = sum_down_columns(box, vertical);
    const ptrdiff_t channels = job_.shape.channels;
    double top = 0, bottom = 0, left = 0, right = 0;
    for (ptrdiff_t i = 0; i < table_.columns().count; ++i) {
      double across = 0;
      for (ptrdiff_t at = i * channels; at < (i + 1) * channels; ++at) {
        across += sums.across[at];
        top += sums.down_start[at];
        bottom += sums.down_end[at];
      }
      const double share = horizontal.share(table_.first() + i);
      left += across * (1 - share);
      right += across * share;
    }
    grad_boxes[vertical.start_slot()] = Real(top * vertical.scale());
    grad_boxes[vertical.end_slot()] = Real(bottom * vertical.scale());
    grad_boxes[horizontal.start_slot()] = Real(left * horizontal.scale());
    grad_boxes[horizontal.end_slot()] = Real(right * horizontal.scale());
  }

 private:
  static constexpr ptrdiff_t kLineValues = 64 / sizeof(Real);

  // Rows start on cache lines, since a store across two costs double.
  Real* scratch_row(int row) {
    const ptrdiff_t past_line = reinterpret_cast<uintptr_t>(scratch_.data()) / sizeof(Real) % kLineValues;
    return scratch_.data() + (kLineValues - past_line) + row * pitch_;
  }

  SlopeSums<Real> sum_down_columns(ptrdiff_t box, const Axis<Real>& vertical) {
    const Shape& shape = job_.shape;
    const SourceReader<Pixel, Real> reader(images_ + shape.image_values(), shape.image_row());
    const auto add_slopes = gradient_kernels<Real>().add_slopes;
    const Columns<Real> columns = table_.columns();
    const ptrdiff_t values = columns.count * shape.channels;
    const SlopeSums<Real> sums{scratch_row(0), scratch_row(1), scratch_row(2)};
    if (values == 0) return sums;
    std::fill(scratch_row(0), scratch_row(3), Real(0));
    const ptrdiff_t run = kRunValues / shape.channels + 1;
    Real *across = scratch_row(3), *down = scratch_row(4);
    const Real* inside = grad_ + table_.first() * shape.channels;
    for (ptrdiff_t plane = 0; plane < shape.planes; ++plane) {
      const Pixel* source = images_ + shape.image_offset(job_.box_indices[box], plane, 0);
      Tap<Real> next = vertical.tap(0);
      for (ptrdiff_t row = 0; row < shape.crop_height; ++row) {
        const Tap<Real> tap = std::exchange(next, vertical.tap(row + 1));
        if (!tap.inside) continue;
        const RowPair<Pixel, Real> rows = rows_around(tap, next, source, shape);
        const Real *upstream = inside + shape.crop_offset(box, plane, row), share = Real(vertical.share(row));
        for (ptrdiff_t first = 0; first < columns.count; first += run) {
          const Columns<Real> some = run_of(columns, first, std::min(run, columns.count - first));
          const ptrdiff_t at = first * shape.channels;
          reader.kernels_for(rows).slopes(rows, some, across, down);
          add_slopes(upstream + at, across, down, share, some.count * shape.channels, sums_from(sums, at));
        }
      }
    }
    return sums;
  }

  const Job<Real>& job_;
  const Real* grad_;
  const Pixel* images_;
  ColumnTable<Real> table_;
  ptrdiff_t pitch_;
  std::vector<Real> scratch_;
};

}  // namespace

template <typename Pixel, typename Real> void box_gradient(const Job<Real>& job, const Real* grad, const Pixel* images, Real* grad_boxes) {
  if (worth_interleaving(job.shape)) return interleaved_box_gradient(job, grad, images, grad_boxes);
  const ptrdiff_t threads = useful_threads(job.threads, job.shape.crop_values());
  in_parallel(job, job.shape.boxes, threads, [&](ptrdiff_t begin, ptrdiff_t end) {
    BoxSummer<Pixel, Real> summer(job, grad, images);
    for (ptrdiff_t box = begin; box < end; ++box) summer.write_gradient(box, grad_boxes);
  });
}

template void box_gradient(const Job<float>&, const float*, const uint8_t*, float*);
template void box_gradient(const Job<float>&, const float*, const float*, float*);
template void box_gradient(const Job<float>&, const float*, const double*, float*);
template void box_gradient(const Job<double>&, const double*, const double*, double*);

}  // namespace pixfeed::crop_resize
