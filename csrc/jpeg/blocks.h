// Turns a scan's tokens into blocks of coefficients, a few MCUs at a time.
#pragma once

#include <cstdint>
#include <memory>

#include "jpeg/scan.h"
#include "jpeg/tokens.h"

namespace pixfeed::jpeg {

class Blocks {
 public:
  void start(const Header& header);

  // The next MCUs' blocks, at most a strip of them, with their DCs predicted. The caller must clear them.
  Token* read(int mcus);

  void skip(int mcus);

  // Checks the rest of the scan.
  void finish();

  // Laid out for the inverse DCT.
  const int16_t* quantizers(int component) const { return quantizers_[component]; }

 private:
  template <class Use>
  void take_tokens(int mcus, Use use);
  int take_from_interval(int mcus);
  void predict(Token* dc, int mcus);

  struct alignas(64) Strip {
    Token tokens[64 * kStripBlocks];
  };

  const std::unique_ptr<Strip> strip_{new Strip};
  alignas(32) int16_t quantizers_[3][64];
  const Header* header_;
  Run run_;
  int64_t position_;  // of the next block
  int mcus_to_restart_;
  uint16_t predictions_[3];
  Scan scan_;
};

}  // namespace pixfeed::jpeg
