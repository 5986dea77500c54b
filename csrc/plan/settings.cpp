#include "plan/settings.h"

#include <algorithm>

#include "plan/errors.h"
#include "plan/sizes.h"

namespace pixfeed::plan {

int64_t Settings::integer(std::string_view name, size_t index) const { return truncated(number(name, index)); }

int Settings::position(std::string_view word, std::initializer_list<std::string_view> choices) {
  const auto found = std::find(choices.begin(), choices.end(), word);
  if (found == choices.end()) throw std::logic_error(message("the engine does not know '", word, "'"));
  return static_cast<int>(found - choices.begin());
}

const Settings::Entry* Settings::find(std::string_view name) const {
  for (const Entry& entry : entries_)
    if (entry.name == name) return &entry;
  return nullptr;
}

const Settings::Entry& Settings::at(std::string_view name) const {
  if (const Entry* entry = find(name)) return *entry;
  throw std::logic_error(message("a step's description lacks '", name, "'"));
}

}  // namespace pixfeed::plan
