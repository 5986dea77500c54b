#include "bindings/yuv.h"

#include <nanobind/stl/array.h>

#include "bindings/gil.h"
#include "bindings/image.h"
#include "bindings/module.h"
#include "kernels/resample/stage.h"

namespace nb = nanobind;

namespace pixfeed::bindings {
namespace {

// `out` is uint8, of the frame's upright size, with three channels.
void yuv_to_rgb(nb::handle source, nb::handle out) {
  const yuv::Frame frame = yuv_frame(source);
  const View canvas = image_view(out, PyBUF_WRITABLE);
  const auto whole = [](int64_t side) { return resample::Axis{side, 0, double(side), side, 0, side}; };
  resample::Stage stage;
  stage.vertical = whole(canvas.height), stage.horizontal = whole(canvas.width);
  yuv::Reader reader(frame);
  const WithoutGil unlocked;
  resample::run(stage, {reader, frame.y.height, frame.y.width, 3, frame.orientation}, canvas);
}

}  // namespace

yuv::Frame yuv_frame(nb::handle frame) {
  const nb::object planes = frame.attr("_planes");
  View y = image_view(nb::object(planes[0])), u = image_view(nb::object(planes[1])), v = image_view(nb::object(planes[2]));
  if (u.width == 1) u.pixel_step = v.pixel_step = 1;  // the step of a single column is arbitrary
  const auto m = nb::cast<std::array<int16_t, 6>>(frame.attr("_matrix"));
  const int orientation = nb::cast<int>(frame.attr("_orientation"));
  const Size half{(y.height + 1) / 2, (y.width + 1) / 2};
  if (u.size() != half || v.size() != half || (y.pixel_step != 1 && y.width > 1) || u.pixel_step != v.pixel_step || u.pixel_step < 1 ||
      u.pixel_step > 2 || orientation < 1 || orientation > 8)
    throw std::logic_error("the planes are not those of a 4:2:0 frame");
  return {y, u, v, {m[0], m[1], m[2], m[3], m[4], m[5]}, orientation, nb::cast<bool>(frame.attr("_interlaced")) && y.height % 4 == 0};
}

void register_yuv(nb::module_& module) { module.def("yuv_to_rgb", &yuv_to_rgb, nb::arg("frame"), nb::arg("out")); }

}  // namespace pixfeed::bindings
