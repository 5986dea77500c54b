#include <cstring>

#include "kernels/blur/blur.h"
#include "kernels/colour/colour.h"
#include "kernels/erase/noise.h"
#include "base/image/samples.h"
#include "run/operations.h"
#include "kernels/warp/warp.h"

namespace pixfeed::run {
namespace {

Planes planes_of(const View& image) { return {image.data, image.height, image.width, image.channels, image.row_step, image.channel_step}; }

}  // namespace

View apply(const plan::Lookup& lookup, const View& image, Scratch&) {
  for (int c = 0; c < image.channels; ++c) colour::apply_table(planes_of(image), c, lookup.table);
  return image;
}

View apply(const plan::Recolour& recolour, const View& image, Scratch& scratch) {
  using Kind = plan::Recolour::Kind;
  const Planes planes = planes_of(image);
  switch (recolour.kind) {
    case Kind::contrast: return run::apply(plan::Lookup{colour::contrast_table(planes, recolour.factor)}, image, scratch);
    case Kind::saturation: colour::adjust_saturation(planes, recolour.factor); break;
    case Kind::hue: colour::adjust_hue(planes, recolour.factor); break;
    case Kind::grayscale: colour::grayscale(planes); break;
    case Kind::autocontrast:
      for (int c = 0; c < image.channels; ++c) colour::apply_table(planes, c, colour::autocontrast_table(planes, c));
      break;
    case Kind::equalize:
      for (int c = 0; c < image.channels; ++c)
        colour::apply_table(planes, c, colour::equalize_table(colour::histogram(planes, c), colour::Equalization::pillow));
      break;
    case Kind::sharpness: {
      const View result = scratch.next(image.size(), image.channels, image.dtype);
      colour::adjust_sharpness(planes, recolour.factor, planes_of(result));
      return result;
    }
  }
  return image;
}

View apply(const plan::Permute& permute, const View& image, Scratch& scratch) {
  const View result = scratch.next(image.size(), image.channels, image.dtype);
  for (int c = 0; c < image.channels; ++c)
    std::memcpy(result.row(0, c), image.row(0, int(permute.order[size_t(c)])), size_t(image.channel_step));
  return result;
}

View apply(const plan::Blur& blur, const View& image, Scratch&) {
  if (blur.kernel) blur::sampled_gaussian(planes_of(image), blur.sigma, blur.kernel->height, blur.kernel->width);
  else blur::box_gaussian(planes_of(image), blur.sigma);
  return image;
}

View apply(const plan::Warp& warp, const View& image, Scratch& scratch) {
  const View result = scratch.next(warp.size, image.channels, image.dtype);
  if (image.dtype != Dtype::uint8) warp::warp_floats(image, warp.matrix, warp.filter, warp.fill.data(), warp.values, result);
  else warp::warp(planes_of(image), warp.matrix, warp.filter, warp.fill.data(), planes_of(result));
  return result;
}

View apply(const plan::Erase& erase, const View& image, Scratch&) {
  using Paint = plan::Erase::Paint;
  const View box = image.window(erase.window);
  std::vector<float> row(size_t(box.width));
  for (int c = 0; c < box.channels; ++c) {
    if (erase.paint == Paint::colour) row.assign(row.size(), float(plan::of_channel(erase.colour, c)));
    for (int64_t y = 0; y < box.height; ++y) {
      if (erase.paint != Paint::colour)
        (erase.paint == Paint::byte_noise ? erase::byte_noise : erase::normal_noise)(erase.seed, c * box.height + y, box.width, row.data());
      store_samples(row.data(), box.width, box.dtype, box.row(y, c), box.pixel_step);
    }
  }
  return image;
}

}  // namespace pixfeed::run
