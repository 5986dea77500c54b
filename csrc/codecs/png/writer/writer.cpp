#include "codecs/png/writer/writer.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "codecs/png/writer/blocks.h"
#include "base/bits.h"
#include "codecs/png/kernels.h"

namespace pixfeed::png {
namespace {

constexpr size_t kWindow = 32768, kLongestMatch = 258;

uint64_t load_little(const uint8_t* bytes) {
  uint64_t word;
  std::memcpy(&word, bytes, sizeof word);
  return little_endian(word);
}

// About how many bits each filtered byte takes as a literal. Small differences are common, and so cheap.
constexpr auto kLiteralCosts = [] {
  std::array<uint8_t, 256> costs{};
  for (int byte = 0; byte < 256; ++byte) {
    costs[byte] = 2;
    for (int size = byte < 128 ? byte : 256 - byte; size; size /= 2) ++costs[byte];
  }
  return costs;
}();

// Going by the middle row. Such a file has only 256 different pixels, so even a match of one pixel pays.
bool is_grey_as_rgb(codec::Bytes filtered, RowShape shape) {
  const uint8_t* const row = filtered.data + filtered.size / (shape.size + 1) / 2 * (shape.size + 1) + 1;
  size_t at = 0;
  while (shape.step == 3 && at + 3 <= shape.size && row[at] == row[at + 1] && row[at] == row[at + 2]) at += 3;
  return at == shape.size;
}

// Finds matches greedily. It tries the pixel to the left, the row above, and the last places that began alike.
class Matcher {
 public:
  Matcher(codec::Bytes data, RowShape shape) : data_(data), shape_(shape), shortest_(is_grey_as_rgb(data, shape) ? 3 : 6) {}

  // Adds the matches that start from `at` to `end`, and moves `at` past them. Returns about how many bits they save.
  size_t search(size_t& at, size_t end, std::vector<Match>& matches) {
    size_t saved = 0, misses = 0, literals = at;
    for (const size_t last = std::min(end, data_.size - std::min<size_t>(data_.size, 8)); at < last;) {
      Match best = longest_at(at, misses == 0);
      const int gain = best.length >= shortest_ ? gain_of(best) : 0;
      if (gain <= 0) {
        at += 1 + std::min<size_t>(misses++ / 16, 4);
        continue;
      }
      at += best.length;
      // It may have begun among the bytes that were stepped over.
      while (best.start > std::max<size_t>(literals, best.distance) && best.length < kLongestMatch &&
             data_.data[best.start - 1] == data_.data[best.start - 1 - best.distance])
        --best.start, ++best.length;
      matches.push_back(best);
      saved += size_t(gain_of(best));
      literals = at, misses = 0;
      if (at < last) remember(at - 3), remember(at - 2), remember(at - 1);
    }
    at = std::max(at, end);
    return saved;
  }

 private:
  static constexpr int kHashBits = 13;

  // Returns the distances to the last places whose first `shortest_`, and first eight, bytes had the same hash.
  std::pair<size_t, size_t> remember(size_t at) {
    constexpr uint64_t kMixer = 0x9e3779b97f4a7c15;
    const uint64_t bytes = load_little(data_.data + at);
    const auto swap = [at](uint16_t& place) { return size_t{uint16_t(at - std::exchange(place, uint16_t(at)))}; };
    return {swap(by_start_[(bytes << (64 - 8 * shortest_)) * kMixer >> (64 - kHashBits)]),
            swap(by_eight_[bytes * kMixer >> (64 - kHashBits)])};
  }

  // The first eight bytes are compared without a branch, since in a photo the outcome cannot be predicted.
  Match longest_at(size_t at, bool follows_match) {
    const uint8_t* const here = data_.data + at;
    const auto [by_start, by_eight] = remember(at);
    // Among literals, one look is enough to pass over nearly every place.
    if (!follows_match && (by_start - 1 >= at || (load_little(here) ^ load_little(here - by_start)) << (64 - 8 * shortest_)))
      return {at, 0, 0};
    size_t best = 0;  // the length, then how much nearer than the window's edge it is
    for (const size_t distance : {shape_.step, shape_.size + 1, by_eight, by_start}) {
      const bool is_in_reach = distance - 1 < std::min(at, kWindow);
      const uint64_t differing = (load_little(here) ^ load_little(here - (is_in_reach ? distance : 0))) | !is_in_reach;
      const size_t length = differing ? size_t(lowest_bit(differing)) / 8 : long_length(at, distance);
      best = std::max(best, length << 16 | (kWindow - distance) % kWindow);
    }
    return {at, uint16_t(best >> 16), uint16_t(kWindow - best % kWindow)};
  }

  size_t long_length(size_t at, size_t distance) const {
    const uint8_t *const here = data_.data + at, *const there = here - distance;
    const size_t most = std::min(kLongestMatch, data_.size - at);
    size_t length = 8;
    for (; length + 8 <= most; length += 8)
      if (const uint64_t differing = load_little(here + length) ^ load_little(there + length))
        return length + size_t(lowest_bit(differing)) / 8;
    while (length < most && here[length] == there[length]) ++length;
    return length;
  }

  int gain_of(const Match& match) const {
    constexpr int kCodeBits = 10, kCounted = 16;  // of the length and the distance together; bytes whose costs are looked up
    int gain = std::max(0, match.length - kCounted) - kCodeBits - distance_symbol(match.distance).extra_bits;
    for (int i = 0; i < std::min<int>(match.length, kCounted); ++i) gain += kLiteralCosts[data_.data[match.start + i]];
    return gain;
  }

  const codec::Bytes data_;
  const RowShape shape_;
  const size_t shortest_;                                                   // of a match
  uint16_t by_start_[1 << kHashBits] = {}, by_eight_[1 << kHashBits] = {};  // the low bits of places
};

// In most photos matches save next to nothing, and the search for them is most of the work. So wherever a piece gains
// little, the next few are written as literals without a search.
void deflate_rows(codec::Bytes filtered, RowShape shape, std::vector<uint8_t>& stream) {
  constexpr size_t kPiece = 1024, kPassedOver = 23 * kPiece, kWorthwhileBits = kPiece / 5, kBlockSymbols = 1 << 16;
  BlockWriter writer(stream);
  const auto matcher = std::make_unique<Matcher>(filtered, shape);
  std::vector<Match> matches;
  for (size_t at = 0, start = 0, matched = 0, counted = 0; at < filtered.size;) {
    if (matcher->search(at, std::min(at + kPiece, filtered.size), matches) < kWorthwhileBits)
      at = std::min(at + kPassedOver, filtered.size);
    for (; counted < matches.size(); ++counted) matched += matches[counted].length - 1u;
    if (at - start - matched < kBlockSymbols && at < filtered.size) continue;
    writer.write(filtered.data, start, at, matches, at == filtered.size);
    matches.clear();
    start = at, matched = counted = 0;
  }
  writer.finish(active_kernels().adler32(1, filtered.data, filtered.size));
}

}  // namespace

void filter_rows(const uint8_t* rows, size_t count, RowShape shape, uint8_t* filtered) {
  // The kernels work on copies, which have zeros on both sides.
  const size_t padded = (shape.size + kFilterMargin + 63) / 64 * 64;
  std::vector<uint8_t> memory(3 * (kFilterMargin + padded));
  uint8_t *row = &memory[kFilterMargin], *above = row + padded + kFilterMargin, *const out = above + padded + kFilterMargin;
  for (size_t y = 0; y < count; ++y, std::swap(row, above)) {
    std::memcpy(row, rows + y * shape.size, shape.size);
    *filtered++ = active_kernels().filter(row, above, padded, shape.step, out);
    filtered = std::copy_n(out, shape.size, filtered);
  }
}

std::shared_ptr<const std::vector<uint8_t>> pixel_chunks(const uint8_t* rows, size_t count, RowShape shape) {
  constexpr size_t kMostKept = 8 << 20, kLongestChunk = 1 << 30;
  struct Scratch {
    std::vector<uint8_t> filtered, stream, chunks;
  };
  // Each thread keeps its working memory, because fresh pages would cost as much as the writing.
  thread_local std::shared_ptr<Scratch> kept = std::make_shared<Scratch>();
  const size_t size = count * (1 + shape.size);
  const auto scratch = size <= kMostKept && kept.use_count() == 1 ? kept : std::make_shared<Scratch>();
  auto& [filtered, stream, chunks] = *scratch;
  filtered.resize(std::max(filtered.size(), size));
  filter_rows(rows, count, shape, filtered.data());
  stream.clear(), chunks.clear();
  deflate_rows({filtered.data(), size}, shape, stream);
  for (size_t at = 0; at < stream.size(); at += kLongestChunk) {
    const size_t length = std::min(kLongestChunk, stream.size() - at);
    append_big_endian(chunks, uint32_t(length));
    chunks.insert(chunks.end(), {'I', 'D', 'A', 'T'});
    chunks.insert(chunks.end(), &stream[at], &stream[at] + length);
    append_big_endian(chunks, active_kernels().crc32(&chunks[chunks.size() - length - 4], length + 4));
  }
  return {scratch, &chunks};
}

}  // namespace pixfeed::png
