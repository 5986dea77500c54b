// Huffman decoding from many places in a chunk at once, each in a lane: of a vector, or of interleaved plain code.
//
// A lane starts at a guess and soon falls into step with the true sequence of symbols. Nothing here judges the file:
// a lane only records which tokens follow from each state that it passes, and Scan picks out the true ones.
#pragma once

#include <cstdint>

#include "codecs/jpeg/huffman/chunk.h"
#include "codecs/jpeg/huffman/codes.h"

namespace pixfeed::jpeg {

constexpr int kLanesPerGroup = 16, kMostLanes = 64;

// Enough for 32 lanes and symbols of two bits. Whatever a lane has not reached by then is decoded as a single stream.
constexpr int kMostTokens = Chunk::kMostBytes * 8 / 32 / 2;
constexpr int kLeastTokensPerRound = 8, kMostRounds = kMostTokens / kLeastTokensPerRound;

// A lane is done this far into the next one's share, by when that one is usually in step.
constexpr uint32_t kOverlapBits = 1024;

// Tokens that may be read, and are ignored, after the last one of a run.
constexpr int kTokenOverrun = 16;

// The states of a group's lanes, laid out as the vectors hold them.
struct alignas(32) GroupState {
  uint32_t bit[2][kLanesPerGroup / 2];  // the even lanes, then the odd
  uint16_t next[kLanesPerGroup];
  uint16_t context[kLanesPerGroup];  // in the high byte
};

struct Lanes {
  // In a round, each lane writes this many tokens. Where its bits run out or hold no code, it writes a 0 at its next
  // position and stays there.
  int tokens_per_round;
  int count;                                                        // of the lanes in use
  int rounds[kMostLanes];                                           // that each has run
  GroupState states[kMostRounds + 1][kMostLanes / kLanesPerGroup];  // before each round, and after the last

  // The rounds in which a lane read nothing. It then went on as if a marker followed.
  int stall_counts[kMostLanes];
  uint16_t stalls[kMostLanes][kMostRounds];

  // The overrun also keeps the lanes out of each other's cache sets.
  using Tokens = Token[kMostTokens + kTokenOverrun];
  alignas(64) Tokens tokens[kMostLanes];
};

static inline State state_of(const GroupState* groups, unsigned lane) {
  const GroupState& group = groups[lane / kLanesPerGroup];
  const unsigned i = lane % kLanesPerGroup;
  return {group.bit[i % 2][i / 2], group.next[i], uint8_t(group.context[i] >> 8)};
}

static inline State state_of(const Lanes& lanes, int lane, int round) { return state_of(lanes.states[round], lane); }

static inline void set_state(GroupState* groups, unsigned lane, State state) {
  GroupState& group = groups[lane / kLanesPerGroup];
  const unsigned i = lane % kLanesPerGroup;
  group.bit[i % 2][i / 2] = state.bit;
  group.next[i] = state.next;
  group.context[i] = uint16_t(state.context << 8);
}

// Starts `count` lanes at even distances in a chunk of `bits` bits, and gives each the bit that it should reach.
static inline void share_out(uint32_t bits, State first, int count, int tokens_per_round, Lanes& lanes, GroupState* goals,
                             uint32_t overlap = kOverlapBits) {
  constexpr uint32_t kLeastBits = 6144;  // a shorter chunk ends before its lanes would be in step
  const uint32_t share = bits < kLeastBits ? bits : bits / count + 1;
  const auto at = [&](uint32_t bit) { return State{bit < bits ? bit : bits, 0, 0}; };
  lanes.count = count, lanes.tokens_per_round = tokens_per_round;
  for (int lane = 0; lane < count; ++lane) {
    set_state(lanes.states[0], lane, lane == 0 ? first : at(lane * share));
    set_state(goals, lane, at((lane + 1) * share + overlap));
    lanes.stall_counts[lane] = 0;
  }
}

// Right if the lane is in step and has reached a marker, and as good a guess as any if not.
static inline State after_stall(uint32_t bit) { return {(bit + 7) / 8 * 8 + Chunk::kMarkerBits, 0, 0}; }

// Notes that a lane read nothing in this round. False means that it is past the chunk, and will stall for good.
static inline bool restart(Lanes& lanes, int lane, int round, uint32_t bits) {
  const State guess = after_stall(state_of(lanes, lane, round).bit);
  lanes.stalls[lane][lanes.stall_counts[lane]++] = uint16_t(round);
  set_state(lanes.states[round + 1], lane, guess);
  return guess.bit < bits;
}

}  // namespace pixfeed::jpeg
