#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/tuple.h>

#include "plan/draws.h"

namespace pixfeed::bindings {

using KeyTuple = std::tuple<nanobind::int_, int64_t, int64_t, int>;

inline plan::Key key_of(const KeyTuple& key) {
  const auto& [seed, epoch, index, view] = key;
  return {nanobind::str(seed).c_str(), epoch, index, view};
}

}  // namespace pixfeed::bindings
