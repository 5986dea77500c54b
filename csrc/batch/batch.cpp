#include "batch/batch.h"

#include <algorithm>

namespace pixfeed::batch {
namespace {

bool same_shapes(const Job& one, const Job& other) {
  return std::equal(one.results.begin(), one.results.end(), other.results.begin(),
                    [](const Result& a, const Result& b) { return a.form.size == b.form.size && a.form.channels == b.form.channels; });
}

}  // namespace

Need first_need(const Source& source) {
  return std::holds_alternative<Unfetched>(source) ? Need::fetch : std::holds_alternative<Foreign>(source) ? Need::load : Need::engine;
}

Batch::Batch(std::vector<Job> batch_jobs, const Reading& options, Layout kind, bool wants_finish)
    : jobs(std::move(batch_jobs)), reading(options), layout(kind), progress_(jobs.size()), last_row_(int64_t(jobs.size()) - 1),
      output_state_(kind == Layout::separate ? OutputState::set : OutputState::none),
      finish_(wants_finish ? Finish::wanted : Finish::none) {
  for (int64_t row = 0; row <= last_row_; ++row) put(row, first_need(jobs[size_t(row)].source));
}

std::optional<Task> Batch::take() {
  if (output_state_ == OutputState::asked) return {};  // planning further would only hold more files in memory
  if (first_unsettled_ > last_row_) {
    if (finish_ != Finish::wanted) return {};
    finish_ = Finish::asked;
    return Task{Need::finish, 0};
  }
  if (wants_output()) {
    output_state_ = OutputState::asked;
    return Task{Need::output, 0};
  }
  while (!for_python_.empty()) {
    const Task task = for_python_.front();
    for_python_.pop_front();
    if (task.row <= last_row_) return task;
  }
  if (const auto row = take_row(ready_)) return Task{Need::engine, *row};
  if (const auto row = take_row(unfetched_)) return Task{Need::fetch, *row};
  if (const auto row = take_row(unfollowed_)) return Task{Need::follow, *row};
  return {};
}

bool Batch::has_task() const {
  return !ready_.empty() || !unfetched_.empty() || !unfollowed_.empty() || !for_python_.empty() || wants_output() ||
         first_unsettled_ > last_row_;
}

bool Batch::wants_output() const { return !awaiting_output_.empty() && (layout == Layout::stacked || first_unplanned_ > last_row_); }

std::optional<int64_t> Batch::take_another(Need need) { return take_row(need == Need::fetch ? unfetched_ : unfollowed_); }

std::optional<int64_t> Batch::take_row(std::deque<int64_t>& rows) {
  while (!rows.empty()) {
    const int64_t row = rows.front();
    rows.pop_front();
    if (row <= last_row_) return row;
  }
  return {};
}

void Batch::put(int64_t row, Need need) {
  if (need == Need::output && output_state_ == OutputState::set) need = Need::engine;  // it came in the meantime
  if (need == Need::engine) {
    ready_.push_back(row);
  } else if (need == Need::fetch) {
    unfetched_.push_back(row);
  } else if (need == Need::follow) {
    unfollowed_.push_back(row);
  } else if (need == Need::output) {
    awaiting_output_.push_back(row);
    reach(row, Progress::planned);
  } else if (need != Need::nothing) {
    for_python_.push_back({need, row});
  } else {
    const Job& job = jobs[size_t(row)];
    for (const Result& result : job.results) is_whole_ &= !result.own;
    if (first_success_ < 0) first_success_ = row;
    // Two sound images of different shapes are an error, which the rows so far are enough to name.
    if (layout == Layout::stacked && !same_shapes(job, jobs[size_t(first_success_)]))
      last_row_ = std::min(last_row_, std::max(row, first_success_));
    reach(row, Progress::settled);
  }
}

void Batch::fail(int64_t row, bool fatal) {
  is_whole_ = false;
  if (fatal) last_row_ = std::min(last_row_, row);
  reach(row, Progress::settled);
}

void Batch::reach(int64_t row, Progress progress) {
  progress_[size_t(row)] = progress;
  const int64_t count = int64_t(progress_.size());
  while (first_unplanned_ < count && progress_[size_t(first_unplanned_)] >= Progress::planned) ++first_unplanned_;
  while (first_unsettled_ < count && progress_[size_t(first_unsettled_)] == Progress::settled) ++first_unsettled_;
}

void Batch::set_outputs(std::vector<Output> outputs, bool guess) {
  outputs_ = std::move(outputs);
  output_state_ = guess ? OutputState::guessed : OutputState::set;
  ready_.insert(ready_.begin(), awaiting_output_.begin(), awaiting_output_.end());
  awaiting_output_.clear();
}

bool Batch::find_destinations(int64_t row) {
  std::vector<Result>& results = jobs[size_t(row)].results;
  if (output_state_ == OutputState::guessed) {
    const auto fits = [](const Result& result, const Output& output) { return Job::fits(result.form, output.first, false); };
    output_state_ = std::equal(results.begin(), results.end(), outputs_.begin(), fits) ? OutputState::set : OutputState::none;
  }
  if (output_state_ != OutputState::set) return false;
  for (size_t k = 0; k < outputs_.size(); ++k) {
    results[k].destination = outputs_[k].first;
    results[k].destination->data += row * outputs_[k].step;
  }
  return true;
}

std::vector<Form> Batch::wanted_forms() const {
  std::vector<Form> forms;
  for (const Result& result : jobs[size_t(*std::min_element(awaiting_output_.begin(), awaiting_output_.end()))].results)
    forms.push_back(result.form);
  for (size_t k = 0; k < forms.size() && layout == Layout::padded; ++k) {
    for (const int64_t row : awaiting_output_) {
      const Size size = jobs[size_t(row)].results[k].form.size;
      forms[k].size = {std::max(forms[k].size.height, size.height), std::max(forms[k].size.width, size.width)};
    }
  }
  return forms;
}

}  // namespace pixfeed::batch
