#include "plan/sizes.h"

#include "plan/errors.h"

namespace pixfeed::plan {
namespace {

using Rule = Sizing::Rule;

// Lengths that have yet to be made whole multiples.
struct Sides {
  double height, width;
};

// These two give the new (short, long) sides.
Sides by_short_side(const Sizing& sizing, double short_side, double long_side, bool portrait) {
  const double size = double(sizing.size.height), limit = double(sizing.max_size);
  if (size == 0) return {std::trunc(limit * short_side / long_side), limit};
  if (sizing.rule != Rule::short_side) {
    const double exact = limit > 0 && long_side / short_side * size > limit ? limit * short_side / long_side : size;
    const bool unchanged = std::nearbyint(exact) == short_side && !(portrait && sizing.rule == Rule::short_side_yolos);
    return {std::nearbyint(exact), unchanged ? long_side : std::trunc(exact * long_side / short_side)};
  }
  const double new_long = std::trunc(size * long_side / short_side);
  if (limit > 0 && new_long > limit) return {std::trunc(limit * size / new_long), limit};
  return {size, new_long};
}

Sides by_one_factor(const Sizing& sizing, double short_side, double long_side) {
  const double size = double(sizing.size.height), limit = double(sizing.max_size);
  if (size > 0) long_side *= size / short_side, short_side = size;
  if (limit > 0 && (size == 0 || long_side > limit)) {
    const double factor = limit / long_side;
    short_side *= factor, long_side *= factor;
  }
  const auto whole = [&](double side) {
    return sizing.rule == Rule::scale_half_even ? std::nearbyint(side) : std::floor(sizing.rule == Rule::scale_half_up ? side + 0.5 : side);
  };
  return {whole(short_side), whole(long_side)};
}

Sides by_rule(const Sizing& sizing, double height, double width) {
  const Sides box{double(sizing.size.height), double(sizing.size.width)};
  if (box.height == 0 && sizing.max_size == 0) return {height, width};
  const double down = box.height / height, across = box.width / width;
  switch (sizing.rule) {
    case Rule::exact:
      // DPT goes by way of the factors, whose last bit settles a side that is halfway between two multiples.
      return sizing.multiple.height && sizing.rounding == Sizing::Rounding::nearest ? Sides{down * height, across * width} : box;
    case Rule::contain_floor: return {std::trunc(height * std::min(down, across)), std::trunc(width * std::min(down, across))};
    case Rule::cover:
    case Rule::contain: {
      const double rows = height / box.height, columns = width / box.width;
      const double ratio = sizing.rule == Rule::cover ? std::min(rows, columns) : std::max(rows, columns);
      return {std::nearbyint(height / ratio), std::nearbyint(width / ratio)};
    }
    case Rule::shrink_floor: {
      const double ratio = std::max({height / box.height, width / box.width, 1.0});
      return {std::trunc(height / ratio), std::trunc(width / ratio)};
    }
    case Rule::least_change: {
      const double factor = std::abs(1 - across) < std::abs(1 - down) ? across : down;
      return {factor * height, factor * width};
    }
    case Rule::thumbnail: {
      const Sides cut{std::min(height, box.height), std::min(width, box.width)};
      if (height > width) return {cut.height, std::trunc(width * cut.height / height)};
      return width > height ? Sides{std::trunc(height * cut.width / width), cut.width} : cut;
    }
    default: {
      const double short_side = std::min(height, width), long_side = std::max(height, width);
      const Sides sides = sizing.rule >= Rule::scale_floor ? by_one_factor(sizing, short_side, long_side)
                                                           : by_short_side(sizing, short_side, long_side, height > width);
      return height <= width ? sides : Sides{sides.width, sides.height};
    }
  }
}

// The sides, each put through `to_count` as a number of its multiple.
template <class ToCount> Sides in_multiples(Sides sides, Size multiple, ToCount to_count) {
  const double down = double(std::max<int64_t>(multiple.height, 1)), across = double(std::max<int64_t>(multiple.width, 1));
  return {to_count(sides.height, down) * down, to_count(sides.width, across) * across};
}

}  // namespace

Sizing Sizing::from(const Settings& step) {
  const auto pair = [&](const char* name) { return step.has(name) ? step.size(name) : Size{0, 0}; };
  return {step.choice<Rule>("sizing", {"short-side", "short-side-rounded", "exact", "cover", "contain", "contain-floor", "short-side-yolos",
                                       "scale-floor", "scale-half-up", "scale-half-even", "least-change", "shrink-floor", "thumbnail"}),
          pair("size"),
          int64_t(step.number_or("max_size", 0)),
          pair("multiple"),
          int64_t(step.number_or("min_size", 0)),
          step.number_or("min_pixels", 0),
          step.number_or("max_pixels", 0),
          step.has("rounding") ? step.choice<Rounding>("rounding", {"nearest", "up", "down"}) : Rounding::nearest,
          step.flag("upscale")};
}

Size Sizing::output(Size source) const {
  Sides ideal = by_rule(*this, double(source.height), double(source.width));
  if (!upscale) ideal = {std::min(ideal.height, double(source.height)), std::min(ideal.width, double(source.width))};
  // The rules of torchvision and timm leave a very thin image one pixel.
  const double least = double(std::max<int64_t>(min_size, rule <= Rule::contain_floor && !multiple.height));
  Sides sides = in_multiples(ideal, multiple, [&](double side, double unit) {
    return rounding == Rounding::nearest ? std::nearbyint(side / unit)
           : rounding == Rounding::up    ? std::ceil(side / unit)
                                         : std::floor(side / unit);
  });
  sides = {std::max(sides.height, least), std::max(sides.width, least)};

  const double area = ideal.height * ideal.width;
  if (max_pixels > 0 && sides.height * sides.width > max_pixels) {
    const double excess = std::sqrt(area / max_pixels);
    sides = in_multiples(ideal, multiple, [&](double side, double unit) { return std::max(std::floor(side / excess / unit), 1.0); });
  } else if (area > 0 && sides.height * sides.width < min_pixels) {
    const double lack = std::sqrt(min_pixels / area);
    sides = in_multiples(ideal, multiple, [&](double side, double unit) { return std::ceil(side * lack / unit); });
  }
  if (!(sides.height >= 1 && sides.width >= 1)) throw Unsuitable(message("Resize leaves a side of no pixels from ", source));
  return {truncated(sides.height), truncated(sides.width)};
}

CropRounding crop_rounding(std::string_view name) {
  return static_cast<CropRounding>(Settings::position(name, {"even", "floor", "floor-pad-ceil"}));
}

int64_t centre_offset(int64_t length, int64_t wanted, CropRounding rounding) {
  const int64_t spare = length - wanted;
  if (spare >= 0) return rounding == CropRounding::even ? rounded(double(spare) / 2) : spare / 2;
  return rounding == CropRounding::floor_pad_ceil ? (spare - 1) / 2 : spare / 2;
}

Size letterbox_size(Size source, Size target, bool upscale) {
  const double height = double(source.height), width = double(source.width);
  double ratio = std::min(double(target.height) / height, double(target.width) / width);
  if (!upscale) ratio = std::min(ratio, 1.0);
  return at_least_a_pixel(rounded(height * ratio), rounded(width * ratio));
}

}  // namespace pixfeed::plan
