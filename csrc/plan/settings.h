// What Python tells the planner of a step, and what the planner tells Python of a sample.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/image/pad_mode.h"
#include "base/image/view.h"

namespace pixfeed::plan {

// Named numbers, words and nested settings, all of them checked already.
// Asking for a name that is absent, or for the wrong type, is a fault of pixfeed's and throws std::logic_error.
class Settings {
 public:
  // One value is a list of one. None is left out.
  struct Entry {
    std::string name;
    std::vector<double> numbers;
    std::vector<std::string> words;
    std::vector<Settings> children;
  };

  void add(Entry entry) { entries_.push_back(std::move(entry)); }
  bool has(std::string_view name) const { return find(name) != nullptr; }

  const std::vector<double>& numbers(std::string_view name) const { return at(name).numbers; }
  const std::vector<std::string>& words(std::string_view name) const { return at(name).words; }
  const std::vector<Settings>& children(std::string_view name) const { return at(name).children; }

  double number(std::string_view name, size_t index = 0) const { return numbers(name).at(index); }
  double number_or(std::string_view name, double usual) const { return has(name) ? number(name) : usual; }
  std::vector<double> numbers_or(std::string_view name, std::vector<double> usual) const { return has(name) ? numbers(name) : usual; }
  int64_t integer(std::string_view name, size_t index = 0) const;
  bool flag(std::string_view name) const { return has(name) && number(name) != 0; }
  const std::string& word(std::string_view name) const { return words(name).at(0); }

  // (height, width); one number is a square.
  Size size(std::string_view name) const { return {integer(name), integer(name, numbers(name).size() - 1)}; }

  // The enumerator at the word's position among `choices`.
  template <class Enum> Enum choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
    return static_cast<Enum>(position(word(name), choices));
  }

  PadMode pad_mode(std::string_view name) const { return choice<PadMode>(name, {"constant", "edge", "reflect", "symmetric", "wrap"}); }

  static int position(std::string_view word, std::initializer_list<std::string_view> choices);

 private:
  const Entry* find(std::string_view name) const;
  const Entry& at(std::string_view name) const;

  std::vector<Entry> entries_;
};

using Integers = std::vector<int64_t>;

// A number for each pixel, row after row.
struct Grid {
  int64_t width;
  std::vector<float> values;
};

using Argument = std::variant<bool, int64_t, double, std::string, Integers, std::vector<double>, Grid>;
using Arguments = std::vector<std::pair<const char*, Argument>>;
// What a sample gets, as calls of pixfeed's public functions. It is written only for Pipeline.operations.
using Calls = std::vector<std::pair<const char*, Arguments>>;

}  // namespace pixfeed::plan
