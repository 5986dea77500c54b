// Boxes overlap, so threads share out the image and not the boxes. Each pixel then has one writer, which adds to it
// in the order of box, row and column however the image is cut.
#include <numeric>

#include "kernels/crop_resize/interleaved.h"

namespace pixfeed::crop_resize {
namespace {

// A part of one image's gradient.
struct Part {
  ptrdiff_t image, first_plane, end_plane, first_row, end_row;

  bool holds(ptrdiff_t row) const { return row >= first_row && row < end_row; }
};

// A part of about this size stays in the cache from one box to the next.
constexpr ptrdiff_t kPartValues = 1 << 18;
// Every part looks at all of its image's boxes, which must stay a small cost.
constexpr ptrdiff_t kMostPartsForCache = 64;

std::vector<Part> cut_into_parts(const Shape& shape, ptrdiff_t threads) {
  const ptrdiff_t for_cache = std::min(shape.image_offset(1, 0, 0) / kPartValues + 1, kMostPartsForCache);
  const ptrdiff_t for_threads = threads == 1 ? 1 : threads * kPiecesPerThread / shape.images + 1;
  const ptrdiff_t wanted = std::max(for_cache, for_threads);
  const ptrdiff_t groups = std::min(wanted, shape.planes), bands = std::min(wanted / groups, shape.height);
  std::vector<Part> parts;
  for (ptrdiff_t image = 0; image < shape.images; ++image)
    for (ptrdiff_t group = 0; group < groups; ++group)
      for (ptrdiff_t band = 0; band < bands; ++band)
        parts.push_back({image, shape.planes * group / groups, shape.planes * (group + 1) / groups, shape.height * band / bands,
                         shape.height * (band + 1) / bands});
  return parts;
}

// What one row of a crop gives to one row of the image.
template <typename Real> struct Transfer {
  ptrdiff_t crop_row, image_row;
  Real weight;
};

template <typename Real> void list_transfers(const Axis<Real>& vertical, const Part& part, std::vector<Transfer<Real>>& transfers) {
  transfers.clear();
  for (ptrdiff_t row = 0; row < vertical.samples(); ++row) {
    const Tap<Real> tap = vertical.tap(row);
    if (!tap.inside) continue;
    if (part.holds(tap.low)) transfers.push_back({row, tap.low, 1 - tap.fraction});
    if (tap.high != tap.low && part.holds(tap.high)) transfers.push_back({row, tap.high, tap.fraction});
  }
}

template <typename Real> void clear_part(const Shape& shape, const Part& part, Real* grad_images) {
  for (ptrdiff_t plane = part.first_plane; plane < part.end_plane; ++plane)
    std::fill(grad_images + shape.image_offset(part.image, plane, part.first_row),
              grad_images + shape.image_offset(part.image, plane, part.end_row), Real(0));
}

template <typename Real>
void add_to_part(const Job<Real>& job, const Part& part, const std::vector<ptrdiff_t>& boxes, const Real* grad, Real* grad_images) {
  const Shape& shape = job.shape;
  const auto scatter = gradient_kernels<Real>().scatter;
  ColumnTable<Real> table(shape);
  std::vector<Transfer<Real>> transfers;
  for (const ptrdiff_t box : boxes) {
    list_transfers(Axis<Real>(job, box, true, Purpose::values), part, transfers);
    if (transfers.empty()) continue;
    table.fill(Axis<Real>(job, box, false, Purpose::values));
    const Columns<Real> columns = table.columns();
    const Real* inside = grad + table.first() * shape.channels;
    for (ptrdiff_t plane = part.first_plane; plane < part.end_plane; ++plane)
      for (const Transfer<Real>& transfer : transfers)
        scatter(inside + shape.crop_offset(box, plane, transfer.crop_row), transfer.weight, columns,
                grad_images + shape.image_offset(part.image, plane, transfer.image_row));
  }
}

}  // namespace

template <typename Real> void image_gradient(const Job<Real>& job, const Real* grad, Real* grad_images) {
  const Shape& shape = job.shape;
  if (shape.images == 0) return;
  if (worth_interleaving(shape)) return interleaved_image_gradient(job, grad, grad_images);
  const std::vector<std::vector<ptrdiff_t>> boxes_of = boxes_by_image(job);
  const ptrdiff_t threads = useful_threads(job.threads, shape.crop_values() + shape.image_values());
  const std::vector<Part> parts = cut_into_parts(shape, threads);
  in_parallel(job, ptrdiff_t(parts.size()), threads, [&](ptrdiff_t begin, ptrdiff_t end) {
    for (ptrdiff_t i = begin; i < end; ++i) {
      clear_part(shape, parts[i], grad_images);
      add_to_part(job, parts[i], boxes_of[parts[i].image], grad, grad_images);
    }
  });
}

template <typename Real> void add_image_gradient(const Job<Real>& job, const Real* grad, Real* grad_image) {
  std::vector<ptrdiff_t> boxes(job.shape.boxes);
  std::iota(boxes.begin(), boxes.end(), 0);
  add_to_part(job, {0, 0, job.shape.planes, 0, job.shape.height}, boxes, grad, grad_image);
}

template void image_gradient(const Job<float>&, const float*, float*);
template void image_gradient(const Job<double>&, const double*, double*);
template void add_image_gradient(const Job<float>&, const float*, float*);
template void add_image_gradient(const Job<double>&, const double*, double*);

}  // namespace pixfeed::crop_resize
