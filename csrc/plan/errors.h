// Why an image cannot be planned. Python turns each kind into its own exception, and adds the image's name.
#pragma once

#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/image/view.h"

namespace pixfeed::plan {

// The image does not suit the steps, as when it is too small for a crop. It may be skipped like a bad file.
struct Unsuitable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The caller's mistake, which is never skipped.
using Mistake = std::invalid_argument;

// Thrown before the memory is allocated.
struct PastLimit : std::length_error {
  using std::length_error::length_error;
};

inline std::ostream& operator<<(std::ostream& out, Size size) { return out << '(' << size.height << ", " << size.width << ')'; }

inline std::ostream& operator<<(std::ostream& out, const std::vector<double>& values) {
  if (values.size() == 1) return out << values[0];
  for (size_t i = 0; i < values.size(); ++i) out << (i ? ", " : "(") << values[i];
  return out << ')';
}

// Joins the parts of a message. Sizes and lists of numbers appear as Python's tuples do.
template <class... Parts> std::string message(const Parts&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out.precision(12);
  (out << ... << parts);
  return out.str();
}

}  // namespace pixfeed::plan
