// Holds every instruction set equal to the scalar path on random stages and patches, from several threads.
// Buffers are exactly as large as their images, so that a sanitizer sees any access past them.
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <random>
#include <thread>
#include <vector>

#include "compare_isas.h"
#include "kernels/resample/kernels.h"
#include "kernels/resample/stage.h"

using namespace pixfeed;
using namespace pixfeed::resample;

namespace {

constexpr int kCases = 3000, kPatchCases = 1000, kThreads = 3;

struct Kind {
  Method method;
  int source_size, result_size;
};

const Kind kKinds[] = {
    {{Sampling::identity, Filter::linear, Arithmetic::pick}, 1, 1},
    {{Sampling::pillow_nearest, Filter::linear, Arithmetic::pick}, 4, 4},
    {{Sampling::torch_nearest, Filter::linear, Arithmetic::pick}, 1, 1},
    {{Sampling::pillow_window, Filter::linear, Arithmetic::fixed22}, 1, 1},
    {{Sampling::pillow_window, Filter::lanczos3, Arithmetic::fixed22, Rounding::none, true}, 1, 1},
    {{Sampling::pillow_window, Filter::cubic, Arithmetic::fixed22, Rounding::none, false, true}, 1, 1},
    {{Sampling::pillow_window, Filter::box, Arithmetic::doubles, Rounding::none, true}, 4, 4},
    {{Sampling::pillow_window, Filter::cubic, Arithmetic::fixed16}, 1, 1},
    {{Sampling::torch_point, Filter::sharp_cubic, Arithmetic::fixed16}, 1, 1},
    {{Sampling::torch_window_single, Filter::lanczos3, Arithmetic::singles}, 4, 4},
    {{Sampling::torch_point_single, Filter::linear, Arithmetic::singles, Rounding::half_even}, 1, 1},
    {{Sampling::opencv_linear, Filter::linear, Arithmetic::opencv_linear, Rounding::half_even}, 1, 1},
    {{Sampling::opencv_area_enlarging, Filter::linear, Arithmetic::opencv_linear, Rounding::half_even}, 1, 1},
    {{Sampling::opencv_linear_exact, Filter::linear, Arithmetic::singles, Rounding::half_up}, 1, 1},
    {{Sampling::opencv_area, Filter::box, Arithmetic::singles, Rounding::half_even}, 1, 1},
    {{Sampling::opencv_area_blocks, Filter::box, Arithmetic::block_mean, Rounding::half_even}, 1, 1},
    {{Sampling::tensorflow_linear, Filter::linear, Arithmetic::lerp}, 1, 4},
    {{Sampling::tensorflow_linear, Filter::linear, Arithmetic::lerp}, 4, 4},
    {{Sampling::tensorflow_cubic, Filter::cubic, Arithmetic::singles}, 1, 4},
    {{Sampling::tensorflow_area, Filter::box, Arithmetic::singles}, 4, 4},
    {{Sampling::stb, Filter::cubic, Arithmetic::singles, Rounding::half_up}, 1, 1},
};

struct Random {
  std::mt19937 engine;
  int from(int least, int most) { return least + static_cast<int>(engine() % static_cast<unsigned>(most - least + 1)); }
};

// Planar, interleaved or with a spare channel, and with any axis backwards.
View lay_out(std::vector<uint8_t>& memory, int64_t height, int64_t width, int channels, int size, Random& random) {
  const int layout = random.from(0, 3);
  const ptrdiff_t pixel = layout == 0 ? size : (channels + (layout == 1)) * size;
  const Dtype dtype = size == 1 ? Dtype::uint8 : Dtype::float32;
  View view{nullptr, height, width, channels, dtype, width * pixel, pixel, layout == 0 ? height * width * size : size};
  memory.assign((height - 1) * view.row_step + (width - 1) * pixel + (channels - 1) * view.channel_step + size, 0);
  view.data = memory.data();
  const auto reverse = [&](ptrdiff_t& step, int64_t length) {
    if (random.from(0, 4) == 0) view.data += (length - 1) * step, step = -step;
  };
  reverse(view.row_step, height), reverse(view.pixel_step, width), reverse(view.channel_step, channels);
  return view;
}

Axis random_axis(Sampling sampling, int most, Random& random) {
  int length = random.from(1, most), resized = sampling == Sampling::identity ? length : random.from(1, most);
  if (sampling == Sampling::opencv_area_blocks) length = (resized = resized / 3 + 1) * random.from(1, 4);
  if (sampling == Sampling::opencv_area && resized > length) std::swap(resized, length);
  const int first = random.from(0, 1) * random.from(0, resized - 1);
  return {length, 0, static_cast<double>(length), resized, first, resized - first - random.from(0, (resized - first) / 3)};
}

std::vector<uint8_t> render(int seed) {
  Random random{std::mt19937(static_cast<unsigned>(seed))};
  const Kind& kind = kKinds[seed % std::size(kKinds)];
  Stage stage;
  stage.method = kind.method;
  stage.vertical = random_axis(kind.method.sampling, 40, random);
  stage.horizontal = random_axis(kind.method.sampling, seed % 10 ? 90 : 1200, random);
  stage.source_top = random.from(0, 2), stage.source_left = random.from(0, 2);
  stage.top = random.from(0, 2), stage.left = random.from(0, 2), stage.mirror = random.from(0, 1);
  const int channels = random.from(0, 1) ? 3 : random.from(1, 6);

  std::vector<uint8_t> source_memory, canvas_memory;
  const View source = lay_out(source_memory, stage.source_top + stage.vertical.length, stage.source_left + stage.horizontal.length,
                              channels, kind.source_size, random);
  for (size_t i = 0; i < source_memory.size(); i += kind.source_size) {
    const float value = static_cast<float>(random.from(0, 25500)) / 100;
    if (kind.source_size == 4) std::memcpy(&source_memory[i], &value, 4);
    else source_memory[i] = static_cast<uint8_t>(random.from(0, 2) ? value : 255 * random.from(0, 1));
  }

  const bool mapped = kind.result_size == 1 && random.from(0, 1);
  const Formula formula{0.0039f, 2e-5f, 0.45f, seed % 2 ? 0.225f : 1};
  const std::vector<Formula> formulas(channels, formula);
  std::vector<float> table(256 * channels);
  for (size_t i = 0; i < table.size(); ++i) {
    const float level = static_cast<float>(i % 256);
    table[i] = (level * formula.coarse + level * formula.fine - formula.mean) / formula.deviation;
  }
  if (mapped) stage.table = reinterpret_cast<const uint8_t*>(table.data()), stage.formulas = formulas.data();
  stage.fill = reinterpret_cast<const uint8_t*>(table.data());
  run(stage, source,
      lay_out(canvas_memory, stage.top + stage.vertical.count, stage.left + stage.horizontal.count, channels, mapped ? 4 : kind.result_size,
              random));
  return canvas_memory;
}

// One channel of a patch or tile. The gaps between its repeats must stay as they were.
std::vector<uint8_t> render_patch(int seed) {
  Random random{std::mt19937(static_cast<unsigned>(seed))};
  const int width = seed % 8 ? random.from(1, 40) : kGroup * random.from(1, 12), height = random.from(1, 16);
  const int row_step = width + random.from(0, 9), repeats = random.from(1, 3), repeat_step = width * height + 4 * random.from(0, 2);
  std::vector<uint8_t> in((height - 1) * row_step + width + (width < kGroup ? kGroup : 0));
  for (uint8_t& value : in) value = static_cast<uint8_t>(random.from(0, 255));
  std::vector<float> out((repeats - 1) * repeat_step + width * height, -7);
  active_kernels().normalize_patch({in.data(), row_step, height, width, out.data(), repeats, repeat_step, random.from(0, 1) == 1},
                                   {0.0039f, 2e-5f, 0.45f, seed % 3 ? 0.225f : 1});
  const auto* bytes = reinterpret_cast<const uint8_t*>(out.data());
  return {bytes, bytes + out.size() * sizeof(float)};
}

Results render_all() {
  Results results(kCases);
  std::vector<std::thread> threads;
  for (int t = 0; t < kThreads; ++t)
    threads.emplace_back([&results, t] {
      for (int seed = t; seed < kCases; seed += kThreads) results[seed] = render(seed);
    });
  for (std::thread& thread : threads) thread.join();
  for (int seed = 0; seed < kPatchCases; ++seed) results.push_back(render_patch(seed));
  return results;
}

}  // namespace

int main() { return compare_with_scalar(render_all); }
