// The lanes in plain code, four at a time. Their chains of loads and shifts are independent, so the CPU overlaps them.
#include <algorithm>

#include "jpeg/kernels.h"
#include "jpeg/lanes.h"

namespace pixfeed::jpeg::scalar {
namespace {

constexpr int kStreams = 4;
// Fewer lanes share a short chunk, so that the overlaps stay a small part of the work.
constexpr uint32_t kLeastShare = 16 * kOverlapBits;

template <class Step>
inline void for_each_stream(Step step) {
  static_assert(kStreams == 4);
  step(0), step(1), step(2), step(3);
}

// Runs lanes from `lane` on until each has reached its goal. Returns the rounds that took.
int run_streams(const Codes& codes, const uint8_t* data, uint32_t bits, const uint32_t* goals, int lane, Lanes& lanes) {
  Cursor cursors[kStreams];
  for_each_stream([&](int i) { cursors[i] = Cursor(state_of(lanes, lane + i, 0)); });
  int round = 0;
  for (bool unfinished = true; unfinished && round < kMostRounds; ++round) {
    uint32_t before[kStreams];
    for_each_stream([&](int i) { before[i] = cursors[i].bit; });
    for (int step = 0; step < kTokensPerRound; step += 2) {
      for_each_stream([&](int i) {
        Token* const tokens = lanes.tokens[lane + i] + round * kTokensPerRound + step;
        uint64_t window = bits_at(data, cursors[i].bit);  // two symbols always fit
        tokens[0] = cursors[i].decode(codes, window);
        tokens[1] = cursors[i].decode(codes, window);
      });
    }
    unfinished = false;
    for_each_stream([&](int i) {
      if (cursors[i].bit == before[i]) {
        lanes.stalls[lane + i][lanes.stall_counts[lane + i]++] = uint16_t(round);
        if (before[i] < bits) cursors[i] = Cursor(after_stall(before[i]));
      }
      set_state(lanes, lane + i, round + 1, cursors[i].state());
      unfinished |= cursors[i].bit < goals[i];
    });
  }
  return round;
}

}  // namespace

void run_lanes(const Codes& codes, const uint8_t* data, uint32_t bits, State first, Lanes& lanes) {
  lanes.count = kStreams * std::clamp<int>(bits / (kStreams * kLeastShare), 1, kLanes / kStreams);
  uint32_t goals[kLanes];
  share_out(bits, first, lanes, goals);
  for (int lane = 0; lane < lanes.count; lane += kStreams)
    std::fill_n(lanes.rounds + lane, kStreams, run_streams(codes, data, bits, goals + lane, lane, lanes));
}

}  // namespace pixfeed::jpeg::scalar
