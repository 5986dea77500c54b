// The true sequence of a scan's tokens, and the only judge of whether the entropy-coded data is regular.
//
// It decodes symbol by symbol until its state equals one that a lane recorded, and then takes that lane's tokens
// whole. A lane that never falls into step is never taken, and costs only time.
#pragma once

#include <cstdint>

#include "jpeg/chunk.h"
#include "jpeg/lanes.h"
#include "jpeg/tokens.h"

namespace pixfeed::jpeg {

// Consecutive tokens. They span less than half the range of a position.
struct Run {
  const Token *begin, *end;
  uint16_t start;       // the position before the first token, as the tokens count
  int64_t first, last;  // the positions before and after the run, counted from the start of the scan
};

class Scan {
 public:
  void start(const Header& header);

  // Replaces `run`, which stays valid until the next call. False means that the whole scan has proved regular.
  bool next(Run& run);

 private:
  static constexpr int kRoundsPerRun = 240, kBridgeTokens = 256;

  void next_chunk();
  void seek_lane();
  Run follow_lane();
  Run bridge();
  Run move_to(State state, uint16_t start, const Token* begin, const Token* end);
  void end_interval();

  State state_;
  int64_t position_, interval_end_, interval_length_, scan_end_;

  // The first recorded state that is not behind state_, and that lane's next stall.
  int lane_, round_, stall_;
  State target_;

  Token bridge_[kBridgeTokens + kTokenOverrun];
  Codes codes_;
  Chunk chunk_;
  Lanes lanes_;
};

}  // namespace pixfeed::jpeg
