// Pillow's warps, and torchvision's for tensors.
#include "kernels/remap/elastic.h"
#include "plan/steps/effects.h"

namespace pixfeed::plan {
namespace {

const std::initializer_list<std::string_view> kFilters = {"nearest", "bilinear", "bicubic"};

// A step's "interpolation" may list several, of which one is drawn for each use.
struct WarpStyles {
  std::vector<WarpStyle> styles;

  explicit WarpStyles(const Settings& step) {
    for (const std::string& name : step.words("interpolation"))
      styles.push_back({warp::Filter(Settings::position(name, kFilters)), step.numbers_or("fill", {}), step.flag("tensor")});
  }
  const WarpStyle& draw(Draws& draws) const { return styles.size() > 1 ? draws.one_of(styles) : styles[0]; }
};

std::optional<warp::Point> centre_of(const Settings& step) {
  if (!step.has("center")) return {};
  return warp::Point{step.number("center", 0), step.number("center", 1)};
}

// The matrix for pixel centres at whole numbers, from one for pixel corners there.
remap::Terms from_centres(const remap::Terms& matrix) {
  return remap::product({1, 0, -0.5, 0, 1, -0.5, 0, 0, 1}, remap::product(matrix, {1, 0, 0.5, 0, 1, 0.5, 0, 0, 1}));
}

// The filter is nearest or bilinear.
void remap_like_torchvision(Plan& plan, remap::Mapping mapping, Size size, const WarpStyle& style) {
  const RemapStyle own{remap::Filter(style.filter), PadMode::constant, style.fill.empty() ? PerChannel{0} : style.fill};
  plan.unlisted([&] { plan.remap(std::move(mapping), size, own); });  // it is not one of OpenCV's warps
  auto& made = std::get<remap::Remap>(*plan.last_appended());
  if (made.filter == remap::Filter::bilinear && !style.fill.empty())
    made.outline = style.tensor ? remap::Outline::torchvision : remap::Outline::pillow;
}

// It is listed as a call of `function`, with the style after these arguments.
void add_warp(Plan& plan, const char* function, Arguments arguments, const warp::Matrix& matrix, Size size, const WarpStyle& style) {
  if (plan.white() == 255) plan.round_to_bytes(function);  // a deeper image keeps its depth
  arguments.emplace_back("interpolation", std::string(kFilters.begin()[int(style.filter)]));
  if (!style.fill.empty()) arguments.emplace_back("fill", style.fill);
  if (style.tensor) arguments.emplace_back("arithmetic", std::string("tensor"));
  plan.note(function, std::move(arguments));
  const auto [a, b, right, d, e, down] = matrix;
  if (style.tensor)
    return remap_like_torchvision(plan, {remap::Kind::affine, from_centres({a, b, right, d, e, down, 0, 0, 1}), {}}, size, style);
  plan.check_fill(style.fill);
  std::vector<uint8_t> fill;
  for (int c = 0; c < plan.channels(); ++c) fill.push_back(uint8_t(of_channel(style.fill, c)));
  if (size == plan.size() && matrix == warp::Matrix{1, 0, 0, 0, 1, 0}) return;
  plan.record(Warped{plan.size(), size, matrix});
  plan.append(Warp{matrix, style.filter, size, std::move(fill), plan.dtype()}, size);
}

void fixed_affine(Plan& plan, const Settings& step, Draws& draws) {
  warp::Matrix matrix;
  std::copy_n(step.numbers("matrix").begin(), matrix.size(), matrix.begin());
  affine(plan, matrix, step.size("size"), WarpStyles(step).draw(draws));
}

Step random_affine(const Settings& step) {
  std::vector<double> shear = step.numbers_or("shear", {});
  shear.resize(4);  // along x, then y
  return [shear, degrees = step.numbers("degrees"), translate = step.numbers_or("translate", {0, 0}),
          scale = step.numbers_or("scale", {1, 1}), centre = centre_of(step), styles = WarpStyles(step)](Plan& plan, Draws& draws) {
    const double width = double(plan.size().width), height = double(plan.size().height);
    const auto shift = [&](double most) { return std::nearbyint(draws.uniform(-most, most)); };
    const double angle = draws.uniform(degrees[0], degrees[1]);
    const warp::Point translation{shift(translate[0] * width), shift(translate[1] * height)};
    const double factor = draws.uniform(scale[0], scale[1]);
    const warp::Point slant{draws.uniform(shear[0], shear[1]), draws.uniform(shear[2], shear[3])};
    const warp::Matrix matrix = warp::affine(centre.value_or(warp::Point{width / 2, height / 2}), angle, translation, factor, slant);
    affine(plan, matrix, plan.size(), styles.draw(draws));
  };
}

void random_perspective(Plan& plan, const Settings& step, Draws& draws) {
  const Size size = plan.size();
  if (draws.uniform() >= step.number("p") || size.height < 2 || size.width < 2) return;
  const auto moved = [&](int64_t side, bool is_far) {
    const int64_t inwards = draws.below(truncated(step.number("distortion_scale") * double(side / 2)) + 1);
    return double(is_far ? side - 1 - inwards : inwards);
  };
  std::array<remap::Point, 4> corners;  // clockwise from the top left
  std::vector<double> listed;
  for (size_t i = 0; i < 4; ++i) {
    corners[i] = {moved(size.width, i == 1 || i == 2), moved(size.height, i >= 2)};
    listed.insert(listed.end(), {corners[i].x, corners[i].y});
  }
  plan.note("RandomPerspective", {{"endpoints", listed}});
  const remap::Terms matrix = remap::inverse(remap::onto({size.height - 1, size.width - 1}, corners));
  remap_like_torchvision(plan, {remap::Kind::perspective, from_centres(matrix), {}}, size, WarpStyles(step).draw(draws));
}

// torchvision's displacements are in halves of the image's sides, and it divides `alpha` by the whole sides.
void elastic(Plan& plan, const Settings& step, Draws& draws) {
  const double sigma = step.number("sigma");
  plan.check_warp(plan.size());
  const auto fields = std::make_shared<std::array<remap::Field, 2>>();
  for (size_t axis = 0; axis < 2; ++axis) {
    const remap::Elastic noise{step.number("alpha", axis) / 2, std::max(sigma, 1e-6), truncated(8 * sigma + 1) / 2, true, true, true};
    (*fields)[axis] = std::move(remap::elastic_fields(noise, plan.size(), draws.word(), 0)[0]);
  }
  plan.note("ElasticTransform", {});
  remap_like_torchvision(plan, {remap::Kind::fields, {}, fields}, plan.size(), WarpStyles(step).draw(draws));
}

}  // namespace

void affine(Plan& plan, const warp::Matrix& matrix, Size size, const WarpStyle& style) {
  Arguments arguments = {{"matrix", std::vector<double>(matrix.begin(), matrix.end())}};
  if (size != plan.size()) arguments.emplace_back("size", Integers{size.height, size.width});
  add_warp(plan, "affine", std::move(arguments), matrix, size, style);
}

Effect rotation_effect(const Settings& step) {
  return [centre = centre_of(step), expand = step.flag("expand"), styles = WarpStyles(step)](Plan& plan, double angle, Draws& draws) {
    Arguments arguments = {{"angle", angle}};
    if (expand) arguments.emplace_back("expand", true);
    if (centre) arguments.emplace_back("center", std::vector<double>{centre->x, centre->y});
    const warp::Rotation rotation = warp::rotation(plan.size().height, plan.size().width, angle, centre, expand);
    add_warp(plan, "rotate", std::move(arguments), rotation.matrix, {rotation.height, rotation.width}, styles.draw(draws));
  };
}

// A shear or a translation: the amount is one entry of the matrix, in pixels or as a share of the side.
Effect matrix_entry_effect(const Settings& step) {
  const size_t entry = size_t(step.integer("entry"));
  const bool relative = step.flag("relative"), whole = step.flag("whole_pixels");
  return [=, styles = WarpStyles(step)](Plan& plan, double amount, Draws& draws) {
    if (relative) amount *= double(entry < 3 ? plan.size().width : plan.size().height);
    warp::Matrix matrix = {1, 0, 0, 0, 1, 0};
    matrix[entry] = whole ? double(truncated(float(amount))) : amount;  // torchvision's magnitudes are float32
    affine(plan, matrix, plan.size(), styles.draw(draws));
  };
}

StepKinds warp_steps() {
  return {
      {"Affine", fixed_affine}, {"RandomAffine", random_affine}, {"RandomPerspective", random_perspective}, {"ElasticTransform", elastic}};
}

}  // namespace pixfeed::plan
