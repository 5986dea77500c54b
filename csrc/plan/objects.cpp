#include "plan/objects.h"

#include <algorithm>
#include <cmath>

#include "plan/sizes.h"

namespace pixfeed::plan {
namespace {

using remap::Point;

constexpr int kPartsOfASide = 16;  // where a distortion bends it

// Takes (x, y) to (a x + b y + c, d x + e y + f), each over its divisor. Dividing last keeps a resize exact where it can be:
// the far edge lands on the far edge.
struct Affine {
  double a, b, c, d, e, f, x_divisor = 1, y_divisor = 1;

  bool turns() const { return b != 0 || d != 0; }
  // Without a turn, one coordinate that is NaN leaves the other as it is.
  Point operator()(Point p) const {
    return {((turns() ? p.x * a + p.y * b : p.x * a) + c) / x_divisor, ((turns() ? p.y * e + p.x * d : p.y * e) + f) / y_divisor};
  }
};

// Nothing for one of OpenCV's warps, and for the moves that leave the pixels where they are.
std::optional<Affine> affine_of(const Move& move, bool forward) {
  if (const auto* scaled = std::get_if<Scaled>(&move)) {
    const Point from{double(scaled->x.source), double(scaled->y.source)}, to{double(scaled->x.output), double(scaled->y.output)};
    return forward ? Affine{to.x, 0, 0, 0, to.y, 0, from.x, from.y} : Affine{from.x, 0, 0, 0, from.y, 0, to.x, to.y};
  }
  if (const auto* framed = std::get_if<Framed>(&move))
    return Affine{1, 0, double(forward ? -framed->left : framed->left), 0, 1, double(forward ? -framed->top : framed->top)};
  if (const auto* mirrored = std::get_if<Mirrored>(&move))
    return mirrored->axis ? Affine{-1, 0, double(mirrored->size.width), 0, 1, 0} : Affine{1, 0, 0, 0, -1, double(mirrored->size.height)};
  if (const auto* warped = std::get_if<Warped>(&move)) {
    const auto [a, b, c, d, e, f] = warped->matrix;
    const double determinant = a * e - b * d;
    return forward ? Affine{e, -b, b * f - c * e, -d, a, c * d - a * f, determinant, determinant} : Affine{a, b, c, d, e, f};
  }
  return std::holds_alternative<Transposed>(move) ? std::optional(Affine{0, 1, 0, 1, 0, 0}) : std::nullopt;
}

// The output's size, if the move may cut the picture.
std::optional<Size> cut_to(const Move& move) {
  if (const auto* framed = std::get_if<Framed>(&move)) return framed->after;
  if (const auto* warped = std::get_if<Warped>(&move)) return warped->after;
  if (const auto* remapped = std::get_if<Remapped>(&move)) return remapped->after;
  return {};
}

// The box round where the move takes a box's outline, of which each side gives `parts` points.
Box moved_outline(const Box& box, const Move& move, bool forward, int parts) {
  const Point corners[] = {{box.x1, box.y1}, {box.x2, box.y1}, {box.x2, box.y2}, {box.x1, box.y2}};
  std::vector<Point> outline;
  for (int corner = 0; corner < 4; ++corner) {
    const Point from = corners[corner], to = corners[(corner + 3) % 4];
    outline.push_back(from);
    for (int part = 1; part < parts; ++part)
      outline.push_back({part * ((to.x - from.x) / parts) + from.x, part * ((to.y - from.y) / parts) + from.y});
  }
  move_points(outline, move, forward);
  const auto least = [](double a, double b) { return b < a || std::isnan(b) ? b : a; };
  Box bounds{HUGE_VAL, HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
  for (const auto& [x, y] : outline) bounds = {least(bounds.x1, x), least(bounds.y1, y), -least(-bounds.x2, -x), -least(-bounds.y2, -y)};
  return bounds;
}

// For each box, that of the output's pixels that show it.
void move_through_distortion(std::vector<Box>& boxes, const Remapped& move) {
  std::vector<Window> windows;
  for (const Box& given : boxes) {
    const Box box = given.area() > 0 ? given.clipped(move.before) : Box{};
    const auto pixels = [](double low, double high) { return high > low ? std::max<int64_t>(rounded(high) - rounded(low), 1) : 0; };
    windows.push_back({rounded(box.y1), rounded(box.x1), pixels(box.y1, box.y2), pixels(box.x1, box.x2)});
  }
  boxes.clear();
  for (const remap::Cover& cover : remap::covers_of(move.mapping, move.after, windows)) boxes.push_back(as_box(cover.bounds));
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

void move_points(std::vector<Point>& points, const Move& move, bool forward) {
  if (const std::optional<Affine> affine = affine_of(move, forward)) {
    for (Point& point : points) point = (*affine)(point);
  } else if (const auto* warp = std::get_if<Remapped>(&move)) {  // whose pixel centres are at whole numbers
    for (Point& point : points) point = {point.x - 0.5, point.y - 0.5};
    if (forward) points = remap::outputs_of(warp->mapping, warp->after, points);
    for (Point& point : points) {
      if (!forward) point = remap::source_of(warp->mapping, warp->after, point);
      point = {point.x + 0.5, point.y + 0.5};
    }
  }
}

void move_boxes(std::vector<Box>& boxes, const Move& move, bool forward, bool clip) {
  const std::optional<Affine> affine = affine_of(move, forward);
  const std::optional<Size> cut = clip ? cut_to(move) : std::nullopt;
  const auto* warp = std::get_if<Remapped>(&move);
  const bool bends = warp && !warp->mapping.is_matrix();
  if (bends && forward) {
    move_through_distortion(boxes, *warp);
  } else if (warp || (affine && affine->turns())) {
    for (Box& box : boxes) {
      // Turning a box that was cut to a line must not give it an area again.
      if (cut && (box.x1 == box.x2 || box.y1 == box.y2)) box = {box.x1, box.y1, box.x1, box.y1};
      box = moved_outline(box, move, forward, bends ? kPartsOfASide : 1);
    }
  } else if (affine) {
    for (Box& box : boxes) {
      const Point first = (*affine)({box.x1, box.y1}), last = (*affine)({box.x2, box.y2});
      box = {first.x, first.y, last.x, last.y};
      if (affine->a * affine->x_divisor < 0) std::swap(box.x1, box.x2);
      if (affine->e * affine->y_divisor < 0) std::swap(box.y1, box.y2);
    }
  }
  if (cut)
    for (Box& box : boxes) box = box.clipped(*cut);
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
  std::vector<Box> boxes;
  for (const Move& move : moves) {
    boxes.clear();
    for (const Object& object : objects) boxes.push_back(object.box);
    move_boxes(boxes, move, true, true);
    const auto* dropped = std::get_if<Dropped>(&move);
    for (size_t i = 0; i < boxes.size(); ++i) {
      const bool is_dropped = dropped && std::binary_search(dropped->objects.begin(), dropped->objects.end(), objects[i].number);
      objects[i].box = is_dropped ? Box{} : boxes[i];
    }
    remove_empty(objects);
  }
  return objects;
}

}  // namespace pixfeed::plan
