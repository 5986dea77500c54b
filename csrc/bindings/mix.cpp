#include "kernels/mix/mix.h"

#include <nanobind/ndarray.h>

#include <vector>

#include "bindings/gil.h"
#include "bindings/image.h"
#include "bindings/module.h"

namespace nb = nanobind;

namespace pixfeed::bindings {
namespace {

template <class Value, int kColumns> using Table = nb::ndarray<const Value, nb::shape<-1, kColumns>, nb::c_contig, nb::device::cpu>;

void mix_with_partners(nb::handle batch, Table<double, 2> weights, Table<int64_t, 4> boxes) {
  const std::optional<ArrayView> found = array_view(batch, PyBUF_WRITABLE | PyBUF_C_CONTIGUOUS);
  if (!found || found->rank != 4 || int64_t(weights.shape(0)) != found->count || boxes.shape(0) != weights.shape(0)) {
    throw std::logic_error("expected a contiguous batch, and weights and a box for each image");
  }
  const View& view = found->view;
  const mix::Images images{view.data, view.dtype, found->count, view.height, view.width, view.channels};
  std::vector<mix::Share> shares;
  for (int64_t row = 0; row < images.count; ++row) {
    shares.push_back({weights(row, 0), weights(row, 1), boxes(row, 0), boxes(row, 1), boxes(row, 2), boxes(row, 3)});
    if (const mix::Share& box = shares.back(); box.left < 0 || box.right < box.left || box.right > images.samples) {
      throw std::logic_error("a box is outside its image");
    }
  }
  const WithoutGil unlocked;
  mix::with_partners(images, shares.data());
}

}  // namespace

void register_mix(nb::module_& module) {
  module.def("mix_with_partners", &mix_with_partners, nb::arg("batch"), nb::arg("weights"), nb::arg("boxes"),
             nb::sig("def mix_with_partners(batch: object, weights: object, boxes: object) -> None"),
             "In place, on (images, planes, lines, samples). See csrc/kernels/mix/mix.h.");
}

}  // namespace pixfeed::bindings
