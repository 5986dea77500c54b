#include "plan/objects.h"

#include <algorithm>
#include <cmath>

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

Box moved(const Box& box, const Warped& move) {
  const auto [a, b, c, d, e, f] = move.matrix;
  const double determinant = a * e - b * d;
  Box bounds{HUGE_VAL, HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
  for (const double x : {box.x1, box.x2}) {
    for (const double y : {box.y1, box.y2}) {
      const double u = (x * e - y * b + (b * f - c * e)) / determinant, v = (y * a - x * d + (c * d - a * f)) / determinant;
      bounds = {std::min(bounds.x1, u), std::min(bounds.y1, v), std::max(bounds.x2, u), std::max(bounds.y2, v)};
    }
  }
  return bounds.clipped(move.after);
}

template <class Kind> Box moved(const Object& object, const Kind& move) { return moved(object.box, move); }

Box moved(const Object& object, const Dropped& move) {
  return std::binary_search(move.objects.begin(), move.objects.end(), object.number) ? Box{} : object.box;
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

Objects objects_in(Size image, const std::vector<Box>& boxes) {
  Objects objects;
  for (const Box& box : boxes) objects.push_back({int64_t(objects.size()), box.clipped(image)});
  remove_empty(objects);
  return objects;
}

Objects after_moves(Objects objects, const std::vector<Move>& moves) {
  for (const Move& move : moves) {
    for (Object& object : objects) object.box = std::visit([&](const auto& each) { return moved(object, each); }, move);
    remove_empty(objects);
  }
  return objects;
}

}  // namespace pixfeed::plan
