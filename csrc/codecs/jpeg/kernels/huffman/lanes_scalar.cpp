// The lanes in plain code, four at a time. Their chains of loads and shifts are independent, so the CPU overlaps them,
// and the time goes by the number of instructions. Hence the wider tables, and the longer rounds.
#include <algorithm>

#include "codecs/jpeg/huffman/bits.h"
#include "codecs/jpeg/kernels/kernels.h"
#include "codecs/jpeg/huffman/lanes.h"

namespace pixfeed::jpeg::scalar {
namespace {

constexpr int kStreams = 4, kLanes = 32, kTokensPerRound = 16;
// Fewer lanes share a short chunk, so that the overlaps stay a small part of the work.
constexpr uint32_t kLeastShare = 16 * kOverlapBits;
// A round starts inside an MCU, and a block takes two tokens at least.
constexpr int kBlocksInReach = 6 + kTokensPerRound / 2;

// From the mask of a size on: the value of each pattern of that many bits.
struct Values {
  int16_t of[1 << 12] = {};

  constexpr Values() {
    for (int size = 0; size < 12; ++size)
      for (int plain = 0; plain < 1 << size; ++plain) of[(1 << size) - 1 + plain] = int16_t(extend(plain, size));
  }
};

constexpr Values kValues;

// One of the Codes' entries, taken apart.
struct Entry {
  uint8_t length, run;
  uint16_t mask;

  static Entry of(int entry) {
    return {uint8_t(entry >> Codes::kLengthShift & Codes::kLengthMask), uint8_t(entry >> Codes::kRunShift & Codes::kRunMask),
            uint16_t((1 << (entry & Codes::kSizeMask)) - 1)};
  }
};

// A State whose context follows from its place, which counts coefficients from the start of the MCU.
struct Stream {
  size_t bit, place;
  uint16_t origin;  // the position of that start

  static Stream at(State state) {
    const size_t in_mcu = 64 * (state.context / 2) + state.next % 64;
    return {state.bit, in_mcu, uint16_t(state.next - in_mcu)};
  }
};

// Two stores take fewer instructions than joining the halves.
PIXFEED_FORCE_INLINE void put(Token* token, size_t position, int16_t value) {
  const Token value_half = make_token(0, 2);
  uint16_t offsets[2];  // of the position and of the value, in either byte order
  std::memcpy(offsets, &value_half, sizeof offsets);
  const uint16_t place = uint16_t(position);
  std::memcpy(reinterpret_cast<char*>(token) + offsets[0], &place, 2);
  std::memcpy(reinterpret_cast<char*>(token) + offsets[1], &value, 2);
}

class Runner {
 public:
  Runner(const Codes& codes, const uint8_t* data, uint32_t bits) : codes_(codes), data_(data), bits_(bits) {
    int tables = 0, context = 0;
    const Entry* by_page[256] = {};
    const auto table_for = [&](int of) {
      const Entry*& table = by_page[codes.table_pages[of]];
      return table ? table : table = fill_table(of, entries_[tables++]);
    };
    for (int block = 0; block < kBlocksInReach; ++block, context = codes.dc_contexts[context + 1]) {
      dc_contexts_[block] = uint8_t(context);
      tables_[64 * block] = table_for(context);
      std::fill_n(tables_ + 64 * block + 1, 63, table_for(context + 1));
    }
  }

  // Runs the lanes from `first` on until each has reached its goal. Returns the rounds that took.
  int run(int first, const GroupState* goals, Lanes& lanes) const {
    int round = 0;
    for (bool unfinished = true; unfinished && round < kMostTokens / kTokensPerRound; ++round) {
      Stream streams[kStreams];
      for (int i = 0; i < kStreams; ++i) streams[i] = Stream::at(state_of(lanes, first + i, round));
      run_round(streams, lanes.tokens + first, round * kTokensPerRound);
      unfinished = false;
      for (int lane = first; lane < first + kStreams; ++lane) {
        const Stream& stream = streams[lane - first];
        State state{uint32_t(stream.bit), uint16_t(stream.origin + stream.place), context_at(stream.place)};
        if (state.bit == state_of(lanes, lane, round).bit) {
          lanes.stalls[lane][lanes.stall_counts[lane]++] = uint16_t(round);
          if (state.bit < bits_) state = after_stall(state.bit);
        }
        set_state(lanes.states[round + 1], lane, state);
        unfinished |= state.bit < state_of(goals, lane).bit;
      }
    }
    return round;
  }

 private:
  // Long codes get a length of 0.
  const Entry* fill_table(int context, Entry* table) const {
    for (int i = 0; i < 1 << Codes::kShortBits; ++i) {
      const int entry = find_entry(codes_, context, i << (16 - Codes::kShortBits));
      const bool is_short = (entry >> Codes::kLengthShift & Codes::kLengthMask) - (entry & Codes::kSizeMask) <= Codes::kShortBits;
      table[i] = Entry::of(is_short ? entry : 0);
    }
    return table;
  }

  uint8_t context_at(size_t place) const { return uint8_t(dc_contexts_[place / 64] + (place % 64 != 0)); }

  void run_round(Stream (&streams)[kStreams], Lanes::Tokens* tokens, size_t start) const {
    static_assert(kStreams == 4);
    Stream a = streams[0], b = streams[1], c = streams[2], d = streams[3];
    for (size_t i = start; i < start + kTokensPerRound; i += 2) {
      decode_two(a, tokens[0] + i);
      decode_two(b, tokens[1] + i);
      decode_two(c, tokens[2] + i);
      decode_two(d, tokens[3] + i);
    }
    streams[0] = a, streams[1] = b, streams[2] = c, streams[3] = d;
  }

  PIXFEED_FORCE_INLINE void decode_two(Stream& stream, Token* tokens) const {
    uint64_t window = bits_at(data_, stream.bit);  // two symbols always fit
    decode(stream, window, tokens);
    decode(stream, window, tokens + 1);
  }

  // Does what the loop in scan.cpp does.
  PIXFEED_FORCE_INLINE void decode(Stream& stream, uint64_t& window, Token* token) const {
    const Entry& entry = tables_[stream.place][window >> (64 - Codes::kShortBits)];
    size_t length = entry.length, run = entry.run, mask = entry.mask;
    if (PIXFEED_RARELY(length == 0)) {
      const Entry found = Entry::of(find_entry(codes_, context_at(stream.place), int(window >> 48)));
      if (found.length == 0) return put(token, stream.origin + stream.place, 0);
      length = found.length, run = found.run, mask = found.mask;
    }
    window = window << (length & 63) | window >> ((0 - length) & 63);  // a rotation brings the value's bits to the end
    stream.bit += length;
    const size_t position = std::min(stream.place + run, stream.place | 63);
    stream.place = position + 1;
    put(token, stream.origin + position, kValues.of[mask + (window & mask)]);
  }

  const Entry* tables_[64 * kBlocksInReach];  // for each place
  uint8_t dc_contexts_[kBlocksInReach];
  const Codes& codes_;
  const uint8_t* const data_;
  const uint32_t bits_;
  Entry entries_[6][1 << Codes::kShortBits];
};

}  // namespace

void run_lanes(const Codes& codes, const uint8_t* data, uint32_t bits, State first, Lanes& lanes) {
  GroupState goals[kLanes / kLanesPerGroup];
  share_out(bits, first, kStreams * std::clamp<int>(bits / (kStreams * kLeastShare), 1, kLanes / kStreams), kTokensPerRound, lanes, goals);
  const Runner runner(codes, data, bits);
  for (int lane = 0; lane < lanes.count; lane += kStreams) std::fill_n(lanes.rounds + lane, kStreams, runner.run(lane, goals, lanes));
}

}  // namespace pixfeed::jpeg::scalar
