// Holds every instruction set equal to the scalar path on random windows of I420 and NV12 frames.
// The planes have no padding, so that a sanitizer sees any read past them.
#include <random>

#include "compare_isas.h"
#include "kernels/yuv/frame.h"

using namespace pixfeed;

namespace {

std::vector<uint8_t> render(unsigned seed) {
  std::mt19937 engine(seed);
  const auto from = [&](int64_t least, int64_t most) { return least + int64_t(engine() % unsigned(most - least + 1)); };
  const int64_t height = from(1, 5), width = from(1, 300), half_height = (height + 1) / 2, half_width = (width + 1) / 2, step = from(1, 2);
  std::vector<uint8_t> luma(height * width), chroma(2 * half_height * half_width);
  for (auto* plane : {&luma, &chroma})
    for (uint8_t& sample : *plane) sample = uint8_t(seed % 2 ? from(0, 255) : 255 * from(0, 1));
  const auto chroma_view = [&](int64_t offset) {
    return View{chroma.data() + offset, half_height, half_width, 1, Dtype::uint8, half_width * step, step, 1};
  };
  const yuv::Matrix matrices[] = {{16, 9539, 13752, 17545, -1535, -5328}, {0, 8192, 11485, 14516, -2819, -5850}};
  yuv::Reader reader({{luma.data(), height, width, 1, Dtype::uint8, width, 1, 1},
                      chroma_view(0),
                      chroma_view(step == 2 ? 1 : half_height * half_width),
                      matrices[from(0, 1)],
                      1,
                      height == 4 && seed % 3});
  const int64_t left = from(0, width - 1), count = from(0, 1) ? width - left : from(1, width - left);
  reader.start({0, left, height, count});
  std::vector<uint8_t> result, red(count + RowReader::kSlack), green(red), blue(red);
  uint8_t* const planes[] = {red.data(), green.data(), blue.data()};
  for (int64_t y = 0; y < height; ++y) {
    reader.read(y, planes);
    for (const uint8_t* plane : planes) result.insert(result.end(), plane, plane + count);
  }
  return result;
}

Results render_all() {
  Results results;
  for (unsigned seed = 0; seed < 3000; ++seed) results.push_back(render(seed));
  return results;
}

}  // namespace

int main() { return compare_with_scalar(render_all); }
