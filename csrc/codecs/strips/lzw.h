// TIFF's LZW (TIFF 6.0, section 13).
#pragma once

#include "codecs/codec.h"

namespace pixfeed::strips {

// Every string in the table has been written before, so an entry is only a place in the output and a length.
class Lzw {
 public:
  explicit Lzw(size_t most_bytes);  // below 2^31

  // Gives the first `size` bytes. Throws Declined for a bad code, or if the data ends sooner.
  void decode(codec::Bytes coded, size_t size);

  // Followed by interleaved::kReadSlack bytes that may be read.
  uint8_t* output() { return memory_.get() + kSingleBytes; }

 private:
  static constexpr uint32_t kSingleBytes = 256, kClear = 256, kFirstFree = 258, kCodes = 4096;

  struct Entry {
    uint32_t start, length;
  };

  const std::unique_ptr<uint8_t[]> memory_;  // the strings of one byte, then the output
  Entry table_[kCodes + 1];
};

}  // namespace pixfeed::strips
