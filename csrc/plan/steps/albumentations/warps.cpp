// Albumentations' warps and distortions. Each draws a mapping; Python puts them in a Group.
#include <numeric>

#include "kernels/remap/elastic.h"
#include "plan/errors.h"
#include "plan/sizes.h"
#include "plan/steps/amount.h"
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

struct Warper {
  RemapStyle style;
  bool fills_first_only;

  explicit Warper(const Settings& step)
      : style{remap_filter(interpolation_named(step.word("interpolation"))),
              step.choice<PadMode>("border", {"constant", "edge", "reflect", "symmetric", "wrap"}), step.numbers("fill")},
        fills_first_only(step.flag("fills_first_only")) {}

  void operator()(Plan& plan, remap::Mapping mapping, Size size) const {
    RemapStyle own = style;
    const int channels = plan.channels();
    own.fixed_point = channels == 2 || plan.dtype() == Dtype::int16;
    // Albumentations gives OpenCV four channels at a time, or the last two singly, and OpenCV takes one number to be the first's.
    for (int c = 1; fills_first_only && c < channels; ++c)
      own.fill.push_back(c % 4 == 0 || (c > 4 && c % 4 == 1 && c == channels - 1) ? style.fill[0] : 0);
    plan.remap(std::move(mapping), size, own);
  }
};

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

// With `balanced`, shrinking and enlarging are equally likely.
double draw_scale(double least, double most, bool balanced, Draws& draws) {
  if (!balanced) return draws.uniform(least, most);
  return draws.uniform(1, least < 1 && (most <= 1 || draws.below(2)) ? least : most);
}

// Ranges are given for x, then for y.
Step affine(const Settings& step) {
  return [warp = Warper(step), scales = step.numbers("scale"), shifts = step.numbers("translate"), angles = step.numbers("rotate"),
          shears = step.numbers("shear"), in_pixels = step.flag("in_pixels"), balanced = step.flag("balanced_scale"),
          keeps_ratio = step.flag("keep_ratio"), fits = step.flag("fit_output"),
          crops = step.flag("crop_border")](Plan& plan, Draws& draws) {
    const Size image = plan.size();
    const double width = double(image.width), height = double(image.height);
    const auto offset = [&](size_t i, double length) {
      return in_pixels ? shifts[i] + double(draws.below(truncated(shifts[i + 1] - shifts[i]) + 1))
                       : std::trunc(draws.uniform(shifts[i], shifts[i + 1]) * length);
    };
    const auto slant = [&](size_t i) { return std::tan(radians(-draws.uniform(shears[i], shears[i + 1]))); };
    const Point moved{offset(0, width), offset(2, height)}, shear{slant(0), slant(2)};
    const double across = draw_scale(scales[0], scales[1], balanced, draws),
                 down = keeps_ratio ? across : draw_scale(scales[2], scales[3], balanced, draws);
    const double angle = draws.uniform(angles[0], angles[1]), turn = radians(angle - 360 * std::floor(angle / 360));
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
      warp(plan, {Kind::affine, inverse(for_pixels), {}}, size);
    }
    if (crops) plan.reframe(inner_window(image, angle));
  };
}

Step perspective(const Settings& step) {
  return [warp = Warper(step), scales = step.numbers("scale"), keeps_size = step.flag("keep_size"), fits = step.flag("fit_output")](
             Plan& plan, Draws& draws) {
    const Size image = plan.size();
    const double deviation = draws.uniform(scales[0], scales[1]);
    const auto inwards = [&](double edge, int64_t length) {
      return std::abs(edge - std::fmod(std::abs(deviation * standard_normal(draws)), 0.32) * double(length));
    };
    Quad quad = corners_of(image);
    for (Point& corner : quad) corner = {inwards(corner.x, image.width), inwards(corner.y, image.height)};
    Terms m = inverse(remap::onto(image, quad));
    for (double& term : m) term /= m[8];
    const auto side = [&](size_t a, size_t b) {
      return truncated(std::max(std::hypot(quad[a].x - quad[b].x, quad[a].y - quad[b].y), 2.0));
    };
    Size size{std::max(side(1, 2), side(0, 3)), std::max(side(0, 1), side(2, 3))};
    if (fits) {
      quad = corners_of(image, m);
      const Box box = bounds_of(quad);
      for (Point& corner : quad) corner = {std::nearbyint(corner.x - box.x1), std::nearbyint(corner.y - box.y1)};
      m = remap::onto(image, quad), size = {std::max<int64_t>(rounded(box.height()), 1), std::max<int64_t>(rounded(box.width()), 1)};
    }
    Grouped& group = plan.last_group();
    group.point_turn = std::atan2(m[3], m[0]);
    group.point_scale = std::max(std::copysign(std::hypot(m[0], m[1]), m[0]), std::copysign(std::hypot(m[3], m[4]), m[4]));
    if (keeps_size) {
      const Point factors{double(image.width) / double(size.width), double(image.height) / double(size.height)};
      m = product(stretch(factors.x, factors.y), m), size = image, group.point_scale *= std::max(factors.x, factors.y);
    }
    group.box_matrix.assign(m.begin(), m.end());
    warp(plan, {Kind::perspective, inverse(m), {}}, size);
  };
}

remap::Mapping of_fields(std::array<Field, 2> fields) {
  return {Kind::fields, {}, std::make_shared<std::array<Field, 2>>(std::move(fields))};
}

Step elastic(const Settings& step) {
  const remap::Elastic noise{step.number("alpha"), step.number("sigma"), step.integer("radius"), step.flag("uniform"),
                             step.flag("same_dxdy")};
  return [=, warp = Warper(step)](Plan& plan, Draws& draws) {
    plan.check_warp(plan.size());
    const uint64_t seed = draws.word();
    warp(plan, of_fields(remap::elastic_fields(noise, plan.size(), seed, draws.uniform())), plan.size());
  };
}

// An axis is cut into `count` equal cells and a rest. Each shows a stretch of the source, starting where the last ended.
std::vector<float> grid_positions(int64_t length, int64_t count, const std::vector<double>& limits, bool normalized, Draws& draws) {
  const int64_t cell = length / count;
  std::vector<double> stretches(size_t(count + 1));
  for (double& each : stretches) each = double(cell) * (1 + draws.uniform(limits[0], limits[1]));
  if (normalized) {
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

Step grid_distortion(const Settings& step) {
  return [warp = Warper(step), count = step.integer("num_steps"), limits = step.numbers("limits"), normalized = step.flag("normalized")](
             Plan& plan, Draws& draws) {
    const Size size = plan.size();
    plan.check_warp(size);
    if (count > std::min(size.height, size.width))
      throw Unsuitable(message("GridDistortion's num_steps, ", count, ", is more than a side of the image, ", size));
    const std::vector<int32_t> first(size_t(size.height), 0);
    Field x{grid_positions(size.width, count, limits, normalized, draws), first, std::vector<float>(first.size(), 1), false};
    Field y{std::vector<float>(size_t(size.width), 1), first, grid_positions(size.height, count, limits, normalized, draws), false};
    warp(plan, of_fields({std::move(x), std::move(y)}), size);
  };
}

Step optical_distortion(const Settings& step) {
  return [warp = Warper(step), limits = step.numbers("limits"), fisheye = step.flag("fisheye")](Plan& plan, Draws& draws) {
    const double x = double(plan.size().width) / 2, y = double(plan.size().height) / 2, k = float(draws.uniform(limits[0], limits[1]));
    const double corner = std::sqrt(x * x + y * y);
    warp(plan, {Kind::lens, fisheye ? Terms{x, y, x, y, corner, corner, k} : Terms{x - 0.5, y - 0.5, x, y, 2 * x, 2 * y, k, k}, {}},
         plan.size());
  };
}

}  // namespace

std::vector<StepKind> albumentations_warp_steps() {
  return {{"AffineWarp", affine},
          {"PerspectiveWarp", perspective},
          {"ElasticWarp", elastic},
          {"GridWarp", grid_distortion},
          {"LensWarp", optical_distortion}};
}

}  // namespace pixfeed::plan
