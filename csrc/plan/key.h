// What a sample's random numbers are a function of. engine/keys.py has the same tuple.
#pragma once

#include <cstdint>
#include <string>

namespace pixfeed::plan {

struct Key {
  std::string seed = "0";  // in decimal, since it may be any integer
  int64_t epoch = 0;
  int64_t index = 0;  // a sample that is repeated within an epoch takes one past the dataset's
  int view = 0;

  Key of_view(int number) const { return {seed, epoch, index, number}; }
};

}  // namespace pixfeed::plan
