// Holds every instruction set's PNG kernels equal to the scalar ones. It needs no library, so it also runs under
// emulation. Buffers end where the kernels' contracts do, so that a sanitizer sees any access past that.
#include <algorithm>
#include <cstdio>
#include <random>
#include <vector>

#include "codecs/interleaved/kernels.h"
#include "codecs/png/kernels.h"
#include "base/simd/dispatch.h"

using namespace pixfeed;
using namespace pixfeed::png;

namespace {

using Buffer = std::vector<uint8_t>;

struct Random {
  std::mt19937 engine;
  int from(int least, int most) { return least + int(engine() % unsigned(most - least + 1)); }

  // Small values make ties in Paeth's choice, and 255 the largest sums.
  Buffer bytes(size_t size) {
    const int kind = from(0, 5);
    Buffer result(size);
    for (uint8_t& byte : result) byte = uint8_t(kind == 0 ? 255 : kind == 1 ? from(-2, 2) : from(0, 255));
    return result;
  }
};

void append(Buffer& result, const void* data, size_t size) {
  result.insert(result.end(), static_cast<const uint8_t*>(data), static_cast<const uint8_t*>(data) + size);
}

Buffer checksums(const Kernels& kernels, Random random) {
  const Buffer data = random.bytes(random.from(0, random.from(0, 3) ? 4000 : 40000));
  const uint32_t sums[] = {kernels.crc32(data.data(), data.size()), kernels.adler32(0xfff0fff0, data.data(), data.size())};
  Buffer result;
  append(result, sums, sizeof sums);
  return result;
}

// Any bits are valid symbols of these codes, which have no end of block.
Buffer symbols(const Kernels& kernels, Random random) {
  static Codes codes;
  const auto build = [&](Code& code, Alphabet alphabet, std::vector<int> usable, int count) {
    std::shuffle(usable.begin(), usable.end(), random.engine);
    std::vector<uint8_t> lengths(count);
    lengths[usable[0]] = lengths[usable[1]] = 1;
    for (int i = 2; i < int(usable.size()); ++i)
      if (uint8_t& split = lengths[usable[random.from(0, i - 1)]]; split && split < kLongestCode) lengths[usable[i]] = ++split;
    return code.build(alphabet, lengths.data(), count, alphabet == Alphabet::distances ? 0 : kLiteralBits);
  };
  std::vector<int> literals, distances;
  for (int symbol = random.from(200, 255); symbol < 286; ++symbol)
    if (symbol != 256) literals.push_back(symbol);
  for (int symbol = 0; symbol < 30; ++symbol) distances.push_back(symbol);
  if (!build(codes.literals, Alphabet::literals_and_lengths, literals, 286)) std::abort();
  if (!build(codes.distances, Alphabet::distances, distances, 30)) std::abort();
  codes.has_short_matches = false;
  if (random.from(0, 1)) codes.add_short_matches();

  Buffer input(300 + Symbols::kInputSlack), window(40000 + Symbols::kOutputSlack);
  for (uint8_t& byte : input) byte = uint8_t(random.engine());
  for (size_t i = 0; i < 32768; ++i) window[i] = input[i % 307];
  Symbols state{input.data(), &input[300], size_t(random.from(0, 7)), window.data(), &window[32768], &window[40000]};
  if (kernels.decode_symbols(state, codes) != Stop::limit) std::abort();
  window.resize(state.output - window.data());
  append(window, &state.position, sizeof state.position);
  return window;
}

Buffer filters(const Kernels& kernels, Random random) {
  constexpr int kSteps[] = {1, 2, 3, 4, 6, 8};
  const int step = kSteps[random.from(0, 5)], count = random.from(1, 70), margin = kernels.band_rows / 16 * lag_of(step);
  const size_t size = step * random.from(1, 60);
  std::vector<Buffer> storage(count + 2, Buffer(size + 2 * margin));
  std::vector<uint8_t*> rows;
  for (Buffer& row : storage) rows.push_back(&row[margin]), std::copy_n(random.bytes(size).begin(), size, rows.back());
  Buffer kinds(count), result;
  const bool has_average = random.from(0, 1);
  for (uint8_t& kind : kinds) kind = uint8_t(random.from(0, 4));
  if (!has_average) std::replace(kinds.begin(), kinds.end(), kAverage, kPaeth);
  for (int top = 0; top < count; top += kernels.band_rows)
    kernels.unfilter({&rows[top + 1], rows.back(), &kinds[top], std::min(kernels.band_rows, count - top), step, size});
  kernels.unfilter_up(rows[0], rows[1], size);
  for (int r = 0; r <= count; ++r) append(result, rows[r], size);
  return result;
}

Buffer chosen_filters(const Kernels& kernels, Random random) {
  const size_t size = 64 * random.from(1, 5), step = random.from(1, 8);
  Buffer row = random.bytes(kFilterMargin + size), above = random.from(0, 4) ? random.bytes(kFilterMargin + size) : row, result(size);
  result.push_back(kernels.filter(&row[kFilterMargin], &above[kFilterMargin], size, step, result.data()));
  return result;
}

const interleaved::Kernels& pixel_kernels_beside(const Kernels& kernels) {
  return &kernels == &scalar::kKernels ? interleaved::scalar::kKernels : interleaved::active_kernels();
}

Buffer composites(const Kernels& kernels, Random random) {
  Buffer rgba = random.bytes(4 * random.from(1, 200));
  pixel_kernels_beside(kernels).composite(rgba.data(), rgba.size() / 4, random.bytes(3).data());
  return rgba;
}

Buffer arrangements(const Kernels& png_kernels, Random random) {
  using interleaved::Arrangement;
  const interleaved::Kernels& kernels = pixel_kernels_beside(png_kernels);
  constexpr int kSizes[] = {1, 2, 3, 4, 6, 8};
  Arrangement arrangement{kSizes[random.from(0, 5)], kSizes[random.from(0, 5)], {}};
  for (uint8_t& pick : arrangement.picks) pick = uint8_t(random.from(0, arrangement.from - 1));
  const size_t count = random.from(1, 200);
  const Buffer stored = random.bytes(count * arrangement.from + interleaved::kReadSlack);
  std::vector<Buffer> planes(arrangement.to, Buffer(count + 64));
  std::vector<uint8_t*> pointers;
  for (Buffer& plane : planes) pointers.push_back(plane.data());
  kernels.to_planes(arrangement, stored.data(), count, pointers.data());
  if (random.from(0, 1)) arrangement.picks[arrangement.to - 1] = Arrangement::kOpaque;
  Buffer result(count * arrangement.to);
  kernels.to_pixels(arrangement, Buffer(stored.begin(), stored.end() - interleaved::kReadSlack).data(), count, result.data());
  for (const Buffer& plane : planes) append(result, plane.data(), count);
  return result;
}

}  // namespace

int main() {
  constexpr int kCases = 1000;
  const std::pair<const char*, Buffer (*)(const Kernels&, Random)> kinds[] = {
      {"checksums", checksums},           {"symbols", symbols},       {"filters", filters},
      {"chosen filters", chosen_filters}, {"composites", composites}, {"arrangements", arrangements}};
  for (const std::string& isa : simd::supported_isas()) {
    if (isa == "scalar") continue;
    simd::force_isa(isa);
    for (const auto& [name, run] : kinds)
      for (unsigned seed = 0; seed < kCases; ++seed)
        if (run(active_kernels(), {std::mt19937(seed)}) != run(scalar::kKernels, {std::mt19937(seed)}))
          return std::printf("%s differs from scalar: %s, seed %u\n", isa.c_str(), name, seed), 1;
    std::printf("%s equals scalar on %d cases of each PNG kernel\n", isa.c_str(), kCases);
  }
}
