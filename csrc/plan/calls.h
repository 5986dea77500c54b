// What a sample gets, as calls of pixfeed's public functions. It is written only for Pipeline.operations.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace pixfeed::plan {

using Integers = std::vector<int64_t>;

// A number for each pixel, row after row.
struct Grid {
  int64_t width;
  std::vector<float> values;
};

using Argument = std::variant<bool, int64_t, double, std::string, Integers, std::vector<double>, Grid>;
using Arguments = std::vector<std::pair<const char*, Argument>>;
using Calls = std::vector<std::pair<const char*, Arguments>>;

}  // namespace pixfeed::plan
