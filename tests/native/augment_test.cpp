// Holds every instruction set equal to the scalar path on random colour operations, blurs and warps.
// Buffers end with the last row's padding, so that a sanitizer sees any access past it.
#include <cstdio>
#include <random>
#include <vector>

#include "kernels/blur/blur.h"
#include "kernels/colour/colour.h"
#include "compare_isas.h"
#include "kernels/warp/warp.h"

using namespace pixfeed;

namespace {

constexpr int kCases = 4000, kKinds = 16, kPadding = 64;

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

std::vector<uint8_t> render(int seed) {
  Random random{std::mt19937(seed)};
  const int height = random.side(), width = random.side(), channels = random.from(0, 3) ? 3 : 1, kind = seed % kKinds;
  Image image(height, width, channels);
  image.paint(random);
  const Planes& planes = image.planes;
  const double factor = random.real(0, 3);
  switch (kind) {
    case 0: colour::apply_table(planes, 0, colour::contrast_table(planes, factor)); break;
    case 1: colour::apply_table(planes, 0, colour::autocontrast_table(planes, 0)); break;
    case 2: colour::apply_table(planes, 0, colour::equalize_table(planes, 0)); break;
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
