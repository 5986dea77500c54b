// Albumentations' warps and distortions. Each draws a mapping; Python puts them in a Group.
#include <numeric>

#include "kernels/remap/elastic.h"
#include "plan/steps/steps.h"

namespace pixfeed::plan {
namespace {

using remap::Field;
using remap::inverse;
using remap::Kind;
using remap::Point;
using remap::product;
using remap::Terms;
using Quad = std::array<Point, 4>;  // clockwise from the top left

constexpr Terms kIdentity = {1, 0, 0, 0, 1, 0, 0, 0, 1};

double radians(double degrees) { return degrees * (warp::kPi / 180); }
Terms shift(double x, double y) { return {1, 0, x, 0, 1, y, 0, 0, 1}; }
Terms stretch(double x, double y) { return {x, 0, 0, 0, y, 0, 0, 0, 1}; }

void add_warp(Plan& plan, const Settings& step, remap::Mapping mapping, Size size) {
  const int channels = plan.channels();
  RemapStyle style{remap_filter(interpolation_named(step.word("interpolation"))), step.pad_mode("border"), step.numbers("fill"),
                   channels == 2 || plan.dtype() == Dtype::int16};
  // But for an affine warp, Albumentations passes a fill of one number on as it is, and OpenCV takes it to be the first channel's.
  // OpenCV is given four channels at a time, or the last two singly.
  const bool fills_first_only = mapping.kind != Kind::affine && style.fill.size() == 1;
  for (int c = 1; fills_first_only && c < channels; ++c)
    style.fill.push_back(c % 4 == 0 || (c > 4 && c % 4 == 1 && c == channels - 1) ? style.fill[0] : 0);
  plan.remap(std::move(mapping), size, style);
}

Quad corners_of(Size size, const Terms& matrix = kIdentity) {
  const double width = double(size.width), height = double(size.height);
  Quad corners = {{{0, 0}, {width, 0}, {width, height}, {0, height}}};
  for (Point& corner : corners) corner = remap::mapped(matrix, corner);
  return corners;
}

Box bounds_of(const Quad& q) {
  const auto [x1, x2] = std::minmax({q[0].x, q[1].x, q[2].x, q[3].x});
  const auto [y1, y2] = std::minmax({q[0].y, q[1].y, q[2].y, q[3].y});
  return {x1, y1, x2, y2};
}

// Shifts the matrix so that the whole picture shows, and gives the size that holds it.
Size fit(Terms& matrix, Size image) {
  const Box box = bounds_of(corners_of(image, matrix));
  matrix = product(shift(-std::floor(box.x1), -std::floor(box.y1)), matrix);
  return {truncated(std::ceil(box.y2) - std::floor(box.y1)) + 1, truncated(std::ceil(box.x2) - std::floor(box.x1)) + 1};
}

// The largest upright window that the turned picture fills.
Window inner_window(Size image, double degrees) {
  const double sine = std::abs(std::sin(radians(degrees))), cosine = std::abs(std::cos(radians(degrees)));
  const double width = double(image.width), height = double(image.height), half = std::min(width, height) / 2;
  Point sides = width >= height ? Point{half / sine, half / cosine} : Point{half / cosine, half / sine};
  if (half > sine * cosine * std::max(width, height) && std::abs(sine - cosine) >= 1e-10) {  // all four corners touch
    const double divisor = cosine * cosine - sine * sine;
    sides = {(width * cosine - height * sine) / divisor, (height * cosine - width * sine) / divisor};
  }
  const auto span = [](double length, double side) {
    const int64_t start = std::max<int64_t>(truncated(length / 2 - side / 2), 0);
    return std::pair{start, std::max<int64_t>(truncated(std::min(length / 2 + side / 2, length)) - start, 1)};
  };
  const auto [top, rows] = span(height, sides.y);
  const auto [left, columns] = span(width, sides.x);
  return {top, left, rows, columns};
}

// With "balanced_scale", shrinking and enlarging are equally likely.
double draw_scale(const Settings& step, size_t axis, Draws& draws) {
  if (!step.flag("balanced_scale")) return uniform(step, "scale", draws, axis);
  const auto [least, most] = range_of(step, "scale", axis);
  return draws.uniform(1, least < 1 && (most <= 1 || draws.below(2)) ? least : most);
}

void affine(Plan& plan, const Settings& step, Draws& draws) {
  const Size image = plan.size();
  const double width = double(image.width), height = double(image.height);
  const auto offset = [&](size_t axis, double length) {
    const auto [least, most] = range_of(step, "translate", axis);
    return step.flag("in_pixels") ? double(draws.between(truncated(least), truncated(most)))
                                  : std::trunc(draws.uniform(least, most) * length);
  };
  const auto slant = [&](size_t axis) { return std::tan(radians(-uniform(step, "shear", draws, axis))); };
  const Point moved{offset(0, width), offset(1, height)}, shear{slant(0), slant(1)};
  const double across = draw_scale(step, 0, draws), down = step.flag("keep_ratio") ? across : draw_scale(step, 1, draws);
  const double angle = uniform(step, "rotate", draws), turn = radians(angle - 360 * std::floor(angle / 360));
  const bool fits = step.flag("fit_output");
  const auto about = [&](double x, double y) {
    Terms matrix = shift(x + moved.x, y + moved.y);
    for (const Terms& next :
         {Terms{1, shear.x, 0, shear.y, 1, 0, 0, 0, 1},
          Terms{std::cos(turn), std::sin(turn), 0, -std::sin(turn), std::cos(turn), 0, 0, 0, 1}, stretch(across, down), shift(-x, -y)})
      matrix = product(matrix, next);
    return matrix;
  };
  Terms for_pixels = about(width / 2 - 0.5, height / 2 - 0.5), for_boxes = about(width / 2, height / 2);
  const Size size = fits ? fit(for_pixels, image) : image;
  if (fits) fit(for_boxes, image);
  if (!std::equal(for_pixels.begin(), for_pixels.end(), kIdentity.begin(), [](double a, double b) { return std::abs(a - b) <= 1e-8; })) {
    Grouped& group = plan.last_group();
    group.point_scale = std::max(across, down), group.point_turn = std::atan2(-for_pixels[3], for_pixels[0]);
    group.box_matrix.assign(for_boxes.begin(), for_boxes.end());
    add_warp(plan, step, {Kind::affine, inverse(for_pixels), {}}, size);
  }
  if (step.flag("crop_border")) plan.reframe(inner_window(image, angle));
}

void perspective(Plan& plan, const Settings& step, Draws& draws) {
  const Size image = plan.size();
  const double deviation = uniform(step, "scale", draws);
  const auto inwards = [&](double edge, int64_t length) {
    return std::abs(edge - std::fmod(std::abs(deviation * draws.normal()), 0.32) * double(length));
  };
  Quad quad = corners_of(image);
  for (Point& corner : quad) corner = {inwards(corner.x, image.width), inwards(corner.y, image.height)};
  Terms m = inverse(remap::onto(image, quad));
  for (double& term : m) term /= m[8];
  const auto side = [&](size_t a, size_t b) { return truncated(std::max(std::hypot(quad[a].x - quad[b].x, quad[a].y - quad[b].y), 2.0)); };
  Size size{std::max(side(1, 2), side(0, 3)), std::max(side(0, 1), side(2, 3))};
  if (step.flag("fit_output")) {
    quad = corners_of(image, m);
    const Box box = bounds_of(quad);
    for (Point& corner : quad) corner = {std::nearbyint(corner.x - box.x1), std::nearbyint(corner.y - box.y1)};
    m = remap::onto(image, quad), size = {std::max<int64_t>(rounded(box.height()), 1), std::max<int64_t>(rounded(box.width()), 1)};
  }
  Grouped& group = plan.last_group();
  group.point_turn = std::atan2(m[3], m[0]);
  group.point_scale = std::max(std::copysign(std::hypot(m[0], m[1]), m[0]), std::copysign(std::hypot(m[3], m[4]), m[4]));
  if (step.flag("keep_size")) {
    const Point factors{double(image.width) / double(size.width), double(image.height) / double(size.height)};
    m = product(stretch(factors.x, factors.y), m), size = image, group.point_scale *= std::max(factors.x, factors.y);
  }
  group.box_matrix.assign(m.begin(), m.end());
  add_warp(plan, step, {Kind::perspective, inverse(m), {}}, size);
}

remap::Mapping of_fields(std::array<Field, 2> fields) {
  return {Kind::fields, {}, std::make_shared<std::array<Field, 2>>(std::move(fields))};
}

void elastic(Plan& plan, const Settings& step, Draws& draws) {
  const double sigma = step.number("sigma");
  const int64_t radius = step.flag("approximate") ? 8 : rounded(8 * sigma + 1) / 2;
  const remap::Elastic noise{step.number("alpha"), sigma, radius, step.word("noise_distribution") == "uniform", step.flag("same_dxdy")};
  plan.check_warp(plan.size());
  const uint64_t seed = draws.word();
  add_warp(plan, step, of_fields(remap::elastic_fields(noise, plan.size(), seed, draws.uniform())), plan.size());
}

// An axis is cut into `count` equal cells and a rest. Each shows a stretch of the source, starting where the last ended.
std::vector<float> grid_positions(int64_t length, const Settings& step, Draws& draws) {
  const int64_t count = step.integer("num_steps"), cell = length / count;
  std::vector<double> stretches(size_t(count + 1));
  for (double& each : stretches) each = double(cell) * (1 + uniform(step, "distort_limit", draws));
  if (step.flag("normalized")) {
    stretches.back() *= double(std::min(length - count * cell, cell)) / double(cell);
    const double factor = double(length) / std::accumulate(stretches.begin(), stretches.end(), 0.0);
    for (double& each : stretches) each *= factor;
  }
  std::vector<float> positions;
  double start = 0;
  for (const double each : stretches) {
    const int64_t pixels = std::min(cell, length - int64_t(positions.size()));
    for (int64_t i = 0; i < pixels; ++i) positions.push_back(float(start + (i ? double(i) * (each / double(pixels - 1)) : 0)));
    start += each;
  }
  positions.resize(size_t(length));
  return positions;
}

void grid_distortion(Plan& plan, const Settings& step, Draws& draws) {
  const Size size = plan.size();
  plan.check_warp(size);
  if (const int64_t count = step.integer("num_steps"); count > std::min(size.height, size.width))
    throw Unsuitable(message("GridDistortion's num_steps, ", count, ", is more than a side of the image, ", size));
  const std::vector<int32_t> first(size_t(size.height), 0);
  Field x{grid_positions(size.width, step, draws), first, std::vector<float>(first.size(), 1), false};
  Field y{std::vector<float>(size_t(size.width), 1), first, grid_positions(size.height, step, draws), false};
  add_warp(plan, step, of_fields({std::move(x), std::move(y)}), size);
}

void optical_distortion(Plan& plan, const Settings& step, Draws& draws) {
  const double x = double(plan.size().width) / 2, y = double(plan.size().height) / 2, corner = std::sqrt(x * x + y * y);
  const double k = float(uniform(step, "distort_limit", draws));
  const Terms lens =
      step.word("mode") == "fisheye" ? Terms{x, y, x, y, corner, corner, k} : Terms{x - 0.5, y - 0.5, x, y, 2 * x, 2 * y, k, k};
  add_warp(plan, step, {Kind::lens, lens, {}}, plan.size());
}

}  // namespace

StepKinds albumentations_warp_steps() {
  return {{"AffineWarp", affine},
          {"PerspectiveWarp", perspective},
          {"ElasticWarp", elastic},
          {"GridWarp", grid_distortion},
          {"LensWarp", optical_distortion}};
}

}  // namespace pixfeed::plan
