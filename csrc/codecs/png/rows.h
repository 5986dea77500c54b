// Inflates and unfilters an image's rows in order, holding only a band of them. Anything irregular throws Declined.
#pragma once

#include <vector>

#include "codecs/png/inflate.h"

namespace pixfeed::png {

class Rows {
 public:
  // Only what lies above `bottom` and left of `right` is unfiltered.
  void start(const Kernels& kernels, const Header& header, int64_t bottom, int64_t right);

  // Row y as stored, valid until the next call, which must have a larger y. It is followed by kReadSlack bytes.
  const uint8_t* row(int64_t y);

  // Checks the rest of the file.
  void finish();

  size_t memory() const { return storage_.capacity(); }

 private:
  uint8_t read_row(uint8_t* row);
  void read_band();

  const Kernels* kernels_;
  int64_t height_, bottom_, next_;  // next_ is the row after the band
  size_t stored_size_, needed_size_;
  int step_, count_;
  uint8_t* rows_[kMostBandRows + 1];  // the one above the band, then the band
  uint8_t* spare_;
  std::vector<uint8_t> storage_;
  Inflater inflater_;
};

}  // namespace pixfeed::png
