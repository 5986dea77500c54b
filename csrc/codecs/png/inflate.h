// Inflates the zlib stream in a file's IDAT chunks, a piece at a time. Anything irregular throws Declined.
#pragma once

#include "codecs/png/header.h"
#include "codecs/png/kernels.h"

// The fuzzer makes this small, so that short files reach the code for long ones.
#ifndef PIXFEED_PNG_PIECE_BYTES
#define PIXFEED_PNG_PIECE_BYTES 32768
#endif

namespace pixfeed::png {

class Inflater {
 public:
  void start(const Kernels& kernels, Bytes chunks);

  // Gives the next bytes, or with a null `out` passes over them.
  void read(uint8_t* out, size_t size);

  // Requires that the stream and the chunks end here, and that the checksum holds.
  void finish();

 private:
  static constexpr size_t kLongestHeader = 512;  // of a block, with room for a load at its end
  static constexpr size_t kInput = kLongestHeader + PIXFEED_PNG_PIECE_BYTES;
  static constexpr size_t kHistory = 32768, kOutput = 4 * PIXFEED_PNG_PIECE_BYTES;

  enum class Next { block_header, stored_bytes, symbols, checksum };

  void top_up_input();
  uint32_t peek() const;
  uint32_t take(int bits);
  void produce();
  void read_block_header();
  void use_fixed_codes();
  void read_codes();
  void copy_stored(const uint8_t* limit);
  void decode_symbols(uint8_t* limit);
  void end_block() { next_ = is_last_block_ ? Next::checksum : Next::block_header; }

  const Kernels* kernels_;
  Bytes chunks_, body_;           // not yet in input_
  size_t position_, input_size_;  // in bits and in bytes
  size_t block_start_;            // in bytes of the stream that are left
  uint8_t *taken_, *produced_;    // in window_
  uint32_t adler_;
  Next next_;
  bool is_last_block_, has_fixed_codes_;
  size_t stored_left_;
  Codes codes_;
  // The chunks' bodies are joined here, so that the loop over symbols needs no care at their ends.
  const std::unique_ptr<uint8_t[]> input_storage_ = std::make_unique<uint8_t[]>(kInput + kLongestHeader);
  const std::unique_ptr<uint8_t[]> window_storage_{new uint8_t[kHistory + kOutput + Symbols::kOutputSlack]};
  uint8_t *const input_ = input_storage_.get(), *const window_ = window_storage_.get();
};

}  // namespace pixfeed::png
