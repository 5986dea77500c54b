#include "bindings/moves.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>

#include "plan/plan.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace pixfeed::bindings {
namespace {

using namespace plan;
using bindings::as_tuple;
using resample::Sampling;
using Coordinates = nb::ndarray<double, nb::c_contig, nb::device::cpu>;
template <class Number, size_t Length> using Rows = std::vector<std::array<Number, Length>>;

const std::initializer_list<std::string_view> kMappings = {"affine", "perspective", "lens", "fields"};

template <class Values> nb::tuple listed(const Values& values) { return nb::tuple(nb::cast(values)); }
template <class Value> nb::bytes as_bytes(const std::vector<Value>& values) {
  return nb::bytes(values.data(), sizeof(Value) * values.size());
}

template <class... Fields> nb::tuple record(const char* name, Size before, Size after, Fields... fields) {
  return nb::make_tuple(name, as_tuple(before), as_tuple(after), fields...);
}

nb::tuple as_tuple(const Scaled& move) {
  const auto ratios = nb::make_tuple(as_tuple(Size{move.y.source, move.y.output}), as_tuple(Size{move.x.source, move.x.output}));
  return record("Scaled", move.before, move.after, ratios, move.nearest,
                move.for_target == move.nearest ? nb::none() : nb::cast(move.for_target));
}

nb::tuple as_tuple(const Framed& move) {
  return record("Framed", move.before, move.after, as_tuple(Size{move.top, move.left}), kPadModeNames[int(move.mode)]);
}

nb::tuple as_tuple(const Mirrored& move) { return record("Mirrored", move.size, move.size, move.axis); }
nb::tuple as_tuple(const Transposed& move) { return record("Transposed", move.before, {move.before.width, move.before.height}); }
nb::tuple as_tuple(const Warped& move) { return record("Warped", move.before, move.after, listed(move.matrix)); }
nb::tuple as_tuple(const Dropped& move) { return record("Dropped", move.size, move.size, listed(move.objects)); }
nb::tuple as_tuple(const BoxRules& move) { return nb::tuple(record("BoxRules", move.size, move.size) + listed(move.limits)); }

nb::tuple as_tuple(const Holes& move) {
  nb::list boxes;
  for (const auto& [top, left, height, width] : move.windows) boxes.append(nb::make_tuple(left, top, left + width, top + height));
  return record("Holes", move.size, move.size, nb::tuple(boxes), move.fills_masks);
}

nb::tuple as_tuple(const Remapped& move) {
  nb::list fields;
  for (size_t axis = 0; axis < 2 && move.mapping.fields; ++axis) {
    const remap::Field& field = (*move.mapping.fields)[axis];
    fields.append(nb::make_tuple(as_bytes(field.rows), as_bytes(field.first), as_bytes(field.weights), field.displaces));
  }
  return record("Remapped", move.before, move.after, kMappings.begin()[int(move.mapping.kind)].data(), listed(move.mapping.terms),
                kPadModeNames[int(move.border)], nb::tuple(fields));
}

nb::tuple as_tuple(const Grouped& move) {
  return record("Grouped", move.size, move.size, move.count, interpolation_name(move.mask_interpolation), listed(move.mask_fill),
                move.point_scale, move.point_turn, listed(move.box_matrix), move.method);
}

Size size_from(nb::handle pair) { return {nb::cast<int64_t>(pair[0]), nb::cast<int64_t>(pair[1])}; }
Ratio ratio_from(nb::handle pair) { return {size_from(pair).height, size_from(pair).width}; }

PadMode mode_from(nb::handle name) {
  return PadMode(Settings::position(nb::cast<const char*>(name), {"constant", "edge", "reflect", "symmetric", "wrap"}));
}

template <class Value> std::vector<Value> values_from(nb::handle given) {
  const auto bytes = nb::cast<nb::bytes>(given);
  std::vector<Value> values(bytes.size() / sizeof(Value));
  std::memcpy(values.data(), bytes.data(), sizeof(Value) * values.size());
  return values;
}

Remapped remapped_from(nb::handle move) {
  remap::Mapping mapping{remap::Kind(Settings::position(nb::cast<const char*>(move[2]), kMappings)), nb::cast<remap::Terms>(move[3]), {}};
  const auto field = [](nb::handle parts) {
    return remap::Field{values_from<float>(parts[0]), values_from<int32_t>(parts[1]), values_from<float>(parts[2]),
                        nb::cast<bool>(parts[3])};
  };
  using Fields = std::array<remap::Field, 2>;
  if (mapping.kind == remap::Kind::fields) mapping.fields = std::make_shared<Fields>(Fields{field(move[5][0]), field(move[5][1])});
  return {size_from(move[0]), size_from(move[1]), std::move(mapping), mode_from(move[4])};
}

std::vector<Window> windows_of(const Rows<int64_t, 4>& boxes) {
  std::vector<Window> windows;
  for (const auto& [x1, y1, x2, y2] : boxes) windows.push_back({y1, x1, y2 - y1, x2 - x1});
  return windows;
}

// With what decides where pixels go.
Move move_from(nb::handle move) {
  const auto kind = nb::cast<std::string>(move.type().attr("__name__"));
  const Size before = size_from(move[0]), after = size_from(move[1]);
  if (kind == "Scaled")
    return Scaled{before, after, ratio_from(move[2][0]), ratio_from(move[2][1]), nb::cast<Sampling>(move[3]), nb::cast<Sampling>(move[3])};
  if (kind == "Framed") return Framed{before, after, size_from(move[2]).height, size_from(move[2]).width, mode_from(move[3])};
  if (kind == "Mirrored") return Mirrored{before, nb::cast<int>(move[2])};
  if (kind == "Transposed") return Transposed{before};
  if (kind == "Warped") return Warped{before, after, nb::cast<warp::Matrix>(move[2])};
  if (kind == "Remapped") return remapped_from(move);
  if (kind == "Grouped")
    return Grouped{before, nb::cast<int64_t>(move[2]), interpolation_named(nb::cast<const char*>(move[3])), nb::cast<PerChannel>(move[4])};
  if (kind == "Holes") return Holes{before, windows_of(nb::cast<Rows<int64_t, 4>>(move[2])), nb::cast<bool>(move[3])};
  return Dropped{before, {}};
}

Plan following(nb::sequence given, int channels, Dtype dtype, PerChannel fill, std::optional<std::string> interpolation, bool fixed_point) {
  std::vector<Move> moves;
  for (const nb::handle move : given) moves.push_back(move_from(move));
  Following how{{}, std::move(fill), 1, fixed_point};
  if (interpolation) how.rule = ResizeRule{Like::opencv, interpolation_named(*interpolation), false};
  Plan plan(size_from(given[0][0]), channels, dtype, int64_t{1} << 60);
  follow(plan, moves, how);
  plan.finish({});
  return plan;
}

// Calls `work` with the array's values as points or boxes, for each move in the direction's order.
template <class Item, class Work> void change(const Coordinates& array, nb::sequence moves, bool forward, Work work) {
  Item* const first = reinterpret_cast<Item*>(array.data());
  std::vector<Item> items(first, first + array.nbytes() / sizeof(Item));
  for (size_t count = nb::len(moves), k = 0; k < count; ++k) work(items, move_from(moves[forward ? k : count - 1 - k]));
  std::copy(items.begin(), items.end(), first);
}

void map_points(const Coordinates& array, nb::sequence moves, bool forward) {
  change<remap::Point>(array, moves, forward, [&](auto& points, const Move& move) { move_points(points, move, forward); });
}

void map_boxes(const Coordinates& array, nb::sequence moves, bool forward, bool clip) {
  change<Box>(array, moves, forward, [&](auto& boxes, const Move& move) { move_boxes(boxes, move, forward, clip); });
}

Rows<int64_t, 2> first_outputs(nb::handle given, const Rows<int64_t, 4>& boxes) {
  const Remapped move = remapped_from(given);
  Rows<int64_t, 2> result;
  for (const auto& [bounds, column] : remap::covers_of(move.mapping, move.after, windows_of(boxes)))
    result.push_back({column, bounds.height ? bounds.top : -1});
  return result;
}

}  // namespace

MoveList as_list(const std::vector<Move>& moves) {
  nb::list list;
  for (const Move& move : moves) list.append(std::visit([](const auto& each) { return as_tuple(each); }, move));
  return list;
}

nb::typed<nb::object, nb::any> moved_boxes(const batch::Sample& sample, const batch::Output& output) {
  const auto has_own_rules = [](const Move& move) {
    return std::holds_alternative<Grouped>(move) || std::holds_alternative<BoxRules>(move);
  };
  const auto any_has = [&](const std::vector<Move>& moves) { return std::any_of(moves.begin(), moves.end(), has_own_rules); };
  if (any_has(output.moves)) return nb::none();
  for (const Picture& picture : output.cursor.pictures)
    if (any_has(picture.path)) return nb::none();
  const bool is_combined = !sample.roles.empty();  // then the planner has kept track of them
  const Objects objects = is_combined
                              ? output.cursor.objects
                              : after_moves(objects_in(sample.inputs[output.input].size, sample.target.value().boxes), output.moves);
  std::vector<int64_t> rows;
  std::vector<Box> boxes;
  for (const auto& [number, box] : objects) rows.push_back(number), boxes.push_back(box.clipped(output.form.size));
  nb::list pictures;
  for (size_t i = 0; i < sample.inputs.size(); ++i)
    if (is_combined || i == output.input) pictures.append(nb::make_tuple(as_tuple(sample.inputs[i].size), sample.inputs[i].orientation));
  return nb::make_tuple(as_bytes(rows), nb::bytearray(boxes.data(), sizeof(Box) * boxes.size()), as_tuple(output.form.size), pictures);
}

void register_moves(nb::module_& module) {
  module.def("following", &following, "moves"_a, "channels"_a, "dtype"_a, "fill"_a, "interpolation"_a.none(), "fixed_point"_a,
             "The plan for a picture that makes these moves, with one of OpenCV's filters or, without one, as a mask.");
  module.def("inverse_matrix", &remap::inverse, "terms"_a);
  module.def("map_points", &map_points, "points"_a.noconvert(), "moves"_a, "forward"_a, "In place.");
  module.def("map_boxes", &map_boxes, "boxes"_a.noconvert(), "moves"_a, "forward"_a, "clip"_a, "In place.");
  module.def("first_outputs", &first_outputs, "move"_a, "boxes"_a,
             "The (x, y) of the first output pixel that shows part of each box. y is -1 where none does.");
}

}  // namespace pixfeed::bindings
