// Moves as tuples: the name of a class in ops/moves.py, then its fields.
#pragma once

#include <nanobind/nanobind.h>

#include "plan/moves.h"

namespace pixfeed::bindings {

inline nanobind::tuple as_tuple(Size size) { return nanobind::make_tuple(size.height, size.width); }

inline nanobind::tuple as_tuple(const plan::Scaled& move) {
  const auto ratios = nanobind::make_tuple(as_tuple(Size{move.y.source, move.y.output}), as_tuple(Size{move.x.source, move.x.output}));
  const nanobind::object for_target = move.for_target == move.nearest ? nanobind::none() : nanobind::cast(move.for_target);
  return nanobind::make_tuple("Scaled", as_tuple(move.before), as_tuple(move.after), ratios, move.nearest, for_target);
}

inline nanobind::tuple as_tuple(const plan::Framed& move) {
  constexpr const char* kModes[] = {"constant", "edge", "reflect"};
  return nanobind::make_tuple("Framed", as_tuple(move.before), as_tuple(move.after), as_tuple(Size{move.top, move.left}),
                              kModes[int(move.mode)]);
}

inline nanobind::tuple as_tuple(const plan::Mirrored& move) {
  return nanobind::make_tuple("Mirrored", as_tuple(move.size), as_tuple(move.size), move.axis);
}

inline nanobind::tuple as_tuple(const plan::Warped& move) {
  const auto& m = move.matrix;
  return nanobind::make_tuple("Warped", as_tuple(move.before), as_tuple(move.after),
                              nanobind::make_tuple(m[0], m[1], m[2], m[3], m[4], m[5]));
}

inline nanobind::tuple as_tuple(const plan::Dropped& move) {
  nanobind::list objects;
  for (const int64_t row : move.objects) objects.append(row);
  return nanobind::make_tuple("Dropped", as_tuple(move.size), as_tuple(move.size), nanobind::tuple(objects));
}

using MoveList = nanobind::typed<nanobind::list, nanobind::typed<nanobind::tuple, nanobind::any, nanobind::ellipsis>>;

inline MoveList as_list(const std::vector<plan::Move>& moves) {
  nanobind::list list;
  for (const plan::Move& move : moves) list.append(std::visit([](const auto& each) { return as_tuple(each); }, move));
  return list;
}

}  // namespace pixfeed::bindings
