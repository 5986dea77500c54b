#include "kernels/crop_resize/crop_resize.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/tuple.h>

#include <stdexcept>

#include "bindings/gil.h"
#include "bindings/module.h"

namespace pixfeed::bindings {
namespace {

namespace nb = nanobind;
using namespace nb::literals;
using crop_resize::Job;
using crop_resize::Like;
using crop_resize::Shape;

// (count, planes, height, width, channels)
template <typename T> using Batch = nb::ndarray<T, nb::ndim<5>, nb::c_contig, nb::device::cpu>;
template <typename T> using Boxes = nb::ndarray<T, nb::shape<-1, 4>, nb::c_contig, nb::device::cpu>;
using Indices = nb::ndarray<const int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
// The boxes, their indices, the first five fields of Sampling in ops/crop_sampling.py, the most threads, and what lends one.
template <typename Real>
using Request = std::tuple<Boxes<const Real>, Indices, std::tuple<bool, bool, bool, bool, double>, int, nb::object>;

// Users' mistakes are explained in Python. These checks only keep the kernels inside their arrays.
void require(bool holds) {
  if (!holds) throw std::invalid_argument("the images, crops, boxes and box indices do not fit each other");
}

template <typename Real, typename Images, typename Crops>
Job<Real> job_for(const Request<Real>& request, const Images& images, const Crops& crops) {
  const auto& [boxes, indices, sampling, threads, lender] = request;
  require(crops.shape(0) == boxes.shape(0) && indices.shape(0) == boxes.shape(0));
  require(crops.shape(1) == images.shape(1) && crops.shape(4) == images.shape(4));
  for (size_t axis = 1; axis < 5; ++axis) require(images.shape(axis) > 0 && crops.shape(axis) > 0);
  const auto side = [](const auto& batch, size_t axis) { return ptrdiff_t(batch.shape(axis)); };
  for (size_t box = 0; box < indices.size(); ++box) require(indices(box) >= 0 && indices(box) < side(images, 0));
  const Shape shape{side(images, 0), side(images, 1), side(images, 2), side(images, 3),
                    side(images, 4), side(crops, 0),  side(crops, 2),  side(crops, 3)};
  const auto [like_torch, tolerant, nearest, clamp, fill] = sampling;
  const Like like = like_torch ? Like::torch : tolerant ? Like::tolerant : Like::tensorflow;
  const auto lend_thread = [lend = nb::handle(lender)](const std::function<void()>& work) {
    const WithGil locked;
    safe_at_exit([&] { return lend(nb::cpp_function([work] { work(); }, nb::call_guard<WithoutGil>())); });
  };
  return {shape, {like, nearest, clamp, fill}, boxes.data(), indices.data(), threads, lend_thread};
}

template <typename Pixel, typename Real> void forward(const Request<Real>& request, Batch<const Pixel> images, Batch<Real> out) {
  const WithoutGil unlocked;
  crop_resize::forward(job_for<Real>(request, images, out), images.data(), out.data());
}

template <typename Real> void image_gradient(const Request<Real>& request, Batch<const Real> grad, Batch<Real> out) {
  const WithoutGil unlocked;
  crop_resize::image_gradient(job_for<Real>(request, out, grad), grad.data(), out.data());
}

template <typename Pixel, typename Real>
void box_gradient(const Request<Real>& request, Batch<const Real> grad, Batch<const Pixel> images, Boxes<Real> out) {
  require(out.shape(0) == grad.shape(0));
  const WithoutGil unlocked;
  crop_resize::box_gradient(job_for<Real>(request, images, grad), grad.data(), images.data(), out.data());
}

template <typename Pixel, typename Real> void define(nb::module_& module) {
  const auto request = "request"_a.noconvert(), grad = "grad"_a.noconvert(), images = "images"_a.noconvert(), out = "out"_a.noconvert();
  module.def("crop_and_resize", &forward<Pixel, Real>, request, images, out);
  module.def("crop_box_gradient", &box_gradient<Pixel, Real>, request, grad, images, out);
  if constexpr (std::is_same_v<Pixel, Real>) module.def("crop_image_gradient", &image_gradient<Real>, request, grad, out);
}

}  // namespace

void register_crop_resize(nb::module_& module) {
  define<float, float>(module);
  define<uint8_t, float>(module);
  define<double, float>(module);
  define<double, double>(module);
}

}  // namespace pixfeed::bindings
