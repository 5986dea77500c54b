#include "plan/sizes.h"

namespace pixfeed::plan {
namespace {

Size not_empty(int64_t height, int64_t width) { return {std::max<int64_t>(height, 1), std::max<int64_t>(width, 1)}; }

// The new (short, long) sides.
Size by_short_side(const Sizing& sizing, double short_side, double long_side) {
  const double size = double(sizing.size.height), limit = double(sizing.max_size);
  if (size == 0) return {truncated(limit * short_side / long_side), sizing.max_size};
  if (sizing.rule == Sizing::Rule::short_side_rounded) {
    const double exact = limit > 0 && long_side / short_side * size > limit ? limit * short_side / long_side : size;
    return {rounded(exact), truncated(std::nearbyint(exact) == short_side ? long_side : exact * long_side / short_side)};
  }
  const double new_long = std::trunc(size * long_side / short_side);
  if (limit > 0 && new_long > limit) return {truncated(limit * size / new_long), sizing.max_size};
  return {sizing.size.height, truncated(new_long)};
}

}  // namespace

Sizing Sizing::from(const Settings& step) {
  return {step.choice<Rule>("sizing", {"short-side", "short-side-rounded", "exact", "cover", "contain", "contain-floor"}),
          step.has("size") ? step.size("size") : Size{0, 0}, step.has("max_size") ? step.integer("max_size") : 0};
}

Size Sizing::output(Size source) const {
  const double height = double(source.height), width = double(source.width);
  switch (rule) {
    case Rule::exact: return size;
    case Rule::contain_floor: {
      const double ratio = std::min(double(size.height) / height, double(size.width) / width);
      return not_empty(truncated(height * ratio), truncated(width * ratio));
    }
    case Rule::cover:
    case Rule::contain: {
      const double down = height / double(size.height), across = width / double(size.width);
      const double ratio = rule == Rule::cover ? std::min(down, across) : std::max(down, across);
      return not_empty(rounded(height / ratio), rounded(width / ratio));
    }
    default: {
      const auto [short_side, long_side] = by_short_side(*this, std::min(height, width), std::max(height, width));
      return height <= width ? not_empty(short_side, long_side) : not_empty(long_side, short_side);
    }
  }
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
  return not_empty(rounded(height * ratio), rounded(width * ratio));
}

}  // namespace pixfeed::plan
