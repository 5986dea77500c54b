#include "plan/mask.h"

#include <cstring>

#include "plan/follow.h"

namespace pixfeed::plan {
namespace {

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
