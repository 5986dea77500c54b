// Turns the scans of a progressive file into blocks of coefficients, one row of MCUs at a time.
//
// All scans advance together, each from its own place in the file. So only one row of coefficients is ever held, and
// it stays in the cache. Outside the window a block is only a mask of its non-zero coefficients, which is all that the
// later scans need to find their way.
#pragma once

#include <cstdint>
#include <vector>

#include "codecs/jpeg/kernels/kernels.h"
#include "codecs/jpeg/huffman/symbols.h"

namespace pixfeed::jpeg {

// Any method may throw Declined.
class Progressive {
 public:
  // The window is `mcu_count` MCUs wide.
  void start(const Header& header, int first_mcu, int mcu_count);

  // Each call has a larger row than the one before.
  void read(int mcu_row);

  // The window's part of a row of blocks in that row of MCUs. The caller must clear them.
  Block* blocks(int component, int row) const { return line(component, row).blocks; }

  // Checks the rest of every scan.
  void finish();

  size_t kept_bytes() const { return script_.kept_bytes() + blocks_.capacity() * sizeof(Block); }

 private:
  // One row of a component's blocks.
  struct Line {
    uint64_t* masks;
    uint16_t* dcs;
    Block* blocks;
    int begin, end;  // of the window
  };

  const Line& line(int component, int row) const { return lines_[component ? 1 + component : row]; }
  int across(int component) const { return component ? 1 : header_->across; }
  int down(int component) const { return component ? 1 : header_->down; }

  void lay_out_lines(int first_mcu, int mcu_count);
  void start_readers();
  void decode_row(bool wanted);
  void decode_alone(ScanReader& reader, bool wanted);
  void decode_dcs(ScanReader& reader, int row, int columns);
  int take_from_interval(ScanReader& reader, int units);
  void start_interval(ScanReader& reader, size_t interval);

  const Header* header_;
  const Kernels* kernels_;
  int next_row_;
  Line lines_[4] = {};  // two of luma, then Cb and Cr
  Script script_;
  std::vector<Symbols> symbols_;
  std::vector<ScanReader> readers_;
  std::vector<uint64_t> masks_;
  std::vector<uint16_t> dcs_;
  std::vector<Block> blocks_;
};

}  // namespace pixfeed::jpeg
