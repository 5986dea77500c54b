// Random numbers as a pure function of a sample's key. Stored loader states rely on them: they must never change.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace pixfeed::plan {

// engine/keys.py has the same tuple.
struct Key {
  std::string seed = "0";  // in decimal, since it may be any integer
  int64_t epoch = 0;
  int64_t index = 0;  // a sample that is repeated within an epoch takes one past the dataset's
  int view = 0;

  Key of_view(int number) const { return {seed, epoch, index, number}; }
};

// Block b of a stream is the first 16 little-endian words of SHAKE-128 of "<name> <b>,<key>", used last to first.
// A key is written "<seed>,<epoch>,<index>"; a view after the first adds ",view <number>".
class Draws {
 public:
  Draws(std::string name, Key key) : name_(std::move(name)), key_(std::move(key)) {}

  uint64_t word();
  double uniform(double low = 0, double high = 1) { return low + (high - low) * double(word() >> 11) * 0x1p-53; }
  // From 0 to count - 1, for a count under 2**32.
  int64_t below(int64_t count);
  // Both bounds are included.
  int64_t between(int64_t least, int64_t most) { return least + below(most - least + 1); }
  double normal();
  // The place of one of `weights`, in proportion. At least one is above zero.
  size_t weighted(const std::vector<double>& weights);
  // Every value of 0 to count - 1, in a random order.
  std::vector<int64_t> shuffled(int64_t count);
  template <class Item> const Item& one_of(const std::vector<Item>& items) { return items[size_t(below(int64_t(items.size())))]; }

  const Key& key() const { return key_; }

 private:
  static constexpr int kBlockWords = 16;

  std::string name_;
  Key key_;
  int blocks_ = 0, left_ = 0;
  uint64_t block_[kBlockWords] = {};
};

}  // namespace pixfeed::plan
