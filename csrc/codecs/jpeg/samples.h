// A window's rows of Y, Cb and Cr. Only the blocks under the window are transformed.
#pragma once

#include <cstdint>
#include <vector>

#include "codecs/jpeg/blocks.h"
#include "codecs/jpeg/kernels/kernels.h"
#include "codecs/jpeg/progressive.h"
#include "kernels/resample/row_reader.h"

namespace pixfeed::jpeg {

// Holds all the working memory, and is meant to be used again: start() resets it.
// Any method may throw Declined.
class Samples {
 public:
  void start(const Header& header, int reduce, const Window& window);

  // Each call has a larger y than the one before. Valid until the next call; a grey image has only `y`.
  YCbCrRow row(int y);

  void finish() { header_->progressive ? progressive_.finish() : baseline_.finish(); }

  // The part of the working memory that grows with the file.
  size_t kept_bytes() const { return progressive_.kept_bytes(); }

 private:
  enum class Doubling { none, repeat, across, across_and_down };

  // One component's samples in the last MCU row or two.
  struct Plane {
    uint8_t* origin;
    ptrdiff_t stride;
    int block_size, mcu_width, mcu_height;
  };

  void choose_sizes(int reduce);
  void lay_out_planes();
  void decode_mcu_row(int mcu_row);
  void transform_baseline(int mcu_row);
  void transform_progressive(int mcu_row);
  void transform(int component, int block_row, int block_column, Block* blocks, int count, int to_second, int to_third);
  void repeat_chroma_edges(int mcu_row);
  uint8_t* plane_row(int component, int y) const;
  const uint8_t* chroma_row(int component, int y);
  int farther_chroma_row(int y) const;

  Block quantizers_[3];
  const Header* header_;
  const Kernels* kernels_;
  Doubling doubling_;
  Plane planes_[3];
  int chroma_height_, chroma_width_;
  int left_, width_;  // of the window, with left_ counted from the first decoded MCU
  int first_mcu_, mcu_count_, kept_mcu_rows_, next_mcu_row_, next_mcu_;
  uint8_t* doubled_[2];
  std::vector<uint8_t> memory_;
  Blocks baseline_;
  Progressive progressive_;
};

}  // namespace pixfeed::jpeg
