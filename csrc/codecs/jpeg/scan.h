// The true sequence of a baseline scan's tokens, and the only judge of whether the entropy-coded data is regular.
//
// It decodes symbol by symbol until its state equals one that a lane recorded, and then takes that lane's tokens
// whole. A lane that never falls into step is never taken, and costs only time.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "codecs/jpeg/huffman/chunk.h"
#include "codecs/jpeg/huffman/lanes.h"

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
  static constexpr int kBridgeTokens = 256;

  void next_chunk();
  void seek_lane();
  Run follow_lane();
  Run bridge();
  Run move_to(State state, uint16_t start, const Token* begin, const Token* end);
  Run stop_at_end(uint16_t start, const Token* begin, const Token* end);
  void end_interval();

  const Header* header_;
  State state_;
  int64_t position_, interval_end_, interval_length_, scan_end_;  // in coefficients

  // The recorded state to meet next, where it is found, and that lane's next stall.
  int lane_, round_, stall_;
  State target_;

  // Each buffer is an allocation of its own, so that a sanitizer sees its edges. The large ones are not zeroed, so
  // that pages that are never needed are never touched.
  Chunk chunk_;
  std::vector<Token> bridge_ = std::vector<Token>(kBridgeTokens + kTokenOverrun);
  const std::unique_ptr<Codes> codes_{new Codes};
  const std::unique_ptr<Lanes> lanes_{new Lanes};
};

}  // namespace pixfeed::jpeg
