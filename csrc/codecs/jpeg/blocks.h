// Turns a baseline scan's tokens into blocks of coefficients, a few MCUs at a time.
#pragma once

#include <cstdint>
#include <vector>

#include "codecs/jpeg/kernels/kernels.h"
#include "codecs/jpeg/scan.h"

namespace pixfeed::jpeg {

class Blocks {
 public:
  void start(const Header& header);

  // The next MCUs' blocks, at most a strip of them, with their DCs predicted. The caller must clear them.
  Block* read(int mcus);

  void skip(int mcus);

  // Checks the rest of the scan.
  void finish();

 private:
  template <class Use> void take_tokens(int mcus, Use use);
  int take_from_interval(int mcus);
  void predict(Block* block, int mcus);

  std::vector<Block> strip_ = std::vector<Block>(kStripBlocks + 1);
  const Kernels* kernels_;
  const Header* header_;
  Run run_;
  int64_t position_;  // of the next block
  int mcus_to_restart_;
  uint16_t predictions_[3];
  Scan scan_;
};

}  // namespace pixfeed::jpeg
