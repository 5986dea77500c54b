// Moves as tuples: the name of a class in ops/moves.py, then its fields.
#pragma once

#include <nanobind/nanobind.h>

#include "plan/moves.h"

namespace pixfeed::bindings {

inline nanobind::tuple as_tuple(Size size) { return nanobind::make_tuple(size.height, size.width); }

using MoveList = nanobind::typed<nanobind::list, nanobind::typed<nanobind::tuple, nanobind::any, nanobind::ellipsis>>;

MoveList as_list(const std::vector<plan::Move>& moves);

// The functions that take the classes of ops/moves.py.
void register_moves(nanobind::module_& module);

}  // namespace pixfeed::bindings
