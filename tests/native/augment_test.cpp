// Holds every instruction set equal to the scalar path on random colour operations, blurs and warps.
// Buffers end with the last row's padding, so that a sanitizer sees any access past it.
#include <cstdio>
#include <cstring>
#include <random>
#include <vector>

#include "kernels/blur/blur.h"
#include "kernels/colour/colour.h"
#include "kernels/pixels/pixels.h"
#include "compare_isas.h"
#include "kernels/warp/warp.h"

using namespace pixfeed;

namespace {

constexpr int kCases = 6000, kKinds = 24, kPadding = 64;

struct Random {
  std::mt19937 engine;
  int from(int least, int most) { return least + static_cast<int>(engine() % static_cast<unsigned>(most - least + 1)); }
  double real(double least, double most) { return least + (most - least) * static_cast<double>(engine()) * 0x1p-32; }
  int side() { return from(0, 3) ? from(1, 90) : from(1, 4); }
};

struct Image {
  std::vector<uint8_t> memory;
  Planes planes;

  Image(int64_t height, int64_t width, int channels) : memory(channels * height * (width + kPadding)) {
    planes = {memory.data(), height, width, channels, width + kPadding, height * (width + kPadding)};
  }

  // Noise, black and white, or nearly flat: sums land on whole numbers far more often in the last two.
  void paint(Random& random) {
    const int kind = random.from(0, 2), base = random.from(0, 254);
    for (uint8_t& value : memory)
      value = static_cast<uint8_t>(kind == 0 ? random.from(0, 255) : kind == 1 ? 255 * random.from(0, 1) : base + !random.from(0, 9));
  }

  // The same memory as uint8, or as a quarter as many floats, which it paints.
  View view(Random& random, bool floats) {
    if (!floats) return {planes.data, planes.height, planes.width, planes.channels, Dtype::uint8, planes.row_step, 1, planes.plane_step};
    for (size_t i = 0; i + 4 <= memory.size(); i += 4) {
      const float value = static_cast<float>(random.from(0, 20)) / 19;
      std::memcpy(&memory[i], &value, 4);
    }
    return {planes.data, planes.height, planes.width / 4, planes.channels, Dtype::float32, planes.row_step, 4, planes.plane_step};
  }

  std::vector<uint8_t> pixels() const {
    std::vector<uint8_t> result;
    for (int c = 0; c < planes.channels; ++c)
      for (int64_t y = 0; y < planes.height; ++y) result.insert(result.end(), row_of(planes, c, y), row_of(planes, c, y) + planes.width);
    return result;
  }
};

warp::Matrix random_matrix(Random& random) {
  warp::Matrix matrix = {1, 0, 0, 0, 1, 0};
  const int kind = random.from(0, 3);
  const int only_axis = random.from(0, 3);  // 2 and 3 are both
  for (int i = 0; i < 6; ++i) {
    if (only_axis == 1 - i / 3) continue;
    const double reach = i % 3 == 2 ? 20 : 1;
    matrix[i] += kind == 0 ? reach * random.from(-4, 4) / 4 : kind == 1 ? reach * random.from(-9, 9) / 10 : random.real(-reach, reach);
  }
  return matrix;
}

std::vector<uint8_t> render_window(int kind, Random& random, int height, int width) {
  const int side = 2 * random.from(1, random.from(0, 3) ? 3 : 12) + 1;
  const bool floats = kind == 0 && random.from(0, 1);
  const int size = floats ? 4 : 1;
  Image padded(height + side - 1, (width + side - 1) * size, 1), out(height, width * size, 1);
  padded.paint(random);
  const Planes from = pixels::planes_of(padded.view(random, floats)), to = pixels::planes_of(out.view(random, floats));
  std::vector<float> weights(size_t(side * side));
  for (int i = 0; i < 6; ++i) weights[size_t(random.from(0, side * side - 1))] += side > 3 ? 1.f / 6 : float(random.from(-9, 20)) / 10;
  kind == 0 ? blur::convolve(from, floats, weights, to) : kind == 1 ? blur::box(from, to) : blur::median(from, to);
  return out.pixels();
}

std::vector<uint8_t> render_pixels(int kind, Random& random, int height, int width) {
  Image image(height, 4 * width, 3), other(height, 4 * width, 1);
  image.paint(random), other.paint(random);
  const bool floats = kind > 1 && random.from(0, 1);
  const View view = image.view(random, floats), second = other.view(random, floats);
  const float factor = float(random.from(0, 30)) / 10;
  if (kind == 0) pixels::convert(image.planes, pixels::Space(int(factor * 10) % 3), factor > 1.5);
  if (kind == 1) pixels::clahe(image.planes, image.planes, {1, 4}, factor + 1);
  if (kind == 2) pixels::grey(view, pixels::Grey(random.from(0, 4)), view);
  if (kind == 3) pixels::blend(view, second, {factor, 1 - factor, random.from(0, 1) == 1, 1});
  if (kind == 4) pixels::turn_hue(view, random.real(-0.5, 0.5), 1);
  return image.pixels();
}

std::vector<uint8_t> render(int seed) {
  Random random{std::mt19937(seed)};
  const int height = random.side(), width = random.side(), channels = random.from(0, 3) ? 3 : 1, kind = seed % kKinds;
  Image image(height, width, channels);
  image.paint(random);
  const Planes& planes = image.planes;
  const double factor = random.real(0, 3);
  if (kind >= 16) return kind < 19 ? render_window(kind - 16, random, height, width) : render_pixels(kind - 19, random, height, width);
  switch (kind) {
    case 0: colour::apply_table(planes, 0, colour::contrast_table(planes, factor)); break;
    case 1: colour::apply_table(planes, 0, colour::autocontrast_table(planes, 0)); break;
    case 2: colour::apply_table(planes, 0, colour::equalize_table(colour::histogram(planes, 0), colour::Equalization::pillow)); break;
    case 3: colour::adjust_saturation(planes, factor); break;
    case 4: colour::adjust_hue(planes, random.real(-0.5, 0.5)); break;
    case 5: colour::grayscale(planes); break;
    case 6: blur::box_gaussian(planes, factor * factor * factor * factor); break;
    case 7: blur::sampled_gaussian(planes, factor + 0.01, seed / kKinds % 12 * 2 + 1, 2 * random.from(0, 11) + 1); break;
    case 8: {
      Image out(height, width, channels);
      colour::adjust_sharpness(planes, factor, out.planes);
      return out.pixels();
    }
    default: {
      const int out_height = random.side(), out_width = random.side();
      const auto filter = static_cast<warp::Filter>(random.from(0, 2));
      const uint8_t fill[] = {1, 2, 3};
      Image out(out_height, out_width, channels);
      warp::warp(planes, random_matrix(random), filter, fill, out.planes);
      return out.pixels();
    }
  }
  return image.pixels();
}

Results render_all() {
  Results results;
  for (int seed = 0; seed < kCases; ++seed) results.push_back(render(seed));
  return results;
}

}  // namespace

int main() { return compare_with_scalar(render_all); }
