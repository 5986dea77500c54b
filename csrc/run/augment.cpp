#include <cstring>

#include "kernels/blur/blur.h"
#include "kernels/colour/colour.h"
#include "kernels/erase/noise.h"
#include "kernels/pixels/pixels.h"
#include "base/image/samples.h"
#include "run/operations.h"
#include "kernels/warp/warp.h"

namespace pixfeed::run {

using pixels::planes_of;

View apply(const plan::Lookup& lookup, const View& image, Scratch&) {
  for (int c = 0; c < image.channels; ++c) colour::apply_table(planes_of(image), c, lookup.tables[size_t(c) % lookup.tables.size()]);
  return image;
}

bool run_as_one_table(const std::vector<plan::Operation>& operations, const View& source, const View& canvas) {
  const auto is_idle = [&](size_t place) { return std::get<plan::Stage>(operations[place]).does_nothing(); };
  const auto is_packed = [&](const View& image) {
    return image.dtype == Dtype::uint8 && image.size() == source.size() && image.channels == source.channels && image.channel_step == 1 &&
           image.pixel_step == image.channels && image.row_step == image.width * image.channels;
  };
  const auto* lookup = operations.size() == 3 ? std::get_if<plan::Lookup>(&operations[1]) : nullptr;
  if (!lookup || lookup->tables.size() > 1 || !is_idle(0) || !is_idle(2) || !is_packed(source) || !is_packed(canvas)) return false;
  const int64_t count = source.height * source.row_step;
  int64_t done = 0;
  // Whole registers, which stay in the cache between the copy and the table.
  for (int64_t piece; (piece = std::min<int64_t>((count - done) / 64 * 64, 16384)); done += piece) {
    std::memcpy(canvas.data + done, source.data + done, size_t(piece));
    colour::apply_table({canvas.data + done, 1, piece, 1, 0, 0}, 0, lookup->tables[0]);
  }
  for (; done < count; ++done) canvas.data[done] = lookup->tables[0][source.data[done]];
  return true;
}

View apply(const plan::Recolour& recolour, const View& image, Scratch& scratch) {
  using Kind = plan::Recolour::Kind;
  const Planes planes = planes_of(image);
  switch (recolour.kind) {
    case Kind::contrast: return run::apply(plan::Lookup{{colour::contrast_table(planes, recolour.factor)}}, image, scratch);
    case Kind::saturation: colour::adjust_saturation(planes, recolour.factor); break;
    case Kind::hue: colour::adjust_hue(planes, recolour.factor); break;
    case Kind::grayscale: colour::grayscale(planes); break;
    case Kind::autocontrast:
      for (int c = 0; c < image.channels; ++c) colour::apply_table(planes, c, colour::autocontrast_table(planes, c));
      break;
    case Kind::sharpness: {
      const View result = scratch.next(image.size(), image.channels, image.dtype);
      if (image.dtype == Dtype::uint8) colour::adjust_sharpness(planes, recolour.factor, planes_of(result));
      else pixels::sharpen_floats(image, recolour.factor, result);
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
  const float white = float(erase.colour[0]);
  std::vector<float> row;
  for (size_t i = 0; i < erase.windows.size(); ++i) {
    const View box = image.window(erase.windows[i]);
    for (int c = 0; c < box.channels; ++c) {
      float value = float(plan::of_channel(erase.colour, c));
      if (erase.paint == Paint::random_colour) erase::uniform_noise(erase.seed + i, c, 1, white, &value);
      row.assign(size_t(box.width), value);
      for (int64_t y = 0; y < box.height; ++y) {
        if (erase.paint == Paint::uniform_noise) erase::uniform_noise(erase.seed + i, c * box.height + y, box.width, white, row.data());
        if (erase.paint == Paint::normal_noise) erase::normal_noise(erase.seed + i, c * box.height + y, box.width, row.data());
        store_samples(row.data(), box.width, box.dtype, box.row(y, c), box.pixel_step);
      }
    }
  }
  return image;
}

}  // namespace pixfeed::run
