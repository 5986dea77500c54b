// Random crops and flips. They draw their numbers first, then add to the plan like any other step.
#include <cstring>
#include <map>

#include "plan/steps/steps.h"

namespace pixfeed::plan {
namespace {

constexpr int kAttempts = 10;

struct Bounds {
  double least, most;
};

Window random_window(Size image, Bounds scale, Bounds ratio, Draws& draws) {
  const double height = double(image.height), width = double(image.width);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const double area = height * width * draws.uniform(scale.least, scale.most);
    const double shape = ratio.least * std::pow(ratio.most / ratio.least, draws.uniform());
    const int64_t rows = rounded(std::sqrt(area / shape)), columns = rounded(std::sqrt(area * shape));
    if (0 < rows && rows <= image.height && 0 < columns && columns <= image.width) {
      const int64_t top = draws.below(image.height - rows + 1);
      return {top, draws.below(image.width - columns + 1), rows, columns};
    }
  }
  const int64_t rows = width / height < ratio.least ? std::max<int64_t>(rounded(width / ratio.least), 1) : image.height;
  const int64_t columns = width / height > ratio.most ? std::max<int64_t>(rounded(height * ratio.most), 1) : image.width;
  return {(image.height - rows) / 2, (image.width - columns) / 2, rows, columns};
}

Step random_window_crop(const Settings& step) {
  const Bounds scale{step.number("scale", 0), step.number("scale", 1)}, ratio{step.number("ratio", 0), step.number("ratio", 1)};
  return [=](Plan& plan, Draws& draws) { plan.reframe(random_window(plan.size(), scale, ratio, draws)); };
}

Step random_resized_crop(const Settings& step) {
  return [crop = random_window_crop(step), size = step.size("size"), rule = ResizeRule::from(step)](Plan& plan, Draws& draws) {
    crop(plan, draws);
    plan.resize(size, rule);
  };
}

// The pixels of each class in the first plane. A class map has long runs, which are passed over a block at a time.
template <class Id> std::map<Id, int64_t> class_counts(const View& ids) {
  constexpr int64_t kBlock = 16;
  std::map<Id, int64_t> counts;
  for (int64_t y = 0; y < ids.height; ++y) {
    const Id* row = reinterpret_cast<const Id*>(ids.row(y, 0));
    for (int64_t start = 0, end = 1; start < ids.width; start = end++) {
      while (end + kBlock <= ids.width && !std::memcmp(row + end - 1, row + end, kBlock * sizeof(Id))) end += kBlock;
      while (end < ids.width && row[end] == row[start]) ++end;
      if (!std::isnan(double(row[start]))) counts[row[start]] += end - start;
    }
  }
  return counts;
}

// Whether every class but the ignored one has less than this share of their pixels, which takes at least two.
template <class Id> bool is_mixed(const View& ids, double most_share, double ignored) {
  int64_t largest = 0, total = 0;
  for (const auto& [id, count] : class_counts<Id>(ids))
    if (id != Id(ignored)) largest = std::max(largest, count), total += count;
  return total && double(largest) / double(total) < most_share;
}

Step random_crop(const Settings& step) {
  const Size size = step.size("size");
  const double most_share = step.number_or("cat_max_ratio", 1), ignored = step.number_or("ignore_index", 0);
  return [=, pads = step.flag("pad_if_needed"), fill = step.numbers("fill")](Plan& plan, Draws& draws) {
    const int64_t spare_rows = plan.size().height - size.height, spare_columns = plan.size().width - size.width;
    if (std::min(spare_rows, spare_columns) < 0 && !pads)
      throw Unsuitable(message("RandomCrop of ", size, " is larger than the image, ", plan.size(), "; pass pad_if_needed=True"));
    const auto offset = [&](int64_t spare) { return std::min<int64_t>(spare, 0) + draws.below(std::abs(spare) + 1); };
    const auto draw = [&] { return Window{offset(spare_rows), offset(spare_columns), size.height, size.width}; };
    Window window = draw();
    Buffer memory;
    for (int attempt = 0; attempt < kAttempts && most_share < 1; ++attempt, window = draw()) {
      const std::optional<View> ids = mask_window(plan, window, ignored, memory);
      if (!ids || (ids->dtype == Dtype::uint8 ? is_mixed<uint8_t> : is_mixed<float>)(*ids, most_share, ignored)) break;
    }
    plan.reframe(window, fill);
  };
}

// How many times the larger of two numbers is the smaller, which orders as the distance of their logarithms does.
double factor_between(double one, double other) { return std::max(one, other) / std::min(one, other); }

Size nearest_bucket(const std::vector<Size>& buckets, Size image) {
  const double height = double(image.height), width = double(image.width);
  const auto distance = [&](Size bucket) {
    const double rows = double(bucket.height), columns = double(bucket.width);
    return std::pair(factor_between(height * columns, width * rows), factor_between(height * width, rows * columns));
  };
  return *std::min_element(buckets.begin(), buckets.end(), [&](Size one, Size other) { return distance(one) < distance(other); });
}

Step buckets(const Settings& step) {
  std::vector<Size> sizes;
  for (size_t at = 0; at < step.numbers("sizes").size(); at += 2)
    sizes.push_back({step.integer("sizes", at), step.integer("sizes", at + 1)});
  return [=, is_random = step.word("crop") == "random", rule = ResizeRule::from(step)](Plan& plan, Draws& draws) {
    const Size size = nearest_bucket(sizes, plan.size());
    plan.resize(Sizing{Sizing::Rule::cover, size}.output(plan.size()), rule);
    const auto offset = [&](int64_t length, int64_t wanted) {
      return is_random ? draws.below(length - wanted + 1) : centre_offset(length, wanted, CropRounding::even);
    };
    const int64_t top = offset(plan.size().height, size.height);
    plan.reframe({top, offset(plan.size().width, size.width), size.height, size.width});
  };
}

Step random_flip(const Settings& step) {
  return [p = step.number("p"), axis = step.choice<int>("direction", {"vertical", "horizontal"})](Plan& plan, Draws& draws) {
    if (draws.uniform() < p) plan.flip(axis);
  };
}

}  // namespace

StepKinds random_steps() {
  return {{"RandomWindow", random_window_crop},
          {"RandomResizedCrop", random_resized_crop},
          {"RandomCrop", random_crop},
          {"RandomFlip", random_flip},
          {"Buckets", buckets}};
}

}  // namespace pixfeed::plan
