// A step as Python describes it: named numbers, words and nested settings, all of them checked already.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/image/view.h"

namespace pixfeed::plan {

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
  int64_t integer(std::string_view name, size_t index = 0) const;
  bool flag(std::string_view name) const { return has(name) && number(name) != 0; }
  const std::string& word(std::string_view name) const { return words(name).at(0); }

  // (height, width); one number is a square.
  Size size(std::string_view name) const { return {integer(name), integer(name, numbers(name).size() - 1)}; }

  // The enumerator at the word's position among `choices`.
  template <class Enum> Enum choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
    return static_cast<Enum>(position(word(name), choices));
  }

  static int position(std::string_view word, std::initializer_list<std::string_view> choices);

 private:
  const Entry* find(std::string_view name) const;
  const Entry& at(std::string_view name) const;

  std::vector<Entry> entries_;
};

}  // namespace pixfeed::plan
