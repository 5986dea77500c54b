// Huffman decoding from many places in a chunk at once, one in each lane of a vector.
//
// A lane starts at a guess and soon falls into step with the true sequence of symbols. Nothing here judges the file:
// a lane only records which tokens follow from each state that it passes, and Scan picks out the true ones.
#pragma once

#include <cstdint>

#include "jpeg/chunk.h"
#include "jpeg/codes.h"

namespace pixfeed::jpeg {

constexpr int kLanesPerGroup = 16, kGroups = 2, kLanes = kLanesPerGroup * kGroups;

// In a round, each lane loads 64 bits and writes this many tokens. Where its bits run out or hold no code, it writes
// a 0 at its next position and stays there.
constexpr int kTokensPerRound = 4;

// Enough for symbols of two bits. Whatever a lane has not reached by then is decoded as a single stream.
constexpr int kMostRounds = Chunk::kMostBytes * 8 / kLanes / kTokensPerRound / 2;

// Tokens that may be read, and are ignored, after the last one of a run.
constexpr int kTokenOverrun = 16;

// The states of a group's lanes, laid out as the vectors hold them.
struct alignas(32) GroupState {
  uint32_t bit[2][kLanesPerGroup / 2];  // the even lanes, then the odd
  uint16_t next[kLanesPerGroup];
  uint16_t context[kLanesPerGroup];  // in the high byte
};

struct Lanes {
  int rounds;
  GroupState states[kMostRounds + 1][kGroups];  // before each round, and after the last

  // The rounds in which a lane read nothing. It then went on as if a marker followed.
  int stall_counts[kLanes];
  uint16_t stalls[kLanes][kMostRounds];

  // The overrun also keeps the lanes out of each other's cache sets.
  alignas(64) Token tokens[kLanes][kMostRounds * kTokensPerRound + kTokenOverrun];
};

static inline State state_of(const Lanes& lanes, int lane, int round) {
  const GroupState& group = lanes.states[round][unsigned(lane) / kLanesPerGroup];
  const unsigned i = unsigned(lane) % kLanesPerGroup;
  return {group.bit[i % 2][i / 2], group.next[i], uint8_t(group.context[i] >> 8)};
}

// Shares out a chunk of `bits` bits. The first lane starts from `first`.
void run_lanes(const Codes& codes, const uint8_t* data, uint32_t bits, State first, Lanes& lanes);

}  // namespace pixfeed::jpeg
