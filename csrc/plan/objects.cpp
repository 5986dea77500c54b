#include "plan/objects.h"

#include <algorithm>
#include <cmath>

#include "plan/sizes.h"

namespace pixfeed::plan {
namespace {

Box moved(const Box& box, const Scaled& move) {
  const auto scaled = [](double value, Ratio ratio) { return value * double(ratio.output) / double(ratio.source); };
  return {scaled(box.x1, move.x), scaled(box.y1, move.y), scaled(box.x2, move.x), scaled(box.y2, move.y)};
}

Box moved(const Box& box, const Framed& move) {
  const double left = double(move.left), top = double(move.top);
  return Box{box.x1 - left, box.y1 - top, box.x2 - left, box.y2 - top}.clipped(move.after);
}

Box moved(const Box& box, const Mirrored& move) {
  const double width = double(move.size.width), height = double(move.size.height);
  return move.axis ? Box{width - box.x2, box.y1, width - box.x1, box.y2} : Box{box.x1, height - box.y2, box.x2, height - box.y1};
}

// The box round where `map` takes the four corners.
template <class Map> Box bounds_of(const Box& box, Map map) {
  Box bounds{HUGE_VAL, HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
  for (const double x : {box.x1, box.x2}) {
    for (const double y : {box.y1, box.y2}) {
      const auto [u, v] = map(x, y);
      bounds = {std::min(bounds.x1, u), std::min(bounds.y1, v), std::max(bounds.x2, u), std::max(bounds.y2, v)};
    }
  }
  return bounds;
}

Box moved(const Box& box, const Warped& move) {
  const auto forward = [&](double x, double y) {
    const auto [a, b, c, d, e, f] = move.matrix;
    const double determinant = a * e - b * d;
    return std::pair{(x * e - y * b + (b * f - c * e)) / determinant, (y * a - x * d + (c * d - a * f)) / determinant};
  };
  return bounds_of(box, forward).clipped(move.after);
}

Box moved(const Box& box, const Transposed&) { return {box.y1, box.x1, box.y2, box.x2}; }

// The other kinds move nothing.
template <class Kind> Box moved(const Box& box, const Kind&) { return box; }

template <class Kind> void apply(const Kind& move, Objects& objects) {
  for (Object& object : objects) object.box = moved(object.box, move);
}

void apply(const Remapped& move, Objects& objects) {
  std::vector<Box> boxes;
  for (const Object& object : objects) boxes.push_back(object.box);
  boxes = remapped_boxes(boxes, move);
  for (size_t i = 0; i < boxes.size(); ++i) objects[i].box = boxes[i].clipped(move.after);
}

void apply(const Dropped& move, Objects& objects) {
  for (Object& object : objects)
    if (std::binary_search(move.objects.begin(), move.objects.end(), object.number)) object.box = {};
}

void remove_empty(Objects& objects) {
  const auto is_empty = [](const Object& object) { return !(object.box.width() > 0 && object.box.height() > 0); };
  objects.erase(std::remove_if(objects.begin(), objects.end(), is_empty), objects.end());
}

}  // namespace

Box Box::clipped(Size size) const {
  const auto within = [](double value, int64_t length) { return std::clamp(value, 0.0, double(length)); };
  return {within(x1, size.width), within(y1, size.height), within(x2, size.width), within(y2, size.height)};
}

std::vector<Box> remapped_boxes(const std::vector<Box>& boxes, const Remapped& move) {
  std::vector<Box> result;
  if (move.mapping.is_matrix()) {
    const remap::Terms forward = remap::inverse(move.mapping.terms);
    for (const Box& box : boxes) {
      result.push_back(bounds_of(box, [&](double x, double y) {
        const remap::Point point = remap::mapped(forward, {x - 0.5, y - 0.5});
        return std::pair{point.x + 0.5, point.y + 0.5};
      }));
    }
    return result;
  }
  std::vector<Window> windows;
  for (const Box& given : boxes) {
    const Box box = given.area() > 0 ? given.clipped(move.before) : Box{};
    const auto pixels = [](double low, double high) { return high > low ? std::max<int64_t>(rounded(high) - rounded(low), 1) : 0; };
    windows.push_back({rounded(box.y1), rounded(box.x1), pixels(box.y1, box.y2), pixels(box.x1, box.x2)});
  }
  for (const remap::Cover& cover : remap::covers_of(move.mapping, move.after, windows)) result.push_back(as_box(cover.bounds));
  return result;
}

Box as_box(const Window& window) {
  return {double(window.left), double(window.top), double(window.left + window.width), double(window.top + window.height)};
}

Objects objects_in(Size image, const std::vector<Box>& boxes) {
  Objects objects;
  for (const Box& box : boxes) objects.push_back({int64_t(objects.size()), box.clipped(image)});
  remove_empty(objects);
  return objects;
}

Objects after_moves(Objects objects, const std::vector<Move>& moves) {
  for (const Move& move : moves) {
    std::visit([&](const auto& each) { apply(each, objects); }, move);
    remove_empty(objects);
  }
  return objects;
}

}  // namespace pixfeed::plan
