#include "plan/follow.h"

#include <cstring>

#include "plan/steps/effects.h"

namespace pixfeed::plan {
namespace {

struct Follower {
  Plan& plan;
  Following how;
  bool is_mask;

  Size scaled(Size size) const { return {size.height * how.scale, size.width * how.scale}; }
  remap::Filter filter() const { return how.rule ? remap_filter(how.rule->interpolation) : remap::Filter::nearest; }

  void operator()(const Scaled& move) const {
    const bool by_sizes = move.y.source == move.before.height && move.y.output == move.after.height && move.x.source == move.before.width;
    if (how.rule) return plan.resize(scaled(move.after), *how.rule, by_sizes ? std::nullopt : std::optional(move.y));
    const auto times = [&](Ratio ratio) { return Ratio{ratio.source * how.scale, ratio.output * how.scale}; };
    plan.pick({scaled(move.before), scaled(move.after), times(move.y), times(move.x), move.nearest, move.for_target});
  }

  void operator()(const Framed& move) const {
    const Size size = scaled(move.after);
    plan.pad({move.top * how.scale, move.left * how.scale, size.height, size.width}, how.fill, move.mode);
  }

  void operator()(const Mirrored& move) const { plan.flip(move.axis); }
  void operator()(const Transposed&) const { plan.transpose(); }

  void operator()(const Warped& move) const {
    warp::Matrix matrix = move.matrix;
    matrix[2] *= double(how.scale), matrix[5] *= double(how.scale);
    affine(plan, matrix, scaled(move.after), {warp::Filter(std::min(filter(), remap::Filter::bicubic)), how.fill});
  }

  void operator()(const Remapped& move) const {
    plan.remap(remap::enlarged(move.mapping, move.after, how.scale), scaled(move.after),
               {filter(), move.border, how.fill, how.fixed_point});
  }

  void operator()(const Holes& move) const {
    if (!is_mask || !move.fills_masks) return;
    std::vector<Window> windows;
    for (const auto& [top, left, height, width] : move.windows)
      windows.push_back({top * how.scale, left * how.scale, height * how.scale, width * how.scale});
    plan.append(Erase{std::move(windows), Erase::Paint::colour, how.fill, 0});
  }

  // The other kinds move no pixel.
  template <class Kind> void operator()(const Kind&) const {}
};

Plan plan_for(const View& source) {
  Plan plan(source.size(), source.channels, source.dtype, int64_t{1} << 60);
  plan.treat_as_bands();
  return plan;
}

// One plane, with a channel for each byte of a value. Bytes pass through every move as they are, with any fill.
View bytes_of(const View& image, int plane) {
  return {image.row(0, plane), image.height, image.width, image.sample_size(), Dtype::uint8, image.row_step, image.pixel_step, 1};
}

}  // namespace

void follow(Plan& plan, const std::vector<Move>& moves, const Following& how) {
  Following in_group = how;
  int64_t left_in_group = 0;
  for (const Move& move : moves) {
    std::visit(Follower{plan, left_in_group-- > 0 ? in_group : how, !how.rule}, move);
    if (const auto* group = std::get_if<Grouped>(&move); group && !how.rule) {
      in_group = how, left_in_group = group->count;
      in_group.rule = ResizeRule{Like::opencv, group->mask_interpolation, false};
      if (!group->mask_fill.empty()) in_group.fill = group->mask_fill;
    }
  }
}

std::optional<View> mask_window(const Plan& plan, const Window& window, double fill, Buffer& memory) {
  if (!plan.mask) return {};
  View source = plan.mask->pixels;
  PerChannel fill_bytes = {fill};
  Buffer floats;
  if (source.dtype != Dtype::uint8 || fill < 0 || fill > 255) {
    if (source.dtype != Dtype::float32) {
      Plan widening = plan_for(source);
      widening.finish(Dtype::float32);
      source = floats.planar(source.size(), source.channels, Dtype::float32);
      plan.mask->execute(widening, plan.mask->pixels, source);
    }
    const float value = float(fill);
    uint8_t bytes[sizeof value];
    std::memcpy(bytes, &value, sizeof value);
    fill_bytes.assign(bytes, bytes + sizeof value);
  }

  std::vector<Move> moves = plan.mask->earlier_moves;
  moves.insert(moves.end(), plan.moves().begin(), plan.moves().end());
  for (Move& move : moves) {
    if (auto* scaled = std::get_if<Scaled>(&move)) scaled->nearest = scaled->for_target;
    if (auto* group = std::get_if<Grouped>(&move); group && source.dtype != Dtype::uint8) *group = {group->size, group->count};
  }
  Plan following = plan_for(bytes_of(source, 0));
  follow(following, moves, {{}, fill_bytes});
  following.reframe(window, fill_bytes);
  following.finish({});
  const View result = memory.planar(following.size(), source.channels, source.dtype);
  for (int plane = 0; plane < source.channels; ++plane) plan.mask->execute(following, bytes_of(source, plane), bytes_of(result, plane));
  return result;
}

}  // namespace pixfeed::plan
