// The scans of a progressive file (T.81, annex G): what each one codes, and its data without stuffed zeros.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "codecs/jpeg/header.h"

namespace pixfeed::jpeg {

struct ScriptedScan {
  int component_count;
  int components[3];
  Bytes codes[3];        // for each of those; a refinement of DCs has none
  int first, last;       // the band of coefficients, in zigzag order
  int shift;             // the lowest bit of their values that it gives
  bool refining;         // earlier scans gave the bits above that one
  int restart_interval;  // in MCUs, or in blocks where it has one component; 0 for none
  size_t first_interval, end_interval;
};

class Script {
 public:
  // A reader that has gone wrong may pass the end of the data by one MCU, which takes fewer bytes than this.
  static constexpr int kTrailingBytes = 512;
  // Each scan is a pass over the image, and has its own code table. Encoders write about ten.
  static constexpr size_t kMostScans = 128;

  // Throws Declined, unless the scans give every bit of every coefficient, once and in order, and then the file ends.
  void read(const Header& header);

  const std::vector<ScriptedScan>& scans() const { return scans_; }
  const uint8_t* data() const { return data_.get(); }

  // The bit at which a restart interval starts, and the one before it ends. They are numbered through all scans.
  size_t start_of(size_t interval) const { return starts_[interval]; }

  size_t kept_bytes() const { return capacity_ + starts_.capacity() * sizeof(size_t); }

 private:
  ScriptedScan read_scan_header(const Header& header, const ScanTables& tables, Bytes payload);
  void copy_coded_data(Bytes& rest);

  std::vector<ScriptedScan> scans_;
  std::vector<size_t> starts_;
  std::unique_ptr<uint8_t[]> data_;
  size_t capacity_ = 0;
  int8_t lowest_bits_[3][64];  // of each coefficient so far, or -1 before its first scan
};

}  // namespace pixfeed::jpeg
