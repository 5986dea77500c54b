#include "kernels/crop_resize/crop_resize.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <stdexcept>

#include "bindings/gil.h"
#include "bindings/module.h"

namespace pixfeed::bindings {
namespace {

namespace nb = nanobind;
using namespace nb::literals;
using crop_resize::Job;
using crop_resize::Like;
using crop_resize::Rules;

// (count, planes, height, width, channels)
template <typename T> using Batch = nb::ndarray<T, nb::ndim<5>, nb::c_contig, nb::device::cpu>;
template <typename T> using Boxes = nb::ndarray<T, nb::shape<-1, 4>, nb::c_contig, nb::device::cpu>;
using Indices = nb::ndarray<const int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// Users' mistakes are explained in Python. These checks only keep the kernels inside their arrays.
void require(bool holds) {
  if (!holds) throw std::invalid_argument("the images, crops, boxes and box indices do not fit each other");
}

template <typename Images, typename Crops, typename Real>
Job<Real> job_for(const Images& images, const Crops& crops, const Boxes<const Real>& boxes, const Indices& indices, const Rules& rules,
                  int threads) {
  require(crops.shape(0) == boxes.shape(0) && indices.shape(0) == boxes.shape(0));
  require(crops.shape(1) == images.shape(1) && crops.shape(4) == images.shape(4));
  for (size_t axis = 1; axis < 5; ++axis) require(images.shape(axis) > 0 && crops.shape(axis) > 0);
  const auto side = [](const auto& batch, size_t axis) { return ptrdiff_t(batch.shape(axis)); };
  require(
      std::all_of(indices.data(), indices.data() + indices.size(), [&](int64_t index) { return index >= 0 && index < side(images, 0); }));
  return {
      {side(images, 0), side(images, 1), side(images, 2), side(images, 3), side(images, 4), side(crops, 0), side(crops, 2), side(crops, 3)},
      rules,
      boxes.data(),
      indices.data(),
      threads};
}

template <typename Pixel, typename Real> void define_readers(nb::module_& module) {
  module.def(
      "crop_and_resize",
      [](const Batch<const Pixel>& images, const Boxes<const Real>& boxes, const Indices& indices, const Rules& rules, int threads,
         const Batch<Real>& out) { crop_resize::forward(job_for(images, out, boxes, indices, rules, threads), images.data(), out.data()); },
      "images"_a.noconvert(), "boxes"_a.noconvert(), "box_indices"_a.noconvert(), "rules"_a, "threads"_a, "out"_a.noconvert(),
      nb::call_guard<WithoutGil>());
  module.def(
      "crop_box_gradient",
      [](const Batch<const Real>& grad, const Batch<const Pixel>& images, const Boxes<const Real>& boxes, const Indices& indices,
         const Rules& rules, int threads, const Boxes<Real>& out) {
        require(out.shape(0) == boxes.shape(0));
        const Job<Real> job = job_for(images, grad, boxes, indices, rules, threads);
        crop_resize::box_gradient(job, grad.data(), images.data(), out.data());
      },
      "grad"_a.noconvert(), "images"_a.noconvert(), "boxes"_a.noconvert(), "box_indices"_a.noconvert(), "rules"_a, "threads"_a,
      "out"_a.noconvert(), nb::call_guard<WithoutGil>());
}

template <typename Real> void define_image_gradient(nb::module_& module) {
  module.def(
      "crop_image_gradient",
      [](const Batch<const Real>& grad, const Boxes<const Real>& boxes, const Indices& indices, const Rules& rules, int threads,
         const Batch<Real>& out) {
        crop_resize::image_gradient(job_for(out, grad, boxes, indices, rules, threads), grad.data(), out.data());
      },
      "grad"_a.noconvert(), "boxes"_a.noconvert(), "box_indices"_a.noconvert(), "rules"_a, "threads"_a, "out"_a.noconvert(),
      nb::call_guard<WithoutGil>());
}

}  // namespace

void register_crop_resize(nb::module_& module) {
  nb::class_<Rules>(module, "CropRules")
      .def(
          "__init__",
          [](Rules* rules, bool like_torch, bool tolerant, bool nearest, bool clamp, double fill) {
            new (rules) Rules{like_torch ? Like::torch : tolerant ? Like::tolerant : Like::tensorflow, nearest, clamp, fill};
          },
          "like_torch"_a, "tolerant"_a, "nearest"_a, "clamp"_a, "fill"_a);
  define_readers<float, float>(module);
  define_readers<uint8_t, float>(module);
  define_readers<double, float>(module);
  define_readers<double, double>(module);
  define_image_gradient<float>(module);
  define_image_gradient<double>(module);
}

}  // namespace pixfeed::bindings
