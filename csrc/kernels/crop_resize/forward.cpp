#include <algorithm>
#include <tuple>
#include <utility>

#include "kernels/crop_resize/interleaved.h"

namespace pixfeed::crop_resize {
namespace {

// Writes the rows begin..end of one box, in every plane.
template <typename Pixel, typename Real>
void sample_rows(const Job<Real>& job, const Pixel* images, ptrdiff_t box, ptrdiff_t begin, ptrdiff_t end, const ColumnTable<Real>& table,
                 bool streaming, Real* crops) {
  const Shape& shape = job.shape;
  const SourceReader<Pixel, Real> reader(images + shape.image_values(), shape.image_row());
  const Axis<Real> vertical(job, box, true, Purpose::values);
  const Columns<Real> columns = table.columns();
  const ptrdiff_t before = table.first() * shape.channels, after = before + columns.count * shape.channels;
  const Real fill = Real(job.rules.fill);
  for (ptrdiff_t plane = 0; plane < shape.planes; ++plane) {
    const Pixel* source = images + shape.image_offset(job.box_indices[box], plane, 0);
    Tap<Real> next = vertical.tap(begin);
    for (ptrdiff_t row = begin; row < end; ++row) {
      Real* out = crops + shape.crop_offset(box, plane, row);
      const Tap<Real> tap = std::exchange(next, vertical.tap(row + 1));
      if (!tap.inside || columns.count == 0) {
        std::fill(out, out + shape.crop_row(), fill);
        continue;
      }
      const RowPair<Pixel, Real> rows = rows_around(tap, next, source, shape);
      std::fill(out, out + before, fill);
      if (job.rules.nearest) {
        scalar::pick(rows.top, columns, out + before);
      } else {
        const SourceKernels<Pixel, Real>& kernels = reader.kernels_for(rows);
        (streaming ? kernels.blend_streaming : kernels.blend)(rows, columns, out + before);
      }
      std::fill(out + after, out + shape.crop_row(), fill);
    }
  }
}

// Crops of feature maps that together outgrow the cache, in rows long enough to be written in any order.
template <typename Real> bool worth_streaming(const Shape& shape, const Real* crops) {
  constexpr ptrdiff_t kCachedValues = 1 << 22, kShortestRow = 512;
  return shape.channels % kStreamedChannels == 0 && shape.crop_values() >= kCachedValues && shape.crop_row() >= kShortestRow &&
         reinterpret_cast<uintptr_t>(crops) % 16 == 0;
}

// Box by box, each image row would be fetched from the outer cache again for every box that covers it. Here the rows of
// all crops are made in the order of the image rows that they read, and the crops are kept out of the cache.
template <typename Pixel, typename Real> void forward_by_image_row(const Job<Real>& job, const Pixel* images, Real* crops) {
  const Shape& shape = job.shape;
  std::vector<std::tuple<ptrdiff_t, ptrdiff_t, ptrdiff_t>> rows;  // the offset that is read, the box, and its row
  rows.reserve(shape.boxes * shape.crop_height);
  for (ptrdiff_t box = 0; box < shape.boxes; ++box) {
    const Axis<Real> vertical(job, box, true, Purpose::values);
    for (ptrdiff_t row = 0; row < shape.crop_height; ++row)
      rows.emplace_back(shape.image_offset(job.box_indices[box], 0, vertical.tap(row).low), box, row);
  }
  std::sort(rows.begin(), rows.end());
  in_parallel(job, ptrdiff_t(rows.size()), useful_threads(job.threads, shape.crop_values()), [&](ptrdiff_t begin, ptrdiff_t end) {
    ColumnTable<Real> table(shape);
    for (ptrdiff_t i = begin; i < end; ++i) {
      const auto [offset, box, row] = rows[i];
      table.fill(Axis<Real>(job, box, false, Purpose::values));
      sample_rows(job, images, box, row, row + 1, table, true, crops);
    }
  });
}

}  // namespace

template <typename Pixel, typename Real> void forward(const Job<Real>& job, const Pixel* images, Real* crops) {
  if (worth_interleaving(job.shape)) return interleaved_forward(job, images, crops);
  if (worth_streaming(job.shape, crops)) return forward_by_image_row(job, images, crops);
  const ptrdiff_t height = job.shape.crop_height, threads = useful_threads(job.threads, job.shape.crop_values());
  // Rows are shared out, not boxes, so that one large box also uses every thread.
  in_parallel(job, job.shape.boxes * height, threads, [&](ptrdiff_t begin, ptrdiff_t end) {
    ColumnTable<Real> table(job.shape);
    for (ptrdiff_t box = begin / height; box * height < end; ++box) {
      table.fill(Axis<Real>(job, box, false, Purpose::values));
      const ptrdiff_t first = std::max<ptrdiff_t>(begin - box * height, 0);
      sample_rows(job, images, box, first, std::min(end - box * height, height), table, false, crops);
    }
  });
}

template void forward(const Job<float>&, const uint8_t*, float*);
template void forward(const Job<float>&, const float*, float*);
template void forward(const Job<float>&, const double*, float*);
template void forward(const Job<double>&, const double*, double*);

}  // namespace pixfeed::crop_resize
