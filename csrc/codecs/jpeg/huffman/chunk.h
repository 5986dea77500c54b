// The entropy-coded data, a chunk at a time, with its stuffed zeros removed (T.81, B.1.1.5).
#pragma once

#include <cstdint>
#include <vector>

#include "codecs/jpeg/header.h"

// The fuzzer also runs with small chunks, so that its small files cross their edges.
#ifndef PIXFEED_JPEG_CHUNK_BYTES
#define PIXFEED_JPEG_CHUNK_BYTES (192 << 10)
#endif

namespace pixfeed::jpeg {

// Each marker becomes 16 ones, which no code begins with, so a decoder stalls at the end of every restart interval.
// More ones follow the chunk.
class Chunk {
 public:
  static constexpr int kMostBytes = PIXFEED_JPEG_CHUNK_BYTES;
  static constexpr int kMarkerBits = 16;

  void start(Bytes scan);

  // Drops the whole bytes before `bit` and reads on. Returns where that bit now is.
  uint32_t advance(uint32_t bit);

  // A symbol that starts here or later may go on in the next chunk.
  uint32_t safe_bits() const { return ended_ ? UINT32_MAX : bits() < 32 ? 0 : bits() - 32; }

  // Passes the next marker, which must follow `bit` after padding alone. Returns the bit after it.
  uint32_t pass_marker(uint32_t bit);

  // Whether that is so.
  bool is_at_marker(uint32_t bit) const { return passed_ < markers_.size() && markers_[passed_] == (bit + 7) / 8 * 8; }

  // Reads on to the end-of-image marker, which must be the next, and passes it. Returns the data from `byte` on.
  std::vector<uint8_t> take_rest(uint32_t byte);

  // Whether the end-of-image marker has been passed.
  bool finished() const { return ended_ && passed_ == markers_.size(); }

  const uint8_t* data() const { return data_.data(); }
  uint32_t bits() const { return 8 * size_; }

 private:
  // Room for the end of the chunk before, a last marker, and the ones that a lane may read after that.
  static constexpr int kSlack = 64, kTrailingOnes = 32;

  void read_marker();

  const uint8_t *source_, *source_end_;
  std::vector<uint32_t> markers_;  // the bits at which they start
  size_t passed_;
  int next_restart_;
  bool ended_;
  uint32_t size_;
  std::vector<uint8_t> data_ = std::vector<uint8_t>(kMostBytes + kSlack);
};

}  // namespace pixfeed::jpeg
