#include "batch/batch.h"

#include <algorithm>
#include <cstring>

namespace pixfeed::batch {
namespace {

void set_to_zero(const Array& array, int64_t row) {
  // A row is one stretch of memory, but its channels may run backwards.
  const View& first = array.first;
  uint8_t* const start = array.place(row, 0).row(0, first.channel_step < 0 ? first.channels - 1 : 0);
  std::memset(start, 0,
              size_t(std::max<int64_t>(array.form.frames, 1) * first.height * first.width * first.channels * first.sample_size()));
}

}  // namespace

Batch::Batch(std::vector<Row> rows, plan::Key key, std::vector<Entry> sample_entries, std::vector<Column> sample_columns, Options options)
    : entries(std::move(sample_entries)), columns(std::move(sample_columns)), layout(options.layout), rows_(std::move(rows)),
      key_(std::move(key)), keeps_moves_(options.keeps_moves), outcomes_(rows_.size()), last_row_(size() - 1),
      state_(layout == Layout::separate ? ArrayState::set : ArrayState::none),
      finish_(options.wants_finish ? Request::wanted : Request::none) {
  for (int64_t row = 0; row < size(); ++row) {
    if (std::holds_alternative<Foreign>(rows_[size_t(row)].source)) unfetched_.push_back(row);
    else ready_.push_back(row);
  }
}

Sample& Batch::sample(int64_t row) {
  Row& given = rows_.at(size_t(row));
  if (given.sample) return *given.sample;
  Sample& made = *(given.sample = std::make_unique<Sample>());
  made.key = key_, made.key.index = given.index;
  if (given.size.height) {
    made.inputs.emplace_back().size = given.size;
    made.add_outputs(columns);
    for (Output& output : made.outputs) output.form = arrays_[output.number].form;
    set_destinations(row);
  } else if (!std::holds_alternative<Foreign>(given.source)) {
    Input& input = made.inputs.emplace_back();
    input.source = std::move(given.source), input.handle = given.handle;
  }
  return made;
}

void Batch::free_sample(int64_t row) {
  Row& given = rows_[size_t(row)];
  const Sample& done = *given.sample;
  if (layout != Layout::stacked || keeps_moves_ || done.inputs.size() > 1 || done.has_own_pixels()) return;
  given.size = done.inputs[0].size;
  given.sample.reset();
}

Task Batch::take(std::vector<int64_t>& rows, size_t shares) {
  if (state_ == ArrayState::asked) return Task::none;  // planning further would only hold more files in memory
  if (first_unsettled_ > last_row_) {
    if (finish_ != Request::wanted) return Task::none;
    finish_ = Request::asked;
    return Task::finish;
  }
  if (wants_arrays()) {
    state_ = ArrayState::asked;
    return Task::allocate;
  }
  const size_t most = std::clamp<size_t>(ready_.size() / shares, 1, rows_per_task);
  rows.clear();
  for (std::optional<int64_t> row; rows.size() < most && (row = take_row(ready_));) rows.push_back(*row);
  if (!rows.empty()) return Task::run;
  // While one thread reads for all the rows, the others go on to later batches.
  if (const size_t next = fetches_; read_ != Request::asked && next < unfetched_.size() && unfetched_[next] <= last_row_) {
    if (read_ == Request::none) return Task::fetch;
    read_ = Request::asked;
    return Task::read_batch;
  }
  return targets_.empty() ? Task::none : Task::move_targets;
}

size_t Batch::task_count() const {
  if (first_unsettled_ > last_row_) return finish_ == Request::wanted;
  return ready_.size() + unfetched_.size() - std::min<size_t>(fetches_, unfetched_.size()) + targets_.size() + wants_arrays();
}

bool Batch::wants_arrays() const { return !waiting_.empty() && (layout == Layout::stacked || first_unplanned_ > last_row_); }

std::optional<int64_t> Batch::take_unfetched() {
  const size_t next = fetches_++;
  return next < unfetched_.size() && unfetched_[next] <= last_row_ ? std::optional(unfetched_[next]) : std::nullopt;
}

std::optional<int64_t> Batch::take_target() { return take_row(targets_); }

std::optional<int64_t> Batch::take_row(std::deque<int64_t>& rows) {
  while (!rows.empty()) {
    const int64_t row = rows.front();
    rows.pop_front();
    if (row <= last_row_) return row;
  }
  return {};
}

void Batch::put(int64_t row, Outcome outcome) {
  if (row > last_row_) return;  // the owner may be reading the rows before it
  if (outcome == Outcome::fetched || (outcome == Outcome::needs_arrays && has_arrays())) return ready_.push_back(row);
  if (outcome == Outcome::needs_arrays) {
    waiting_.push_back(row);
  } else if (outcome == Outcome::needs_target_moved) {
    targets_.push_back(row);
  } else if (outcome == Outcome::done) {
    if (const auto& kept = rows_[size_t(row)].sample) is_whole_ &= !kept->has_own_pixels();
    if (first_success_ < 0) first_success_ = row;
    // Two sound pictures of different shapes are an error, which the rows so far are enough to name.
    if (!is_whole_ && !are_alike(row, first_success_)) last_row_ = std::min<int64_t>(last_row_, std::max(row, first_success_));
  } else {
    is_whole_ = false;
    if (outcome == Outcome::failed) last_row_ = std::min<int64_t>(last_row_, row);
  }
  outcomes_[size_t(row)] = outcome;
  while (first_unplanned_ < size() && outcomes_[size_t(first_unplanned_)] >= Outcome::needs_arrays) ++first_unplanned_;
  while (first_unsettled_ < size() && outcomes_[size_t(first_unsettled_)] >= Outcome::done) ++first_unsettled_;
}

void Batch::set_arrays(std::vector<Array> arrays, bool guess) {
  arrays_ = std::move(arrays);
  state_ = guess ? ArrayState::guessed : ArrayState::set;
  ready_.insert(ready_.begin(), waiting_.begin(), waiting_.end());
  waiting_.clear();
}

std::vector<Form> Batch::waiting_forms() {
  std::vector<int64_t> rows = waiting_;
  std::sort(rows.begin(), rows.end());
  rows.erase(
      std::remove_if(rows.begin() + 1, rows.end(), [&](int64_t row) { return layout == Layout::stacked || !are_alike(rows[0], row); }),
      rows.end());
  return common_forms(rows);
}

bool Batch::check_guess(int64_t row) {
  const std::vector<Output>& outputs = sample(row).outputs;
  if (state_ == ArrayState::guessed)
    state_ =
        std::all_of(outputs.begin(), outputs.end(), [&](const Output& each) { return fits(each); }) ? ArrayState::set : ArrayState::none;
  return has_arrays();
}

void Batch::set_destinations(int64_t row) {
  for (Output& output : sample(row).outputs)
    if (layout != Layout::separate && fits(output))
      output.destination = arrays_[output.number].place(row, sample(row).inputs[output.input].frame);
}

bool Batch::fits(const Output& output) const {
  if (layout != Layout::separate) return output.form.fits(arrays_[output.number].form, layout == Layout::padded);
  return output.form == Form{output.destination->size(), output.destination->channels, output.destination->dtype};
}

bool Batch::are_alike(int64_t one, int64_t other) {
  const std::vector<Output>&first = sample(one).outputs, &second = sample(other).outputs;
  return std::equal(first.begin(), first.end(), second.begin(), second.end(), [&](const Output& a, const Output& b) {
    return (layout == Layout::padded || a.form.size == b.form.size) && a.form.channels == b.form.channels &&
           a.form.frames == b.form.frames && (a.form.dtype == b.form.dtype || a.column.rest);
  });
}

std::optional<int64_t> Batch::first_unlike(const std::vector<int64_t>& rows) {
  const auto found = std::find_if(rows.begin(), rows.end(), [&](int64_t row) { return !are_alike(rows[0], row); });
  return found == rows.end() ? std::nullopt : std::optional(*found);
}

std::vector<Form> Batch::common_forms(const std::vector<int64_t>& rows) {
  std::vector<Form> forms;
  for (const int64_t row : rows) {
    if (row < 0) continue;
    for (const Output& output : sample(row).outputs) {
      if (output.number == forms.size()) forms.push_back(output.form);
      Form& form = forms[output.number];
      form.size = {std::max(form.size.height, output.form.size.height), std::max(form.size.width, output.form.size.width)};
      if (form.dtype == Dtype::uint8) form.dtype = output.form.dtype;
    }
  }
  return forms;
}

void Batch::assemble(const std::vector<int64_t>& rows) {
  const std::vector<Form> forms = common_forms(rows);  // which brings freed samples back while their arrays are here
  const auto same = [](const Form& form, const Array& array) { return form == array.form; };
  if (rows.size() != rows_.size() || !std::equal(forms.begin(), forms.end(), arrays_.begin(), arrays_.end(), same))
    arrays_ = host->allocate(int64_t(rows.size()), forms);
  for (size_t k = 0; k < rows.size(); ++k) {
    if (rows[k] < 0) {
      for (const Array& array : arrays_) set_to_zero(array, int64_t(k));
      continue;
    }
    Sample& moved = sample(rows[k]);
    for (Output& output : moved.outputs) output.move_to(arrays_[output.number].place(int64_t(k), moved.inputs[output.input].frame));
  }
}

}  // namespace pixfeed::batch
