#include "run/operations.h"

#include <cmath>
#include <cstring>

#include "base/image/samples.h"
#include "kernels/blur/blur.h"
#include "kernels/colour/colour.h"
#include "kernels/erase/noise.h"
#include "kernels/pixels/pixels.h"

namespace pixfeed::run {
namespace {

using pixels::planes_of;

View channel_of(View image, int channel) {
  image.data = image.row(0, channel), image.channels = 1;
  return image;
}

float* floats(const View& image, int64_t y, int channel) { return reinterpret_cast<float*>(image.row(y, channel)); }

void apply_curve(const colour::Curve& curve, const View& image) {
  for (int c = 0; c < image.channels; ++c) {
    if (image.dtype == Dtype::uint8) colour::apply_table(planes_of(image), c, colour::curve_table(curve));
    else
      for (int64_t y = 0; y < image.height; ++y) colour::apply_curve(curve, floats(image, y, c), image.width);
  }
}

// Where an output pixel lies in a line that is enlarged linearly: the pixel before it, and the next one's weight.
std::pair<int64_t, float> enlarged_from(int64_t position, int64_t length, int64_t enlarged) {
  const double place = std::clamp((double(position) + 0.5) * double(length) / double(enlarged) - 0.5, 0.0, double(length - 1));
  return {int64_t(place), float(place - std::floor(place))};
}

View perform(const plan::Border& border, const View& image, Scratch& scratch) {
  const View result = scratch.next(border.size, image.channels, image.dtype);
  std::vector<std::pair<int64_t, int64_t>> columns;  // (in the result, in the image)
  const auto add_column = [&](int64_t x) { columns.emplace_back(x, copied_position(x - border.left, image.width, border.mode)); };
  for (int64_t x = 0; x < border.left; ++x) add_column(x);
  for (int64_t x = border.left + image.width; x < result.width; ++x) add_column(x);
  with_sample_type(image.sample_size(), [&](auto sample) {
    constexpr int64_t kSize = sizeof sample;
    for (int c = 0; c < image.channels; ++c) {
      for (int64_t y = 0; y < result.height; ++y) {
        const uint8_t* in = image.row(copied_position(y - border.top, image.height, border.mode), c);
        uint8_t* out = result.row(y, c);
        std::memcpy(out + border.left * kSize, in, size_t(image.width * kSize));
        for (const auto& [to, from] : columns) std::memcpy(out + to * kSize, in + from * kSize, kSize);
      }
    }
  });
  return result;
}

View perform(const plan::Lookup& lookup, const View& image, Scratch&) {
  for (int c = 0; c < image.channels; ++c) colour::apply_table(planes_of(image), c, lookup.tables[size_t(c) % lookup.tables.size()]);
  return image;
}

View perform(const plan::Recolour& recolour, const View& image, Scratch& scratch) {
  using Kind = plan::Recolour::Kind;
  const Planes planes = planes_of(image);
  switch (recolour.kind) {
    case Kind::contrast: return perform(plan::Lookup{{colour::contrast_table(planes, recolour.factor)}}, image, scratch);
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

View perform(const plan::Permute& permute, const View& image, Scratch& scratch) {
  const View result = scratch.next(image.size(), image.channels, image.dtype);
  for (int c = 0; c < image.channels; ++c)
    std::memcpy(result.row(0, c), image.row(0, int(permute.order[size_t(c)])), size_t(image.channel_step));
  return result;
}

View perform(const plan::Blur& blur, const View& image, Scratch&) {
  if (blur.kernel) blur::sampled_gaussian(planes_of(image), blur.sigma, blur.kernel->height, blur.kernel->width);
  else blur::box_gaussian(planes_of(image), blur.sigma);
  return image;
}

View perform(const plan::Warp& warp, const View& image, Scratch& scratch) {
  const View result = scratch.next(warp.size, image.channels, image.dtype);
  if (image.dtype != Dtype::uint8) warp::warp_floats(image, warp.matrix, warp.filter, warp.fill.data(), warp.values, result);
  else warp::warp(planes_of(image), warp.matrix, warp.filter, warp.fill.data(), planes_of(result));
  return result;
}

View perform(const plan::Erase& erase, const View& image, Scratch&) {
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

View perform(const plan::Curves& each, const View& image, Scratch&) {
  for (int c = 0; c < image.channels; ++c) apply_curve(each.curves[size_t(c) % each.curves.size()], channel_of(image, c));
  return image;
}

View perform(const plan::Contrast& contrast, const View& image, Scratch& scratch) {
  const bool takes_grey = contrast.grey && image.channels == 3;
  const View measured = takes_grey ? scratch.spare(image.size(), 1, image.dtype) : image;
  if (takes_grey) pixels::grey(image, *contrast.grey, measured);
  apply_curve(contrast.curve(pixels::measure(measured).mean), image);
  return image;
}

View perform(const plan::Stretch& stretch, const View& image, Scratch&) {
  for (int c = 0; c < (stretch.per_channel ? image.channels : 1); ++c) {
    const View part = stretch.per_channel ? channel_of(image, c) : image;
    const pixels::Statistics found = pixels::measure(part);
    const float spread = (float(stretch.by_deviation ? found.deviation : found.most - found.least) + stretch.epsilon) * stretch.scale;
    const float start = float(stretch.by_deviation ? found.mean : found.least);
    if (spread > 0 || stretch.levels.least < 0)
      apply_curve({colour::Curve::Kind::stretch, spread > 0 ? spread : 1, start, stretch.levels}, part);
  }
  return image;
}

View perform(const plan::Convert& convert, const View& image, Scratch&) {
  pixels::convert(planes_of(image), convert.space, convert.back);
  return image;
}

View perform(const plan::Equalize& equalize, const View& image, Scratch&) {
  const Planes planes = planes_of(image);
  for (int c = 0; c < equalize.channels; ++c)
    colour::apply_table(planes, c, colour::equalize_table(colour::histogram(planes, c), equalize.rule));
  return image;
}

// Where either side does not divide into tiles, OpenCV pads both, even the one that does.
View perform(const plan::Clahe& clahe, const View& image, Scratch& scratch) {
  const Size tiles = clahe.tiles, rest{image.height % tiles.height, image.width % tiles.width};
  const Size size{image.height + tiles.height - rest.height, image.width + tiles.width - rest.width};
  View padded = image;
  if (rest != Size{0, 0}) padded = perform(plan::Border{0, 0, size, PadMode::reflect}, channel_of(image, 0), scratch), scratch.step_back();
  pixels::clahe(planes_of(image), planes_of(padded), tiles, clahe.clip_limit);
  return image;
}

View perform(const plan::ToGrey& to_grey, const View& image, Scratch& scratch) {
  if (to_grey.grey == pixels::Grey::opencv && to_grey.channels == 3 && image.dtype == Dtype::uint8)
    return colour::grayscale(planes_of(image), kOpenCvLuma), image;  // the same bytes, in one pass
  const View result =
      to_grey.grey && to_grey.channels == image.channels ? image : scratch.next(image.size(), to_grey.channels, image.dtype);
  if (to_grey.grey) pixels::grey(image, *to_grey.grey, result);
  for (int c = to_grey.grey ? 1 : 0; c < result.channels; ++c)
    copy_samples(channel_of(to_grey.grey ? result : image, 0), channel_of(result, c));
  return result;
}

View perform(const plan::Saturation& saturation, const View& image, Scratch& scratch) {
  const View grey = scratch.spare(image.size(), 1, image.dtype);
  pixels::grey(image, saturation.grey, grey);
  pixels::blend(image, grey, saturation.blend);
  return image;
}

View perform(const plan::Hue& hue, const View& image, Scratch&) {
  pixels::turn_hue(image, hue.turns, hue.white);
  return image;
}

View perform(const plan::WindowFilter& filter, const View& image, Scratch& scratch) {
  using Kind = plan::WindowFilter::Kind;
  const View result =
      scratch.next({image.height - filter.window.height + 1, image.width - filter.window.width + 1}, image.channels, image.dtype);
  const Planes from = planes_of(image), to = planes_of(result);
  switch (filter.kind) {
    case Kind::weighted: blur::convolve(from, image.dtype != Dtype::uint8, filter.weights, to); break;
    case Kind::mean: blur::box(from, to); break;
    case Kind::median: blur::median(from, to); break;
    case Kind::unsharp: blur::unsharp(from, filter.weights, filter.amount, to); break;
  }
  return result;
}

View perform(const plan::Noise& noise, const View& image, Scratch&) {
  const int64_t width = image.width;
  const Size grain = noise.grain;
  std::vector<float> row(size_t(width), 0), above(size_t(grain.width + 1)), below(above);
  std::vector<std::pair<int64_t, float>> columns;
  for (int64_t x = 0; grain != image.size() && x < width; ++x) columns.push_back(enlarged_from(x, grain.width, width));
  for (int64_t y = 0; y < image.height; ++y)
    for (int c = 0; c < image.channels; ++c) {
      if (columns.empty() && (noise.per_channel || c == 0)) {
        erase::normal_noise(noise.seed, c * grain.height + y, width, row.data());
      } else if (noise.per_channel || c == 0) {
        const auto [line, down] = enlarged_from(y, grain.height, image.height);
        erase::normal_noise(noise.seed, c * grain.height + line, grain.width, above.data());
        erase::normal_noise(noise.seed, c * grain.height + line + 1, grain.width, below.data());
        for (size_t x = 0; x < above.size(); ++x) above[x] += (below[x] - above[x]) * down;
        std::transform(columns.begin(), columns.end(), row.begin(),
                       [&](auto at) { return above[at.first] + (above[at.first + 1] - above[at.first]) * at.second; });
      }
      const auto add = [&, mean = noise.mean, deviation = noise.deviation, levels = noise.levels](auto* values, auto kept) {
        for (int64_t x = 0; x < width; ++x) {
          const float sum = float(values[x]) + float(decltype(kept)(row[size_t(x)] * deviation + mean));
          values[x] = std::remove_pointer_t<decltype(values)>(decltype(kept)(std::min(std::max(sum, levels.least), levels.most)));
        }
      };
      image.dtype == Dtype::uint8 ? add(image.row(y, c), 0)
      : noise.levels.whole        ? add(floats(image, y, c), 0)
                                  : add(floats(image, y, c), 0.f);
    }
  return image;
}

View perform(const plan::Accumulate& part, const View& image, Scratch& scratch) {
  const View original = scratch.kept(0, image.size(), image.channels, image.dtype);
  const View sum = scratch.kept(1, image.size(), image.channels, Dtype::float32);
  const auto add = [weight = part.weight, width = image.width, &part](auto* values, float* sums) {
    if (part.is_first) std::fill_n(sums, width, 0.f);
    for (int64_t x = 0; x < width; ++x) sums[x] += weight * float(values[x]);
    if (part.is_last) std::copy_n(sums, width, values);  // bytes are truncated, as torchvision's are
  };
  for (int c = 0; c < image.channels; ++c)
    for (int64_t y = 0; y < image.height; ++y)
      image.dtype == Dtype::uint8 ? add(image.row(y, c), floats(sum, y, c)) : add(floats(image, y, c), floats(sum, y, c));
  if (!part.is_last) part.is_first ? copy_samples(image, original) : copy_samples(original, image);
  return image;
}

}  // namespace

View apply(const plan::Operation& operation, const View& image, Scratch& scratch) {
  const auto run = [&](const auto& each) -> View {
    using Kind = std::decay_t<decltype(each)>;
    if constexpr (std::is_same_v<Kind, plan::Stage> || std::is_same_v<Kind, remap::Remap>) return image;
    else return perform(each, image, scratch);
  };
  return std::visit(run, operation);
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
  int64_t done = count / 64 * 64;  // whole registers
  colour::apply_table({source.data, 1, done, 1, 0, 0}, 0, lookup->tables[0], {canvas.data, 1, done, 1, 0, 0});
  for (; done < count; ++done) canvas.data[done] = lookup->tables[0][source.data[done]];
  return true;
}

}  // namespace pixfeed::run
