// Augmentation. Most steps and every policy are data: a Choice among Effects, which Python puts together.
#include "plan/steps/effects.h"
#include "plan/steps/pixels.h"

namespace pixfeed::plan {
namespace {

// How strong an effect is, as a distribution. Amount in ops/effects.py documents the settings.
auto amount_of(const Settings& rule) {
  const bool is_range = rule.flag("is_range"), is_signed = rule.flag("signed"), is_whole = rule.flag("whole");
  const double deviation = rule.number("deviation"), highest = rule.number("highest_level"), slope = rule.number("slope");
  const double offset = rule.number("offset"), least = rule.number("least"), most = rule.number("most"), down_to = rule.number("down_to");
  return [=, levels = rule.numbers("levels")](Draws& draws) {
    double level = is_range ? draws.uniform(levels[0], levels[1]) : levels.size() > 1 ? draws.one_of(levels) : levels[0];
    if (deviation > 0) level = std::max(level + deviation * draws.normal(), 0.0);
    double change = std::min(level, highest) * slope;
    if (is_signed && draws.below(2)) change = -change;
    const double amount = std::clamp(offset + (is_whole ? std::trunc(change) : change), least, most);
    return down_to > 0 ? draws.uniform(down_to, amount) : amount;
  };
}

Effect effect_of(const Settings& step) {
  const std::string& name = step.word("function");
  if (name == "gaussian_blur") return blur_effect(step);
  if (name == "rotate") return rotation_effect(step);
  return name == "matrix_entry" ? matrix_entry_effect(step) : colour_effect(step);
}

Step effect(const Settings& step) {
  return [p = step.number("p"), amount = amount_of(step.children("amount").at(0)), add = effect_of(step)](Plan& plan, Draws& draws) {
    if (p == 1 || draws.uniform() < p) add(plan, amount(draws), draws);
  };
}

// Takes `count` options, each a list of steps. Without replacement, taking them all is a shuffle.
Step choice(const Settings& step) {
  std::vector<Step> options;
  for (const Settings& option : step.children("options")) options.push_back(in_turn(option));
  return [=, weights = step.numbers("weights"), count = step.integer("count"), replace = step.flag("replace")](Plan& plan, Draws& draws) {
    std::vector<double> left = weights;
    for (int64_t taken = 0; taken < count; ++taken) {
      const size_t index = draws.weighted(left);
      if (!replace) left[index] = 0;
      options[index](plan, draws);
    }
  };
}

// Marsaglia and Tsang's method. As a logarithm, because a small shape gives values that a double cannot hold.
double log_gamma_draw(double shape, Draws& draws) {
  if (shape < 1) {
    const double boosted = log_gamma_draw(shape + 1, draws);
    return boosted + std::log(1 - draws.uniform()) / shape;
  }
  for (const double d = shape - 1.0 / 3;;) {
    const double x = draws.normal(), v = std::pow(1 + x / std::sqrt(9 * d), 3);
    if (v > 0 && std::log(1 - draws.uniform()) < x * x / 2 + d - d * v + d * std::log(v)) return std::log(d * v);
  }
}

std::vector<double> dirichlet(size_t count, double alpha, Draws& draws) {
  std::vector<double> shares(count);
  for (double& share : shares) share = log_gamma_draw(alpha, draws);
  const double most = *std::max_element(shares.begin(), shares.end());
  double total = 0;
  for (double& share : shares) total += share = std::exp(share - most);
  for (double& share : shares) share /= total;
  return shares;
}

Step aug_mix(const Settings& step) {
  const size_t width = size_t(step.integer("mixture_width"));
  return [=, chain = make_step(step.children("chain").at(0)), alpha = step.number("alpha")](Plan& plan, Draws& draws) {
    const std::vector<double> kept = dirichlet(2, alpha, draws), shares = dirichlet(width, alpha, draws);
    const size_t moves = plan.moves().size();
    for (size_t i = 0; i <= width; ++i) {
      if (i) chain(plan, draws);
      const double weight = i ? kept[1] * shares[i - 1] : kept[0];
      plan.note("AugMix", {{"weight", weight}});
      plan.append(Accumulate{float(weight), i == 0, i == width});
    }
    plan.drop_moves_from(moves);  // the mixture shows the picture in several places, and a target stays with the first
  };
}

void gaussian_noise(Plan& plan, const Settings& step, Draws& draws) {
  const Levels levels = levels_of(plan, "GaussianNoise");
  const double mean = step.number("mean"), sigma = step.number("sigma");
  const bool clip = step.flag("clip");
  if (!clip && levels.whole) throw Mistake("GaussianNoise with clip=False needs floats, because integers would wrap round");
  plan.note("GaussianNoise", {{"mean", mean}, {"sigma", sigma}});
  plan.append(Noise{float(mean * levels.most), float(sigma * levels.most), true, plan.size(), draws.word(), clip ? levels : kAnyFloat});
}

void grey_channels(Plan& plan, const Settings& step, Draws&) {
  if (step.integer("channels") != plan.channels()) to_grey(plan, {}, int(step.integer("channels")));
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
    colour.push_back(plan.dtype() == Dtype::float32 ? float(draws.normal()) : double(draws.below(256)));
  return colour;
}

Integers box_of(const Window& window) { return {window.left, window.top, window.left + window.width, window.top + window.height}; }

void erase(Plan& plan, const Window& window, const PerChannel& fill) {
  plan.check_fill(fill);
  plan.note("erase", {{"box", box_of(window)}, {"fill", fill}});
  plan.append(Erase{{window}, Erase::Paint::colour, fill, 0});
}

void erase_with_noise(Plan& plan, const Window& window, int64_t seed) {
  const bool bytes = plan.dtype() == Dtype::uint8;
  if (!bytes && plan.dtype() != Dtype::float32)
    throw Mistake(message("erasing with noise needs uint8 or float values, got ", name_of(plan.dtype())));
  plan.note("erase", {{"box", box_of(window)}, {"fill", std::string("noise")}, {"seed", seed}});
  plan.append(Erase{{window}, bytes ? Erase::Paint::uniform_noise : Erase::Paint::normal_noise, {255}, uint64_t(seed)});
}

Step random_erasing(const Settings& step) {
  enum class Paint { noise, colour, constant };
  const Paint paint = step.words("value").empty() ? Paint::constant : step.choice<Paint>("value", {"random", "random-color"});
  return [=, p = step.number("p"), scale = step.numbers("scale"), ratio = step.numbers("ratio"), value = step.numbers("value"),
          counts = step.numbers("count")](Plan& plan, Draws& draws) {
    if (paint == Paint::constant) plan.check_fill(value);
    if (draws.uniform() >= p) return;
    const int64_t count = draws.between(int64_t(counts.front()), int64_t(counts.back()));
    const double area = double(plan.size().height) * double(plan.size().width) / double(count);
    for (int64_t i = 0; i < count; ++i) {
      const std::optional<Window> box = random_box(plan.size(), area * scale[0], area * scale[1], ratio, draws);
      if (box && paint == Paint::noise) erase_with_noise(plan, *box, int64_t(draws.word() >> 11));
      else if (box) erase(plan, *box, paint == Paint::constant ? value : random_colour(plan, draws));
    }
  };
}

void fixed_noise(Plan& plan, const Settings& step, Draws&) {
  erase_with_noise(plan, {0, 0, plan.size().height, plan.size().width}, step.integer("seed"));
}

}  // namespace

StepKinds augment_steps() {
  return {{"Effect", effect},
          {"Choice", choice},
          {"AugMix", aug_mix},
          {"GaussianNoise", gaussian_noise},
          {"GreyChannels", grey_channels},
          {"RandomErasing", random_erasing},
          {"Noise", fixed_noise}};
}

}  // namespace pixfeed::plan
