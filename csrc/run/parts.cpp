#include "run/parts.h"

#include "kernels/mix/mix.h"
#include "run/operations.h"
#include "run/run.h"

namespace pixfeed::run {

void execute_parts(const plan::Plan& plan, const std::vector<plan::Part>& parts, const RunOnPicture& run_on_picture, const View& canvas) {
  const bool blends = parts.back().share < 1;
  thread_local Scratch scratches[2];  // a blend's parts may be mosaics
  Scratch& scratch = scratches[blends];
  const Window& last = parts.back().place;
  const Size size{last.top + last.height, last.left + last.width};
  const bool feeds_warp = !blends && plan.operations().size() > 1 && std::holds_alternative<remap::Remap>(plan.operations()[1]);
  const int channels = plan.first_channels();
  scratch.step_back();  // the same memory each time, which may still be in the cache
  const View source = feeds_warp ? scratch.next_for_remap(size, channels, Dtype::uint8) : scratch.next(size, channels, Dtype::uint8);
  for (const plan::Part& part : parts) {
    const View place = part.share < 1 ? scratch.spare(size, channels, Dtype::uint8) : source.window(part.place);
    if (part.parts.empty()) run_on_picture(part.plan, part.picture, place);
    else execute_parts(part.plan, part.parts, run_on_picture, place);
    for (int c = 0; c < channels && part.share < 1; ++c)
      for (int64_t y = 0; y < size.height; ++y)
        mix::blend(source.row(y, c), place.row(y, c), size.width, {1 - part.share, part.share, 0, 0, 0, 0}, Dtype::uint8);
  }
  execute(plan, source, canvas);
  scratch.trim();
}

}  // namespace pixfeed::run
