// Moves as tuples: the name of a class in ops/moves.py, then its fields.
#pragma once

#include <nanobind/nanobind.h>

#include "batch/sample.h"

namespace pixfeed::bindings {

inline nanobind::tuple as_tuple(Size size) { return nanobind::make_tuple(size.height, size.width); }

using MoveList = nanobind::typed<nanobind::list, nanobind::typed<nanobind::tuple, nanobind::any, nanobind::ellipsis>>;

MoveList as_list(const std::vector<plan::Move>& moves);

// (rows, boxes, size, pictures): the rows of the target that are left after the output's moves, and their boxes, as the bytes of
// arrays; the output's size; and each picture's size and orientation. None if a move has its own rules for boxes.
nanobind::typed<nanobind::object, nanobind::any> moved_boxes(const batch::Sample& sample, const batch::Output& output);

// The functions that take the classes of ops/moves.py.
void register_moves(nanobind::module_& module);

}  // namespace pixfeed::bindings
