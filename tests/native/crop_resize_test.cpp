// Every instruction set and thread count must give the bytes of the scalar kernels on one thread. Buffers have their
// exact size, so a sanitizer sees any stray access.
#include "kernels/crop_resize/crop_resize.h"

#include <cmath>
#include <cstdio>
#include <cstring>
#include <random>
#include <thread>
#include <vector>

#include "base/simd/dispatch.h"

namespace {

using namespace pixfeed;
using namespace pixfeed::crop_resize;

std::mt19937 generator(1);

ptrdiff_t between(ptrdiff_t least, ptrdiff_t most) { return least + ptrdiff_t(generator() % (most - least + 1)); }

template <typename T> std::vector<T> noise(ptrdiff_t count, double least, double most) {
  std::vector<T> values(count);
  for (T& value : values) value = T(least + (most - least) * double(generator()) / 4294967296.0);
  return values;
}

template <typename Real> std::vector<Real> random_boxes(const Shape& shape, Like like) {
  static constexpr double kAwkward[][4] = {{0, 0, 1, 1}, {1, 1, 0, 0}, {1, 0, 1, 1}, {2, 2, 3, 3}, {-1e38, 0, 1e38, 1}};
  std::vector<Real> boxes = noise<Real>(4 * shape.boxes, -0.2, 1.2);
  for (ptrdiff_t box = 0; box < shape.boxes; ++box) {
    const ptrdiff_t awkward = between(0, 11);
    for (int corner = 0; corner < 4; ++corner) {
      Real& edge = boxes[4 * box + corner];
      if (awkward < 5) edge = Real(kAwkward[awkward][corner]);
      if (like == Like::torch) edge *= Real(corner % 2 ? shape.height : shape.width);
    }
  }
  return boxes;
}

// The crops, the image gradient and the box gradient. They start as NaN, which shows a value that was never written.
template <typename Pixel, typename Real>
std::vector<Real> results(const Job<Real>& job, const std::vector<Pixel>& images, const std::vector<Real>& grad) {
  std::vector<Real> crops(grad.size(), NAN), grad_images(images.size(), NAN), grad_boxes(4 * job.shape.boxes, NAN);
  forward(job, images.data(), crops.data());
  image_gradient(job, grad.data(), grad_images.data());
  box_gradient(job, grad.data(), images.data(), grad_boxes.data());
  crops.insert(crops.end(), grad_images.begin(), grad_images.end());
  crops.insert(crops.end(), grad_boxes.begin(), grad_boxes.end());
  return crops;
}

template <typename Pixel, typename Real> bool agrees(const Shape& shape, int threads) {
  const Rules rules{Like(between(0, 2)), between(0, 3) == 0, between(0, 1) == 0, -2.5};
  const std::vector<Pixel> images = noise<Pixel>(shape.image_values(), 0, 256);
  const std::vector<Real> grad = noise<Real>(shape.crop_values(), -1, 1), boxes = random_boxes<Real>(shape, rules.like);
  const std::vector<int64_t> indices = noise<int64_t>(shape.boxes, 0, double(shape.images));
  Job<Real> job{shape, rules, boxes.data(), indices.data(), 1};
  simd::force_isa("scalar");
  const std::vector<Real> expected = results(job, images, grad);
  bool written = true;
  for (const Real value : expected) written &= !std::isnan(value);
  job.threads = threads;
  job.lend_thread = [](const std::function<void()>& work) { std::thread(work).detach(); };
  for (const std::string& isa : simd::supported_isas()) {
    simd::force_isa(isa);
    const std::vector<Real> actual = results(job, images, grad);
    if (written && std::memcmp(actual.data(), expected.data(), expected.size() * sizeof(Real)) == 0) continue;
    std::printf("%s on %d threads is wrong: %zu-byte pixels, %tdx%tdx%tdx%td to %tdx%td\n", isa.c_str(), threads, sizeof(Pixel),
                shape.planes, shape.height, shape.width, shape.channels, shape.crop_height, shape.crop_width);
    return false;
  }
  return true;
}

}  // namespace

int main() {
  int failures = 0;
  for (int round = 0; round < 400; ++round) {
    const ptrdiff_t channels = round % 4 == 0 ? 1 : between(2, round % 4 == 1 ? 4 : 36);
    const ptrdiff_t planes = channels == 1 ? between(1, round % 8 ? 4 : 70) : 1;
    const Shape shape{between(1, 2), planes, between(1, 9), between(1, 24), channels, between(0, 5), between(1, 6), between(1, 40)};
    failures += !agrees<uint8_t, float>(shape, 1) + !agrees<float, float>(shape, 1);
    if (round % 9 == 0) failures += !agrees<double, float>(shape, 1) + !agrees<double, double>(shape, 1);
  }
  // Large enough to start threads.
  for (const Shape& shape : {Shape{1, 1, 90, 70, 3, 52, 150, 141}, Shape{2, 5, 40, 50, 1, 68, 100, 99},
                             Shape{2, 1, 21, 30, 67, 260, 14, 14}, Shape{2, 67, 21, 30, 1, 260, 14, 14}})
    failures += !agrees<float, float>(shape, 3) + !agrees<uint8_t, float>(shape, 2);
  // Large enough to be sampled in the order of the image's rows.
  failures +=
      !agrees<float, float>(Shape{2, 1, 21, 30, 64, 340, 14, 14}, 2) + !agrees<uint8_t, float>(Shape{2, 1, 9, 9, 80, 280, 14, 14}, 1);
  std::printf("%d failures\n", failures);
  return failures != 0;
}
