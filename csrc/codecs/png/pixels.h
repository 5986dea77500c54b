// From a stretch of a stored row to the pixels that were asked for.
#pragma once

#include <vector>

#include "codecs/png/header.h"
#include "codecs/interleaved/kernels.h"

namespace pixfeed::png {

class Pixels {
 public:
  // The header must outlive this use.
  void start(const Header& header, codec::Form form, int64_t left, int64_t count);

  void to_pixels(const uint8_t* row, uint8_t* pixels);
  void to_planes(const uint8_t* row, uint8_t* const* planes);

  size_t memory() const { return unpacked_.capacity() + looked_up_.capacity(); }

 private:
  void fill_unpacking_table(int scale);
  void fill_palette();
  void arrange(codec::Form form, int samples, int sample_bytes);
  const uint8_t* whole_bytes(const uint8_t* row);
  void apply_key(const uint8_t* stored, uint8_t* pixels) const;

  const interleaved::Kernels* kernels_;
  const Header* header_;
  size_t left_, count_;
  bool looks_up_, is_copy_;
  interleaved::Arrangement arrangement_;
  int alpha_bytes_;  // at the end of each written pixel, if they depend on the key; otherwise 0
  uint8_t key_[6];   // the transparent colour, as whole_bytes gives it
  uint8_t unpacking_[256][8], palette_[256][4];
  std::vector<uint8_t> unpacked_, looked_up_;
};

}  // namespace pixfeed::png
