// Augmentation. Most steps and every policy are data: a Choice among Effects, which Python puts together.
#include "plan/steps/amount.h"
#include "plan/steps/effects.h"
#include "plan/errors.h"
#include "plan/sizes.h"
#include "plan/steps/steps.h"

namespace pixfeed::plan {
namespace {

// The filter may be one of several, drawn for each use.
struct WarpStyles {
  std::vector<WarpStyle> styles;

  explicit WarpStyles(const Settings& step) : styles(warp_styles(step)) {}

  const WarpStyle& draw(Draws& draws) const { return styles[styles.size() > 1 ? size_t(draws.below(int64_t(styles.size()))) : 0]; }
};

std::optional<warp::Point> centre_of(const Settings& step) {
  if (!step.has("center")) return {};
  return warp::Point{step.number("center", 0), step.number("center", 1)};
}

using Effect = std::function<void(Plan&, double amount, Draws&)>;

// A shear or a translation: the amount is one entry of the matrix, in pixels or as a share of the side.
Effect matrix_entry(const Settings& step) {
  const size_t entry = size_t(step.integer("entry"));
  return [=, relative = step.flag("relative"), whole = step.flag("whole_pixels"), styles = WarpStyles(step)](Plan& plan, double amount,
                                                                                                             Draws& draws) {
    if (relative) amount *= double(entry < 3 ? plan.size().width : plan.size().height);
    warp::Matrix matrix = {1, 0, 0, 0, 1, 0};
    matrix[entry] = whole ? double(truncated(float(amount))) : amount;  // torchvision's magnitudes are float32
    affine(plan, matrix, plan.size(), styles.draw(draws));
  };
}

Effect effect_of(const Settings& step) {
  const std::string& name = step.word("function");
  const bool tensor = step.flag("tensor");
  if (name == "gaussian_blur") {
    const std::optional<Size> kernel = step.has("kernel") ? std::optional(step.size("kernel")) : std::nullopt;
    return [=](Plan& plan, double sigma, Draws&) { gaussian_blur(plan, sigma, kernel, tensor); };
  }
  if (name == "rotate")
    return [centre = centre_of(step), expand = step.flag("expand"), styles = WarpStyles(step)](Plan& plan, double angle, Draws& draws) {
      rotate(plan, angle, centre, expand, styles.draw(draws));
    };
  if (name == "matrix_entry") return matrix_entry(step);
  if (tensor) return [=](Plan& plan, double amount, Draws&) { add_tensor_effect(plan, name, amount); };
  using Plain = std::pair<std::string_view, void (*)(Plan&)>;
  for (const Plain& each : {Plain{"grayscale", grayscale}, {"invert", invert}, {"autocontrast", autocontrast}, {"equalize", equalize}})
    if (each.first == name) return [function = each.second](Plan& plan, double, Draws&) { function(plan); };
  using Graded = std::pair<std::string_view, void (*)(Plan&, double)>;
  for (const Graded& each : {Graded{"adjust_brightness", adjust_brightness},
                             {"adjust_contrast", adjust_contrast},
                             {"adjust_saturation", adjust_saturation},
                             {"adjust_sharpness", adjust_sharpness},
                             {"adjust_hue", adjust_hue},
                             {"solarize", solarize}})
    if (each.first == name) return [function = each.second](Plan& plan, double amount, Draws&) { function(plan, amount); };
  if (name == "posterize") return [](Plan& plan, double bits, Draws&) { posterize(plan, truncated(bits)); };
  if (name == "solarize_add")
    return [threshold = step.number("threshold")](Plan& plan, double add, Draws&) { solarize_add(plan, truncated(add), threshold); };
  throw std::logic_error(message("the engine has no effect '", name, "'"));
}

Step effect(const Settings& step) {
  return [p = step.number("p"), amount = Amount(step.children("amount").at(0)), add = effect_of(step)](Plan& plan, Draws& draws) {
    if (p == 1 || draws.uniform() < p) add(plan, amount.draw(draws), draws);
  };
}

// Takes `count` options, each a list of steps. Without replacement, taking them all is a shuffle.
Step choice(const Settings& step) {
  std::vector<std::vector<Step>> options;
  for (const Settings& option : step.children("options")) {
    options.emplace_back();
    for (const Settings& each : option.children("steps")) options.back().push_back(make_step(each));
  }
  return [=, weights = step.numbers("weights"), count = step.integer("count"), replace = step.flag("replace")](Plan& plan, Draws& draws) {
    std::vector<double> left = weights;
    for (int64_t taken = 0; taken < count; ++taken) {
      const size_t index = weighted_index(left, draws);
      if (!replace) left[index] = 0;
      for (const Step& each : options[index]) each(plan, draws);
    }
  };
}

Step fixed_affine(const Settings& step) {
  warp::Matrix matrix;
  for (size_t i = 0; i < matrix.size(); ++i) matrix[i] = step.number("matrix", i);
  return [=, size = step.size("size"), styles = WarpStyles(step)](Plan& plan, Draws& draws) {
    affine(plan, matrix, size, styles.draw(draws));
  };
}

Step random_affine(const Settings& step) {
  return [degrees = step.numbers("degrees"), translate = step.numbers("translate"), scale = step.numbers("scale"),
          shear = step.numbers("shear"), centre = centre_of(step), styles = WarpStyles(step)](Plan& plan, Draws& draws) {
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

// Nothing where ten attempts give no box that is smaller than the image both ways, or where the box is empty.
std::optional<Window> random_box(Size image, double least_area, double most_area, const std::vector<double>& ratio, Draws& draws) {
  for (int attempt = 0; attempt < 10; ++attempt) {
    const double area = draws.uniform(least_area, most_area), shape = ratio[0] * std::pow(ratio[1] / ratio[0], draws.uniform());
    const int64_t rows = rounded(std::sqrt(area * shape)), columns = rounded(std::sqrt(area / shape));
    if (rows >= image.height || columns >= image.width) continue;
    if (rows == 0 || columns == 0) break;
    const int64_t top = draws.below(image.height - rows + 1);
    return Window{top, draws.below(image.width - columns + 1), rows, columns};
  }
  return {};
}

PerChannel random_colour(const Plan& plan, Draws& draws) {
  PerChannel colour;
  for (int c = 0; c < plan.channels(); ++c)
    colour.push_back(plan.dtype() == Dtype::float32 ? float(standard_normal(draws)) : double(draws.below(256)));
  return colour;
}

Step random_erasing(const Settings& step) {
  enum class Paint { constant, noise, colour };
  const auto paint = step.choice<Paint>("paint", {"constant", "random", "random-color"});
  return [=, p = step.number("p"), scale = step.numbers("scale"), ratio = step.numbers("ratio"), value = step.numbers("value"),
          fewest = step.integer("count", 0), most = step.integer("count", 1)](Plan& plan, Draws& draws) {
    if (paint == Paint::constant) plan.check_fill(value);
    if (draws.uniform() >= p) return;
    const int64_t count = fewest + draws.below(most - fewest + 1);
    const double area = double(plan.size().height) * double(plan.size().width) / double(count);
    for (int64_t i = 0; i < count; ++i) {
      const std::optional<Window> box = random_box(plan.size(), area * scale[0], area * scale[1], ratio, draws);
      if (box && paint == Paint::noise) erase_with_noise(plan, *box, int64_t(draws.word() >> 11));
      else if (box) erase(plan, *box, paint == Paint::constant ? value : random_colour(plan, draws));
    }
  };
}

Step fixed_noise(const Settings& step) {
  return [seed = step.integer("seed")](Plan& plan, Draws&) { erase_with_noise(plan, {0, 0, plan.size().height, plan.size().width}, seed); };
}

}  // namespace

std::vector<StepKind> augment_steps() {
  return {{"Effect", effect},
          {"Choice", choice},
          {"Affine", fixed_affine},
          {"RandomAffine", random_affine},
          {"RandomErasing", random_erasing},
          {"Noise", fixed_noise}};
}

}  // namespace pixfeed::plan
