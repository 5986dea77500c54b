#include "plan/program.h"

#include <algorithm>

#include "plan/errors.h"

namespace pixfeed::plan {

namespace {

bool only_moves_pixels(const Operation& operation) {
  const auto is_rounding = [](const ValueMap& map) { return std::holds_alternative<Rounded>(map); };
  if (const Stage* stage = std::get_if<Stage>(&operation)) return std::all_of(stage->maps.begin(), stage->maps.end(), is_rounding);
  return std::holds_alternative<Border>(operation) || std::holds_alternative<Warp>(operation) ||
         std::holds_alternative<remap::Remap>(operation);
}

// A resize keeps the whole field of view, so it leaves a picture aligned.
bool breaks_alignment(const Move& move) {
  return std::holds_alternative<Framed>(move) || std::holds_alternative<Mirrored>(move) || std::holds_alternative<Transposed>(move) ||
         std::holds_alternative<Warped>(move) || std::holds_alternative<Remapped>(move);
}

}  // namespace

std::vector<size_t> Program::Selection::draw(Draws& draws) const {
  std::vector<size_t> taken;
  std::vector<double> left = weights;
  while (int64_t(taken.size()) < count) {
    taken.push_back(left.size() > 1 ? draws.weighted(left) : 0);
    if (!replace) left[taken.back()] = 0;
  }
  if (sorted) std::sort(taken.begin(), taken.end());
  return taken;
}

Program::Program(const Settings& settings)
    : channels_(int(settings.number_or("channels", 0))), max_pixels_(settings.integer("max_pixels")),
      shrink_on_load_(settings.flag("shrink_on_load")), bands_(settings.flag("bands")) {
  if (settings.has("dtype"))
    dtype_ = settings.choice<Dtype>("dtype", {"uint8", "uint16", "int16", "float16", "bfloat16", "float32", "float64"});
  std::vector<Settings> steps = settings.children("steps");
  size_t shared = 0;
  if (!steps.empty() && steps[0].word("kind") == "Aligned") {
    scale_ = steps[0].integer("scale"), shared = steps[0].children("steps").size();
    add(steps[0].children("steps"), "step ", false);
    shared_end_ = entries_.size();
    steps.erase(steps.begin());
  }
  add(steps, "step ", false, shared);
}

void Program::add(const std::vector<Settings>& steps, const std::string& stream, bool nested, size_t first_place) {
  for (size_t place = 0; place < steps.size(); ++place) {
    const Settings& step = steps[place];
    const std::string &kind = step.word("kind"), name = stream + std::to_string(first_place + place);
    const bool shares_draws = !nested && step.flag("shares_draws");
    // Whether or not the step fires, so that every sample gets the same dtype, or the same error.
    if (step.has("needs_bytes"))
      entries_.push_back({[user = step.word("needs_bytes")](Plan& plan, Draws&) { plan.round_to_bytes(user.c_str()); }, true, ""});
    if (kind == "Mosaic") mosaic_.emplace(step);
    if (kind == "DetectionMixUp") blend_place_ = entries_.size(), blend_alpha_ = step.integer("alpha");
    if (kind == "Mosaic" || kind == "DetectionMixUp") continue;
    if (kind != "Branch") {
      entries_.push_back({kind == "Python" ? Step() : make_step(step), shares_draws, name, kind == "Python" ? python_steps_++ : 0});
      entries_.back().takes_any_form = step.flag("any_form");
      if (const Settings* style = step.has("style") ? &step.children("style").at(0) : nullptr)
        entries_.back().style = {ResizeRule::from(*style), style->numbers("fill"), scale_};
      continue;
    }
    const size_t fork = entries_.size();
    const Selection selection{step.numbers("weights"), step.integer("count"), step.flag("replace"), step.flag("sorted")};
    entries_.push_back({Step(), false, name, 0, selection});
    for (const Settings& option : step.children("options")) {
      entries_[fork].targets.push_back(entries_.size());
      add(option.children("steps"), message(name, '.', entries_[fork].targets.size() - 1, '.'), true);
      entries_.emplace_back().ends_option = true;
    }
    entries_[fork].targets.push_back(entries_.size());
  }
}

Plan Program::begin(Size size, const Input& input, const Cursor& cursor) const {
  const int channels = cursor.channels.value_or(channels_);
  Plan plan(size, channels ? channels : input.channels, input.dtype, max_pixels_);
  plan.set_objects(cursor.objects);
  if (cursor.mask && cursor.mask->fits(size)) plan.mask = cursor.mask;
  if (bands_) plan.treat_as_bands();
  return plan;
}

void Program::advance(Plan& plan, Cursor& cursor, size_t end, Plan* larger) const {
  while (cursor.next_step < end && !cursor.python_step) {
    const Entry& entry = entries_[cursor.next_step];
    const size_t earlier_runs =
        cursor.pending.empty() ? 0 : size_t(std::count(cursor.visited.begin(), cursor.visited.end(), cursor.next_step));
    if (!cursor.pending.empty()) cursor.visited.push_back(cursor.next_step);  // only a step in a branch can run again
    ++cursor.next_step;
    std::optional<Draws> own;
    Draws& draws =
        entry.shares_draws ? cursor.shared_draws : own.emplace(entry.stream + std::string(earlier_runs, '+'), cursor.shared_draws.key());
    if (entry.step) {
      const ptrdiff_t done = ptrdiff_t(plan.moves().size());
      entry.step(plan, draws);
      if (larger && entry.style) follow(*larger, {plan.moves().begin() + done, plan.moves().end()}, *entry.style);
    } else if (entry.selection || entry.ends_option) {
      if (entry.selection) {
        const std::vector<size_t> options = entry.selection->draw(draws);
        cursor.pending.push_back(entry.targets.back());
        for (auto each = options.rbegin(); each != options.rend(); ++each) cursor.pending.push_back(entry.targets[*each]);
      }
      cursor.next_step = cursor.pending.back();
      cursor.pending.pop_back();
    } else {
      cursor.python_step.emplace(entry.python_number, draws.word());
    }
  }
}

// The shared steps draw from the first picture's key, on a picture of its size.
void Program::align(Plan& plan, const Input& input, Cursor& cursor) const {
  const Key own = cursor.shared_draws.key();
  cursor.shared_draws = Draws("sample", own.of_view(0));
  Plan smaller = begin({input.size.height / scale_, input.size.width / scale_}, input, cursor);
  Plan& first = scale_ == 1 ? plan : smaller;
  advance(first, cursor, shared_end_, scale_ == 1 ? nullptr : &plan);
  if (!std::all_of(first.operations().begin(), first.operations().end(), only_moves_pixels))
    throw Mistake("in Aligned, steps must only move pixels; put those that change values in an entry's own pipeline");
  if (own.view) cursor.shared_draws = Draws("sample", own);
}

// A plan that starts from these parts together.
Part Program::joined(std::vector<Part> parts, std::vector<Picture>& pictures) const {
  const Plan& first = parts[0].plan;
  Plan plan = begin(first.size(), {first.size(), first.channels(), Dtype::uint8}, Cursor({}));
  Objects objects;
  for (const Part& part : parts) {
    if (part.plan.channels() != plan.channels())
      throw Mistake(message("pictures that are combined must have as many channels, got ", plan.channels(), " and ", part.plan.channels()));
    for (const Object& object : part.plan.objects()) objects.push_back(object);
    for (size_t i = 0; i < std::max<size_t>(part.parts.size(), 1); ++i) {
      std::vector<Move>& path = pictures[part.picture + i].path;
      path.insert(path.end(), part.plan.moves().begin(), part.plan.moves().end());
    }
  }
  plan.set_objects(std::move(objects));
  return {std::move(plan), parts[0].picture, std::move(parts)};
}

Part Program::begin_layer(int layer, std::vector<Picture>& pictures, const Key& key) const {
  std::vector<Part> tiles;
  for (size_t i = 0; i < pictures.size(); ++i) {
    if (pictures[i].layer != layer) continue;
    tiles.push_back({begin(pictures[i].input.size, pictures[i].input, Cursor({})), i});
    tiles.back().plan.set_objects(pictures[i].objects);
  }
  if (!mosaic_) return std::move(tiles.at(0));
  Draws draws("mosaic", key);
  arrange_mosaic(*mosaic_, tiles, draws);
  return joined(std::move(tiles), pictures);
}

Plan Program::combine(const Input& input, Cursor& cursor) const {
  if (cursor.pictures.empty()) cursor.pictures.assign(mosaic_ ? 4 : 1, {input, 0, {}});
  const Key key = cursor.shared_draws.key();
  Part whole = begin_layer(0, cursor.pictures, key);
  if (cursor.pictures.back().layer == 1) {
    Cursor other(key.of_view(-1));  // which no picture of Views has
    std::vector<Part> layers{std::move(whole), begin_layer(1, cursor.pictures, other.shared_draws.key())};
    advance(layers[0].plan, cursor, blend_place_);
    advance(layers[1].plan, other, blend_place_);
    Draws draws("blend", key);
    blend(layers[0], layers[1], blend_alpha_, draws);
    whole = joined(std::move(layers), cursor.pictures);
  }
  cursor.parts = std::move(whole.parts);
  return std::move(whole.plan);
}

Plan Program::plan(const Input& input, Cursor& cursor) const {
  cursor.parts.clear();
  Plan result = (mosaic_ || blend_alpha_) && cursor.next_step == 0 ? combine(input, cursor) : begin(input.size, input, cursor);
  result.calls = cursor.calls;
  cursor.python_step.reset();
  if (scale_ && cursor.next_step == 0) align(result, input, cursor);
  const ptrdiff_t shared_moves = ptrdiff_t(result.moves().size());
  advance(result, cursor, entries_.size());
  if (scale_ && std::any_of(result.moves().begin() + shared_moves, result.moves().end(), breaks_alignment))
    throw Mistake(
        "in Aligned, an entry's own pipeline must not crop, pad, flip or warp, or the pictures would drift apart; put that in steps");
  if (cursor.python_step || !cursor.pictures.empty()) cursor.objects = result.objects();
  if (cursor.python_step) {
    cursor.mask = result.mask;
    if (cursor.mask) cursor.mask->earlier_moves.insert(cursor.mask->earlier_moves.end(), result.moves().begin(), result.moves().end());
  }
  const bool any_form = cursor.python_step && (bands_ || entries_[cursor.next_step - 1].takes_any_form);
  if (cursor.python_step) cursor.channels = any_form ? 0 : result.channels();
  if (cursor.python_step && !any_form && result.white() != 255)
    throw Mistake(message("Apply works on uint8 images, got ", name_of(result.dtype()), "; put it before Normalize"));
  result.finish(!cursor.python_step ? dtype_ : any_form ? result.dtype() : Dtype::uint8);
  crop_parts(result, cursor.parts);
  if (shrink_on_load_ && input.shrinkable) result.shrink_on_load(Turn::of(input.shrinkable));
  return result;
}

}  // namespace pixfeed::plan
