#include "codecs/png/writer/blocks.h"

#include <algorithm>
#include <cstring>

#include "codecs/png/codes.h"

namespace pixfeed::png {
namespace {

constexpr int kEnd = 256, kLiteralSymbols = 286, kDistanceSymbols = 30;
constexpr int kLongestLiteral = 14;  // so that four fit between flushes

struct Bits {
  uint8_t* out;
  uint64_t pending;
  uint64_t count;

  // At most 56 bits may be put between flushes.
  void put(uint64_t bits, int size) { pending |= bits << count, count += size; }

  void flush() {
    const uint64_t word = little_endian(pending);
    std::memcpy(out, &word, sizeof word);
    out += count / 8, pending >>= count / 8 * 8, count %= 8;
  }
};

struct Encoder {
  uint32_t counts[kMostSymbols] = {};
  uint16_t codes[kMostSymbols] = {};
  uint8_t lengths[kMostSymbols] = {};

  void put(Bits& bits, int symbol) const { bits.put(codes[symbol], lengths[symbol]); }
  void put(Bits& bits, Ranged value) const { put(bits, value.symbol), bits.put(uint64_t(value.extra), value.extra_bits); }

  // Huffman's code for the counts, which is complete. Returns how many symbols there are, up to the last one used.
  int build(int symbols, int longest) {
    std::vector<std::pair<uint32_t, int>> used;
    for (int symbol = 0; symbol < symbols; ++symbol)
      if (counts[symbol] || symbol < 2) used.emplace_back(counts[symbol], symbol);  // a complete code has two symbols
    const int listed = used.back().second + 1;
    std::sort(used.begin(), used.end());
    // Raising the rarest counts makes the tree shallower, and keeps their order.
    for (uint32_t least = 1; set_lengths(used, least) > longest;) least *= 2;
    unsigned next[kLongestCode + 2] = {};
    for (const auto& [count, symbol] : used) ++next[lengths[symbol] + 1];
    for (int length = 2; length <= longest; ++length) next[length] = 2 * (next[length] + next[length - 1]);
    for (int symbol = 0; symbol < listed; ++symbol) {
      const unsigned code = lengths[symbol] ? next[lengths[symbol]]++ : 0;
      for (int bit = 0; bit < lengths[symbol]; ++bit) codes[symbol] = uint16_t(codes[symbol] << 1 | (code >> bit & 1));
    }
    return listed;
  }

  // The leaves are sorted, and joined nodes arise in order, so the two lightest are always at the front of the two lists.
  int set_lengths(const std::vector<std::pair<uint32_t, int>>& leaves, uint32_t least) {
    const int count = int(leaves.size()), root = 2 * count - 2;
    uint32_t weights[2 * kMostSymbols] = {};
    int parents[2 * kMostSymbols], depths[2 * kMostSymbols];
    for (int i = 0; i < count; ++i) weights[i] = std::max(leaves[i].first, least);
    for (int node = count, leaf = 0, joined = count; node <= root; ++node)
      for (int side = 0; side < 2; ++side) {
        const int child = leaf < count && (joined == node || weights[leaf] <= weights[joined]) ? leaf++ : joined++;
        parents[child] = node, weights[node] += weights[child];
      }
    depths[root] = 0;
    for (int node = root - 1; node >= 0; --node) depths[node] = depths[parents[node]] + 1;
    for (int i = 0; i < count; ++i) lengths[leaves[i].second] = uint8_t(depths[i]);
    return depths[0];
  }
};

void write_codes(Bits& bits, Encoder& literals, Encoder& distances) {
  constexpr uint8_t kOrder[] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
  const int listed = literals.build(kLiteralSymbols, kLongestLiteral), far = distances.build(kDistanceSymbols, kLongestCode);
  std::vector<uint8_t> lengths(literals.lengths, literals.lengths + listed);
  lengths.insert(lengths.end(), distances.lengths, distances.lengths + far);
  std::vector<Ranged> runs;
  Encoder of_lengths;
  for (size_t i = 0; i < lengths.size(); ++of_lengths.counts[runs.back().symbol]) {
    const int length = lengths[i], longest = !length ? 138 : i && lengths[i - 1] == length ? 6 : 1;
    int run = 1;
    while (run < longest && i + run < lengths.size() && lengths[i + run] == length) ++run;
    runs.push_back(run < 3    ? Ranged{length, 0, 0}
                   : length   ? Ranged{16, 2, run - 3}
                   : run < 11 ? Ranged{17, 3, run - 3}
                              : Ranged{18, 7, run - 11});
    i += run < 3 ? 1 : run;
  }
  of_lengths.build(sizeof kOrder, kCodeLengthBits);
  bits.put(uint64_t(listed - 257), 5), bits.put(uint64_t(far - 1), 5), bits.put(sizeof kOrder - 4, 4);
  for (const uint8_t symbol : kOrder) bits.put(of_lengths.lengths[symbol], 3), bits.flush();
  for (const Ranged& run : runs) of_lengths.put(bits, run), bits.flush();
}

}  // namespace

void BlockWriter::write(const uint8_t* data, size_t start, size_t end, const std::vector<Match>& matches, bool is_last) {
  const auto for_each = [&](auto on_literals, auto on_match) {
    size_t at = start;
    for (const Match& match : matches) {
      on_literals(data + at, data + match.start);
      on_match(length_symbol(match.length), distance_symbol(match.distance));
      at = match.start + match.length;
    }
    on_literals(data + at, data + end);
  };

  Encoder literals, distances;
  uint32_t counts[4][256] = {};  // neighbours are often equal, and would wait for one counter
  bool is_sampled = false;
  for_each(
      [&](const uint8_t* at, const uint8_t* stop) {
        // A quarter of a long stretch tells enough, but then every byte needs a code.
        for (; stop - at >= 4096; at += 64, is_sampled = true)
          for (int i = 0; i < 16; ++i) counts[i % 4][at[i]] += 4;
        for (; stop - at >= 4; at += 4) ++counts[0][at[0]], ++counts[1][at[1]], ++counts[2][at[2]], ++counts[3][at[3]];
        while (at < stop) ++counts[0][*at++];
      },
      [&](Ranged length, Ranged distance) { ++literals.counts[length.symbol], ++distances.counts[distance.symbol]; });
  size_t most_bytes = 1024 + 6 * matches.size();  // the codes take less than the first, and a literal less than 2
  for (int byte = 0; byte < 256; ++byte)
    most_bytes += 2 * size_t{literals.counts[byte] = counts[0][byte] + counts[1][byte] + counts[2][byte] + counts[3][byte] + is_sampled};
  literals.counts[kEnd] = 1;

  const size_t written = stream_.size() - 1;
  stream_.resize(written + most_bytes);
  Bits head{&stream_[written], stream_[written], bits_in_last_};
  head.put(is_last + 4, 3);
  write_codes(head, literals, distances);
  Bits bits = head;  // a copy whose address is never taken stays in registers
  for_each(
      [&](const uint8_t* at, const uint8_t* stop) {
        for (; stop - at >= 4; at += 4) {
          Bits four{};  // joined apart, so that they need not wait for the ones before
          for (int i = 0; i < 4; ++i) literals.put(four, at[i]);
          bits.put(four.pending, int(four.count)), bits.flush();
        }
        for (; at < stop; ++at) literals.put(bits, *at), bits.flush();
      },
      [&](Ranged length, Ranged distance) { literals.put(bits, length), distances.put(bits, distance), bits.flush(); });
  literals.put(bits, kEnd), bits.flush();
  *bits.out = uint8_t(bits.pending);
  stream_.resize(size_t(bits.out - stream_.data()) + 1);
  bits_in_last_ = unsigned(bits.count);
}

void BlockWriter::finish(uint32_t adler) {
  if (!bits_in_last_) stream_.pop_back();
  append_big_endian(stream_, adler);
}

}  // namespace pixfeed::png
