// Samples boxes of a batch of images on regular grids, and gives the gradients of that.
//
// Real is the type of all arithmetic. (Pixel, Real) is (uint8_t, float), (float, float), (double, float) or
// (double, double). Results do not depend on the instruction set or on the number of threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace pixfeed::crop_resize {

// `tolerant` is TensorFlow's grid, on which a sample that only rounding puts outside the image takes the edge.
enum class Like { tolerant, tensorflow, torch };

struct Rules {
  Like like;
  bool nearest;
  bool clamp;  // Samples outside the image take the nearest edge, not the fill.
  double fill;
};

// Images are dense (images, planes, height, width, channels) and crops (boxes, planes, crop_height, crop_width,
// channels). So NHWC has one plane and NCHW one channel. Only `images` and `boxes` may be zero.
struct Shape {
  ptrdiff_t images, planes, height, width, channels;
  ptrdiff_t boxes, crop_height, crop_width;

  ptrdiff_t image_row() const { return width * channels; }
  ptrdiff_t crop_row() const { return crop_width * channels; }
  ptrdiff_t image_values() const { return images * planes * height * image_row(); }
  ptrdiff_t crop_values() const { return boxes * planes * crop_height * crop_row(); }
  ptrdiff_t image_offset(ptrdiff_t image, ptrdiff_t plane, ptrdiff_t row) const {
    return ((image * planes + plane) * height + row) * image_row();
  }
  ptrdiff_t crop_offset(ptrdiff_t box, ptrdiff_t plane, ptrdiff_t row) const {
    return ((box * planes + plane) * crop_height + row) * crop_row();
  }
};

template <typename Real> struct Job {
  Shape shape;
  Rules rules;
  const Real* boxes;           // Four numbers each; any values are safe.
  const int64_t* box_indices;  // Each must be below shape.images.
  int threads;                 // At most; small jobs use fewer.
  // Has another thread call the function, at any later time or never.
  std::function<void(const std::function<void()>&)> lend_thread = {};
};

template <typename Pixel, typename Real> void forward(const Job<Real>& job, const Pixel* images, Real* crops);

template <typename Real> void image_gradient(const Job<Real>& job, const Real* grad, Real* grad_images);

// The same for a job of one image, on this thread, adding to what `grad_image` holds.
template <typename Real> void add_image_gradient(const Job<Real>& job, const Real* grad, Real* grad_image);

// The bilinear gradient, also for nearest, as in TensorFlow.
template <typename Pixel, typename Real> void box_gradient(const Job<Real>& job, const Real* grad, const Pixel* images, Real* grad_boxes);

}  // namespace pixfeed::crop_resize
