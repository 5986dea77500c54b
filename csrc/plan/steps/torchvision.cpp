// torchvision's steps that are more than a choice among effects.
#include "kernels/remap/elastic.h"
#include "plan/errors.h"
#include "plan/sizes.h"
#include "plan/steps/effects.h"
#include "plan/steps/pixels.h"
#include "plan/steps/steps.h"
#include "plan/steps/amount.h"

namespace pixfeed::plan {
namespace {

Step random_perspective(const Settings& step) {
  return [p = step.number("p"), scale = step.number("distortion_scale"), style = warp_styles(step).at(0)](Plan& plan, Draws& draws) {
    const Size size = plan.size();
    if (draws.uniform() >= p || size.height < 2 || size.width < 2) return;
    const auto moved = [&](int64_t side, bool is_far) {
      const int64_t inwards = draws.below(truncated(scale * double(side / 2)) + 1);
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
    remap_like_torchvision(plan, {remap::Kind::perspective, from_centres(matrix), {}}, size, style);
  };
}

// torchvision's displacements are in halves of the image's sides, and it divides `alpha` by the whole sides.
Step elastic(const Settings& step) {
  return [alpha = step.numbers("alpha"), sigma = step.number("sigma"), style = warp_styles(step).at(0)](Plan& plan, Draws& draws) {
    plan.check_warp(plan.size());
    const auto fields = std::make_shared<std::array<remap::Field, 2>>();
    for (size_t axis = 0; axis < 2; ++axis) {
      const remap::Elastic noise{alpha[axis] / 2, std::max(sigma, 1e-6), truncated(8 * sigma + 1) / 2, true, true, true};
      (*fields)[axis] = std::move(remap::elastic_fields(noise, plan.size(), draws.word(), 0)[0]);
    }
    plan.note("ElasticTransform", {});
    remap_like_torchvision(plan, {remap::Kind::fields, {}, fields}, plan.size(), style);
  };
}

// Marsaglia and Tsang's method. As a logarithm, because a small shape gives values that a double cannot hold.
double log_gamma_draw(double shape, Draws& draws) {
  if (shape < 1) {
    const double boosted = log_gamma_draw(shape + 1, draws);
    return boosted + std::log(1 - draws.uniform()) / shape;
  }
  for (const double d = shape - 1.0 / 3;;) {
    const double x = standard_normal(draws), v = std::pow(1 + x / std::sqrt(9 * d), 3);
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
  return [chain = make_step(step.children("chain").at(0)), width = size_t(step.integer("mixture_width")), alpha = step.number("alpha")](
             Plan& plan, Draws& draws) {
    const std::vector<double> kept = dirichlet(2, alpha, draws), shares = dirichlet(width, alpha, draws);
    const size_t moves = plan.moves().size();
    for (size_t i = 0; i <= width; ++i) {
      if (i) chain(plan, draws);
      const double weight = i ? kept[1] * shares[i - 1] : kept[0];
      plan.note("AugMix", {{"weight", weight}});
      plan.append(Accumulate{float(weight), i == 0, i == width}, plan.size());
    }
    plan.drop_moves_from(moves);  // the mixture shows the picture in several places, and a target stays with the first
  };
}

Step gaussian_noise(const Settings& step) {
  return [mean = step.number("mean"), sigma = step.number("sigma"), clip = step.flag("clip")](Plan& plan, Draws& draws) {
    const Levels levels = levels_of(plan, "GaussianNoise");
    if (!clip && levels.whole) throw Mistake("GaussianNoise with clip=False needs floats, because integers would wrap round");
    plan.note("GaussianNoise", {{"mean", mean}, {"sigma", sigma}});
    plan.append(Noise{float(mean * levels.most), float(sigma * levels.most), true, plan.size(), draws.word(), clip ? levels : kAnyFloat},
                plan.size());
  };
}

Step grey_channels(const Settings& step) {
  return [channels = int(step.integer("channels"))](Plan& plan, Draws&) {
    if (channels != plan.channels()) to_grey(plan, {}, channels);
  };
}

}  // namespace

std::vector<StepKind> torchvision_steps() {
  return {{"RandomPerspective", random_perspective},
          {"ElasticTransform", elastic},
          {"AugMix", aug_mix},
          {"GaussianNoise", gaussian_noise},
          {"GreyChannels", grey_channels}};
}

}  // namespace pixfeed::plan
