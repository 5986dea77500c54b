#include <algorithm>
#include <array>
#include <cstdlib>

#include "codecs/png/kernels.h"
#include "codecs/png/symbols.h"

namespace pixfeed::png {
namespace {

// Table n is the remainder of a byte that is followed by n zeros.
constexpr auto kCrcTables = [] {
  std::array<std::array<uint32_t, 256>, 8> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t remainder = byte;
    for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1 ^ (remainder & 1 ? 0xedb88320 : 0);
    tables[0][byte] = remainder;
  }
  for (size_t n = 1; n < 8; ++n)
    for (size_t byte = 0; byte < 256; ++byte) tables[n][byte] = tables[n - 1][byte] >> 8 ^ tables[0][tables[n - 1][byte] & 255];
  return tables;
}();

uint32_t crc32(const uint8_t* data, size_t size) { return ~crc_remainder(~0u, data, size); }

uint32_t adler32(uint32_t so_far, const uint8_t* data, size_t size) {
  constexpr size_t kBeforeOverflow = 5552;
  uint32_t sum = so_far & 0xffff, sum_of_sums = so_far >> 16;
  for (size_t i = 0; i < size; sum %= kAdlerModulus, sum_of_sums %= kAdlerModulus)
    for (const size_t end = std::min(size, i + kBeforeOverflow); i < end; ++i) sum_of_sums += sum += data[i];
  return sum_of_sums << 16 | sum;
}

void copy_match(uint8_t* out, size_t distance, size_t length) {
  const uint8_t* const from = out - distance;
  if (distance >= 8)
    for (size_t i = 0; i < length; i += 8) std::memcpy(out + i, from + i, 8);
  else
    for (size_t i = 0; i < length; ++i) out[i] = from[i];
}

int paeth(int left, int up, int corner) {
  const int to_left = std::abs(up - corner), to_up = std::abs(left - corner), to_corner = std::abs(left + up - 2 * corner);
  const int nearer = to_left <= to_up ? left : up;
  return std::min(to_left, to_up) <= to_corner ? nearer : corner;
}

void unfilter_up(uint8_t* row, const uint8_t* above, size_t size) {
  for (size_t i = 0; i < size; ++i) row[i] = uint8_t(row[i] + above[i]);
}

void unfilter(const Band& band) {
  const size_t size = band.size;
  for (int r = 0; r < band.count; ++r) {
    uint8_t* const row = band.rows[r];
    const uint8_t *const up = band.rows[r - 1], *const left = row - band.step, *const corner = up - band.step;
    if (band.filters[r] == kUp) unfilter_up(row, up, size);
    if (band.filters[r] == kSub)
      for (size_t i = 0; i < size; ++i) row[i] = uint8_t(row[i] + left[i]);
    if (band.filters[r] == kAverage)
      for (size_t i = 0; i < size; ++i) row[i] = uint8_t(row[i] + (left[i] + up[i]) / 2);
    if (band.filters[r] == kPaeth)
      for (size_t i = 0; i < size; ++i) row[i] = uint8_t(row[i] + paeth(left[i], up[i], corner[i]));
  }
}

template <class Use> void for_each_filtered(Filter kind, const uint8_t* row, const uint8_t* above, size_t size, size_t step, Use use) {
  const uint8_t *const left = row - step, *const corner = above - step;
  for (size_t i = 0; i < size; ++i)
    use(i, uint8_t(row[i] - (kind == kNone ? 0 : kind == kUp ? above[i] : kind == kSub ? left[i] : paeth(left[i], above[i], corner[i]))));
}

Filter filter(const uint8_t* row, const uint8_t* above, size_t size, size_t step, uint8_t* out) {
  Filter best = kNone;
  uint64_t least = UINT64_MAX;
  for (const Filter kind : kTriedFilters) {
    uint64_t sum = 0;
    for_each_filtered(kind, row, above, size, step, [&](size_t, uint8_t byte) { sum += std::min(byte, uint8_t(-byte)); });
    if (sum < least) least = sum, best = kind;
  }
  for_each_filtered(best, row, above, size, step, [out](size_t i, uint8_t byte) { out[i] = byte; });
  return best;
}

}  // namespace

uint32_t crc_remainder(uint32_t so_far, const uint8_t* data, size_t size) {
  for (; size >= 8; data += 8, size -= 8) {
    const uint64_t bytes = load64(data) ^ so_far;
    so_far = 0;
    for (int n = 0; n < 8; ++n) so_far ^= kCrcTables[7 - n][bytes >> 8 * n & 255];
  }
  for (size_t i = 0; i < size; ++i) so_far = so_far >> 8 ^ kCrcTables[0][(so_far ^ data[i]) & 255];
  return so_far;
}

const Kernels scalar::kKernels = {crc32, adler32, decode_symbols<copy_match>, 16, unfilter, unfilter_up, filter};

}  // namespace pixfeed::png
