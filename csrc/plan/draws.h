// Random numbers as a pure function of a sample's key. Stored loader states rely on them: they must never change.
#pragma once

#include <cstdint>
#include <string>

#include "plan/key.h"

namespace pixfeed::plan {

// Block b of a stream is the first 16 little-endian words of SHAKE-128 of "<name> <b>,<key>", used last to first.
// A key is written "<seed>,<epoch>,<index>"; a view after the first adds ",view <number>".
class Draws {
 public:
  Draws(std::string name, Key key) : name_(std::move(name)), key_(std::move(key)) {}

  uint64_t word();
  double uniform(double low = 0, double high = 1) { return low + (high - low) * double(word() >> 11) * 0x1p-53; }
  // From 0 to count - 1, for a count under 2**32.
  int64_t below(int64_t count);

  const Key& key() const { return key_; }

 private:
  static constexpr int kBlockWords = 16;

  std::string name_;
  Key key_;
  int blocks_ = 0, left_ = 0;
  uint64_t block_[kBlockWords] = {};
};

}  // namespace pixfeed::plan
