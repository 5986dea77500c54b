// The way through many planes, such as NCHW feature maps. Their crops have rows too short to fill registers, so a
// group of one image's planes is turned channels-last, once, and all of that image's boxes are sampled from it.
#pragma once

#include <type_traits>
#include <vector>

#include "kernels/crop_resize/crop_resize.h"
#include "kernels/crop_resize/grid.h"
#include "kernels/crop_resize/parallel.h"
#include "kernels/crop_resize/rows_scalar.h"

namespace pixfeed::crop_resize {

// Not for a few small crops of large images, where turning the images would be most of the work.
inline bool worth_interleaving(const Shape& shape) {
  return shape.channels == 1 && shape.planes >= 16 && shape.crop_values() >= shape.image_values() / 8;
}

template <typename T> void transpose(const T* from, ptrdiff_t rows, ptrdiff_t columns, T* to) {
  if constexpr (std::is_same_v<T, float>) {
    active_kernels().transpose(from, rows, columns, to);
  } else {
    scalar::transpose(from, rows, columns, to);
  }
}

// Some planes of one image.
template <typename Real> class PlaneGroup {
 public:
  static constexpr ptrdiff_t kPlanes = 32;
  static ptrdiff_t per_image(const Shape& shape) { return (shape.planes + kPlanes - 1) / kPlanes; }

  PlaneGroup(const Job<Real>& job, ptrdiff_t image, ptrdiff_t number)
      : job_(job), image_(image), first_(number * kPlanes), planes_(std::min(kPlanes, job.shape.planes - first_)) {}

  ptrdiff_t number() const { return first_ / kPlanes; }
  ptrdiff_t planes() const { return planes_; }
  ptrdiff_t image_area() const { return job_.shape.height * job_.shape.width; }
  ptrdiff_t crop_area() const { return job_.shape.crop_height * job_.shape.crop_width; }
  ptrdiff_t image_offset() const { return job_.shape.image_offset(image_, first_, 0); }
  ptrdiff_t crop_offset(ptrdiff_t box) const { return job_.shape.crop_offset(box, first_, 0); }

  template <typename Pixel> std::vector<Pixel> channels_last(const Pixel* images) const {
    std::vector<Pixel> turned(planes_ * image_area());
    transpose(images + image_offset(), planes_, image_area(), turned.data());
    return turned;
  }

  // One box, on the channels-last form of these planes.
  Job<Real> job_for(ptrdiff_t box) const {
    static constexpr int64_t kOnlyImage = 0;
    const Shape& whole = job_.shape;
    const Shape shape{1, 1, whole.height, whole.width, planes_, 1, whole.crop_height, whole.crop_width};
    return {shape, job_.rules, job_.boxes + 4 * box, &kOnlyImage, 1};
  }

 private:
  const Job<Real>& job_;
  ptrdiff_t image_, first_, planes_;
};

// Calls work(group, the boxes of its image, room for one crop of the group), in parallel.
template <typename Real, typename Work> void for_each_group(const Job<Real>& job, Work work) {
  const std::vector<std::vector<ptrdiff_t>> boxes_of = boxes_by_image(job);
  const ptrdiff_t per_image = PlaneGroup<Real>::per_image(job.shape);
  const ptrdiff_t threads = useful_threads(job.threads, job.shape.crop_values());
  in_parallel(job, job.shape.images * per_image, threads, [&](ptrdiff_t begin, ptrdiff_t end) {
    for (ptrdiff_t i = begin; i < end; ++i) {
      const PlaneGroup<Real> group(job, i / per_image, i % per_image);
      std::vector<Real> crop(group.planes() * group.crop_area());
      work(group, boxes_of[i / per_image], crop.data());
    }
  });
}

template <typename Pixel, typename Real> void interleaved_forward(const Job<Real>& job, const Pixel* images, Real* crops) {
  for_each_group(job, [&](const PlaneGroup<Real>& group, const std::vector<ptrdiff_t>& boxes, Real* crop) {
    const std::vector<Pixel> image = group.channels_last(images);
    for (const ptrdiff_t box : boxes) {
      forward(group.job_for(box), image.data(), crop);
      transpose(crop, group.crop_area(), group.planes(), crops + group.crop_offset(box));
    }
  });
}

template <typename Real> void interleaved_image_gradient(const Job<Real>& job, const Real* grad, Real* grad_images) {
  for_each_group(job, [&](const PlaneGroup<Real>& group, const std::vector<ptrdiff_t>& boxes, Real* crop) {
    std::vector<Real> sums(group.planes() * group.image_area());
    for (const ptrdiff_t box : boxes) {
      transpose(grad + group.crop_offset(box), group.planes(), group.crop_area(), crop);
      add_image_gradient(group.job_for(box), crop, sums.data());
    }
    transpose(sums.data(), group.image_area(), group.planes(), grad_images + group.image_offset());
  });
}

template <typename Pixel, typename Real>
void interleaved_box_gradient(const Job<Real>& job, const Real* grad, const Pixel* images, Real* grad_boxes) {
  const ptrdiff_t edges = 4 * job.shape.boxes, groups = PlaneGroup<Real>::per_image(job.shape);
  std::vector<Real> shares(groups * edges);
  for_each_group(job, [&](const PlaneGroup<Real>& group, const std::vector<ptrdiff_t>& boxes, Real* crop) {
    const std::vector<Pixel> image = group.channels_last(images);
    for (const ptrdiff_t box : boxes) {
      transpose(grad + group.crop_offset(box), group.planes(), group.crop_area(), crop);
      box_gradient(group.job_for(box), crop, image.data(), &shares[group.number() * edges + 4 * box]);
    }
  });
  for (ptrdiff_t edge = 0; edge < edges; ++edge) {
    double sum = 0;
    for (ptrdiff_t group = 0; group < groups; ++group) sum += shares[group * edges + edge];
    grad_boxes[edge] = Real(sum);
  }
}

}  // namespace pixfeed::crop_resize
