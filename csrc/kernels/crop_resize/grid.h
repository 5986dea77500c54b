// Where the samples of a box fall. The order of the float operations is each library's own: one rounding decides
// whether a sample on the border is inside.
#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "kernels/crop_resize/crop_resize.h"
#include "kernels/crop_resize/kernels.h"

namespace pixfeed::crop_resize {

// TensorFlow rounds the step differently in its box gradient, which is also always bilinear.
enum class Purpose { values, box_gradient };

// A sample between the pixels `low` and `high`. Both are in the image even when the sample is not.
template <typename Real> struct Tap {
  ptrdiff_t low, high;
  Real fraction;
  bool inside;
};

// One axis of one box.
template <typename Real> class Axis {
 public:
  Axis(const Job<Real>& job, ptrdiff_t box, bool vertical, Purpose purpose)
      : pixels_(vertical ? job.shape.height : job.shape.width), samples_(vertical ? job.shape.crop_height : job.shape.crop_width),
        torch_(job.rules.like == Like::torch), clamp_(job.rules.clamp), nearest_(job.rules.nearest && purpose == Purpose::values),
        start_slot_(4 * box + (vertical == torch_)) {
    const Real start = job.boxes[start_slot()], end = job.boxes[end_slot()];
    const Real last = Real(pixels_ - 1), gaps = Real(samples_ - 1);
    // The roundings below move a sample of a box within the image by at most 2.5 epsilons of the image's side.
    if (job.rules.like == Like::tolerant) slack_ = 4 * std::numeric_limits<Real>::epsilon() * last;
    if (torch_) {
      origin_ = start - Real(0.5);
      step_ = ((end - Real(0.5)) - origin_) / Real(samples_);
    } else if (samples_ == 1) {
      origin_ = Real(0.5 * (start + end) * double(pixels_ - 1));
    } else {
      origin_ = start * last;
      step_ = purpose == Purpose::values ? (end - start) * last / gaps : (end - start) * (last / gaps);
    }
  }

  ptrdiff_t samples() const { return samples_; }
  // The places of the two edges in the array of boxes.
  ptrdiff_t start_slot() const { return start_slot_; }
  ptrdiff_t end_slot() const { return start_slot_ + 2; }

  Tap<Real> tap(ptrdiff_t i) const {
    const Real last = Real(pixels_ - 1);
    Real x = origin_ + Real(i) * step_;
    if (torch_) x += Real(0.5) * step_;
    // Huge boxes overflow to NaN, which fails every comparison and so is outside, at pixel 0.
    const bool inside = clamp_ || (torch_ ? x >= -1 && x <= Real(pixels_) : x >= -slack_ && x <= last + slack_);
    if (!(x >= 0)) return {0, 0, 0, inside};
    if (x >= last) return {pixels_ - 1, pixels_ - 1, 0, inside};
    const ptrdiff_t low = ptrdiff_t(x);
    const Real fraction = x - Real(low);
    if (!nearest_) return {low, low + (torch_ || fraction > 0), fraction, inside};
    const ptrdiff_t closest = low + (fraction >= Real(0.5));
    return {closest, closest, 0, inside};
  }

  // Sample i moves by scale() * share(i) with the box's end, and by scale() * (1 - share(i)) with its start.
  double scale() const { return torch_ ? 1 : double(pixels_ - 1); }
  double share(ptrdiff_t i) const {
    if (torch_) return (double(i) + 0.5) / double(samples_);
    return samples_ == 1 ? 0.5 : double(i) / double(samples_ - 1);
  }

 private:
  ptrdiff_t pixels_, samples_;
  bool torch_, clamp_, nearest_;
  ptrdiff_t start_slot_;
  Real origin_ = 0, step_ = 0, slack_ = 0;
};

// The samples across a box that are inside the image. Positions only rise or only fall, so these are one run.
template <typename Real> class ColumnTable {
 public:
  explicit ColumnTable(const Shape& shape)
      : left_(shape.crop_width), right_(shape.crop_width), fraction_(shape.crop_width), apart_(shape.crop_width),
        channels_(shape.channels) {}

  void fill(const Axis<Real>& axis) {
    first_ = count_ = 0;
    for (ptrdiff_t i = 0; i < axis.samples(); ++i) {
      const Tap<Real> tap = axis.tap(i);
      if (!tap.inside) continue;
      if (count_ == 0) first_ = i;
      left_[count_] = tap.low * channels_;
      right_[count_] = tap.high * channels_;
      fraction_[count_] = tap.fraction;
      apart_[count_++] = tap.low == tap.high ? 0 : -1;
    }
  }

  ptrdiff_t first() const { return first_; }
  Columns<Real> columns() const { return {left_.data(), right_.data(), fraction_.data(), apart_.data(), count_, channels_}; }

 private:
  std::vector<ptrdiff_t> left_, right_;
  std::vector<Real> fraction_;
  std::vector<int32_t> apart_;
  ptrdiff_t channels_, first_ = 0, count_ = 0;
};

template <typename Pixel, typename Real>
RowPair<Pixel, Real> rows_around(const Tap<Real>& tap, const Tap<Real>& next, const Pixel* plane, const Shape& shape) {
  const auto row = [&](ptrdiff_t y) { return plane + y * shape.image_row(); };
  return {row(tap.low), row(tap.high), tap.fraction, row(next.low), row(next.high)};
}

// For each image, its boxes in order.
template <typename Real> std::vector<std::vector<ptrdiff_t>> boxes_by_image(const Job<Real>& job) {
  std::vector<std::vector<ptrdiff_t>> boxes(job.shape.images);
  for (ptrdiff_t box = 0; box < job.shape.boxes; ++box) boxes[job.box_indices[box]].push_back(box);
  return boxes;
}

}  // namespace pixfeed::crop_resize
