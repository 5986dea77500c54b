// Holds every instruction set equal to the scalar path on random warps. Each source ends with its last pixel and holds
// only the window that the warp says it needs, so that a sanitizer sees any read past that.
#include <random>

#include "base/image/buffer.h"
#include "compare_isas.h"
#include "kernels/remap/elastic.h"
#include "kernels/remap/remap.h"

using namespace pixfeed;
using namespace pixfeed::remap;

namespace {

std::vector<uint8_t> render(unsigned seed) {
  std::mt19937 engine(seed);
  const auto from = [&](int least, int most) { return least + int(engine() % unsigned(most - least + 1)); };
  const auto real = [&](double reach) { return reach * (double(engine()) * 0x1p-31 - 1); };
  const auto side = [&] { return from(0, 3) ? from(1, 60) : from(1, 3); };
  Remap job{};
  job.source = {side(), side()}, job.output = {side(), side()};
  job.mapping = {Kind(from(0, 3)), {1, 0, real(20), 0, 1, real(20), 0, 0, 1}, {}};
  for (const size_t i : {0u, 1u, 3u, 4u}) job.mapping.terms[i] += from(0, 2) ? real(1.5) : from(-1, 0);
  if (job.mapping.kind == Kind::perspective) job.mapping.terms[6] = real(0.03), job.mapping.terms[7] = real(0.03);
  if (job.mapping.kind == Kind::lens) job.mapping.terms = {20, 20, 21, 19, 40, 30, real(1), real(1)};
  if (job.mapping.kind == Kind::fields)
    job.mapping.fields = std::make_shared<std::array<Field, 2>>(elastic_fields({100, 7, 28, false, false}, job.output, seed, 0.5));
  job.filter = Filter(from(0, 3)), job.border = PadMode(from(0, 4));
  job.arithmetic = job.filter == Filter::lanczos ? Arithmetic::fixed_point : Arithmetic(from(0, 2));
  job.fill = {7, 200, 31, 90};
  job.values = from(0, 2) ? Dtype::uint8 : from(0, 1) ? Dtype::float32 : Dtype::uint16;
  const int top = from(0, int(job.output.height) / 2), left = from(0, int(job.output.width) / 2);
  job.wanted = {top, left, job.output.height - top, job.output.width - left};
  job.mirror = from(0, 1), job.upside_down = from(0, 1);
  job.held = needed_window(job);

  const Dtype dtype = job.values == Dtype::uint8 ? Dtype::uint8 : Dtype::float32;
  const int channels = dtype == Dtype::uint8 ? from(1, 4) : 1, pixel = channels * size_of(dtype);
  std::vector<uint8_t> memory(size_t(job.held.height * job.held.width * pixel));
  for (uint8_t& byte : memory) byte = uint8_t(engine());
  for (size_t i = 0; dtype == Dtype::float32 && i < memory.size() / 4; ++i)
    reinterpret_cast<float*>(memory.data())[i] = float(from(0, 65535));
  Buffer buffer;
  const View out = buffer.planar({job.wanted.height, job.wanted.width}, channels, dtype);
  Warper(job, {memory.data(), job.held.height, job.held.width, channels, dtype, job.held.width * pixel, pixel, 1}, 0).write(out);
  std::vector<uint8_t> result;
  for (int c = 0; c < channels; ++c)
    for (int64_t y = 0; y < out.height; ++y) result.insert(result.end(), out.row(y, c), out.row(y, c) + out.width * out.pixel_step);
  return result;
}

Results render_all() {
  Results results;
  for (unsigned seed = 0; seed < 2000; ++seed) results.push_back(render(seed));
  return results;
}

}  // namespace

int main() { return compare_with_scalar(render_all); }
