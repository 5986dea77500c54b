#include "batch/worker.h"

#include <algorithm>
#include <utility>

namespace pixfeed::batch {
namespace {

using namespace std::chrono_literals;
using Clock = Pool::Clock;

constexpr Clock::duration kTurn = 4ms;    // with the GIL; Python itself takes it away after 5 ms
constexpr Clock::duration kTask = 400us;  // between two uses of the pool's lock, for samples that are quicker than that
constexpr size_t kMostRowsPerTask = 128;

}  // namespace

void Worker::use_memory() {
  if (!memory_) memory_.lock();
  if (batch_.cancelled) throw Cancelled{};
}

// For a call that may never return, and uses none of the host's memory without the GIL. Cancelling does not wait for it.
template <class Call> auto Worker::blocking(Call call) {
  if (memory_) memory_.unlock();
  return call();
}

template <class Work> void Worker::attempt(int64_t row, Work work) {
  Outcome outcome = Outcome::failed;
  std::exception_ptr error;
  try {
    outcome = work();
  } catch (const Cancelled&) {
    throw;
  } catch (...) {
    error = std::current_exception();
  }
  if (error) {
    batch_.sample(row).close();
    const Verdict verdict = blocking([&] { return host_.judge(row, error); });
    if (verdict == Verdict::skip) outcome = Outcome::skipped;
    if (verdict == Verdict::retry) batch_.sample(row).clear(), outcome = Outcome::fetched;  // `run` fetches it
  }
  if (outcome != Outcome::none) outcomes_.emplace_back(row, outcome);
}

void Worker::perform(Task task, const std::vector<int64_t>& rows) {
  try {
    if (task == Task::run) {
      run_rows(rows);
    } else if (task == Task::read_batch || task == Task::fetch) {
      fetch_rows(task == Task::read_batch);
    } else if (task == Task::move_targets) {
      host_.in_one_turn([&] { move_targets(); });
    } else if (task == Task::allocate) {
      auto arrays = host_.allocate(batch_.size(), pool_.locked([&] { return batch_.waiting_forms(); }));
      pool_.update(batch_, [&] { batch_.set_arrays(std::move(arrays), false); });
    } else {
      host_.finish();
      pool_.update(batch_, [&] { batch_.set_finished(); });
    }
    if (memory_) memory_.unlock();
  } catch (...) {
    outcomes_.clear();
    blocking([&] { pool_.cancel(batch_); });
  }
}

void Worker::hand_back() {
  for (const auto& [row, outcome] : outcomes_) batch_.put(row, outcome);
  outcomes_.clear();
}

void Worker::run_rows(const std::vector<int64_t>& rows) {
  const Clock::time_point start = Clock::now();
  for (const int64_t row : rows) attempt(row, [&] { return run(row); });
  const Clock::duration each = (Clock::now() - start) / int64_t(rows.size()) + 1ns;
  batch_.rows_per_task.store(std::clamp<size_t>(size_t(kTask / each), 1, std::min(2 * rows.size(), kMostRowsPerTask)),
                             std::memory_order_relaxed);
}

// Fetches until the turn is over, or a sample comes that must run before the dataset is asked for another.
void Worker::fetch_rows(bool is_first) {
  std::optional<int64_t> borrowed;
  host_.in_one_turn([&] {
    if (is_first) host_.read_batch(), pool_.update(batch_, [&] { batch_.set_read(); });
    const Clock::time_point start = Clock::now();
    Clock::time_point now = start, shared = start;
    for (std::optional<int64_t> row; !borrowed && now - start < kTurn && !batch_.cancelled && (row = batch_.take_unfetched());) {
      attempt(*row, [&] {
        Sample& sample = batch_.sample(*row);
        host_.fetch(*row, sample);
        if (sample.is_borrowed) borrowed = row;
        return sample.is_borrowed ? Outcome::none : Outcome::fetched;
      });
      if ((now = Clock::now()) - shared > kTask || borrowed) pool_.update(batch_, [&] { hand_back(); }), shared = now;
    }
  });
  if (borrowed) attempt(*borrowed, [&] { return run(*borrowed); });
}

void Worker::move_targets() {
  const Clock::time_point start = Clock::now();
  const auto next = [&] { return pool_.locked([&] { return batch_.take_target(); }); };
  for (std::optional<int64_t> row; Clock::now() - start < kTurn && !batch_.cancelled && (row = next());)
    attempt(*row, [&] { return host_.move_target(*row), Outcome::done; });
}

Outcome Worker::run(int64_t row) {
  Sample& sample = batch_.sample(row);
  if (sample.inputs.empty()) blocking([&] { host_.fetch(row, sample); });
  if (sample.outputs.empty()) sample.add_outputs(batch_.columns);  // here, where the GIL is not held
  for (;;) {
    try {
      const Outcome outcome = advance(row, sample);
      if (std::exchange(sample.is_borrowed, false)) blocking([&] { host_.release(row); });
      if (outcome == Outcome::done) batch_.free_sample(row);
      return outcome;
    } catch (const DeclinedInput& declined) {
      sample.restart(declined.input);
      blocking([&] { host_.load(row, sample, sample.inputs[declined.input]); });
    }
  }
}

void Worker::open(int64_t row, Sample& sample, Input& input) {
  while (!input.is_open) {
    if (std::holds_alternative<FileRange>(input.source)) blocking([&] { return input.open.read_file(input.source); });
    use_memory();
    input.is_open = !std::holds_alternative<Foreign>(input.source) && input.open.open(input.source, batch_.entries[input.entry].reading);
    if (!input.is_open) blocking([&] { host_.load(row, sample, input); });
  }
  input.size = input.open.input().size, input.orientation = input.open.exif_orientation();
}

Outcome Worker::advance(int64_t row, Sample& sample) {
  use_memory();
  if (!sample.has_run) {
    for (Input& input : sample.inputs) open(row, sample, input);
    sample.check_sizes(batch_.entries);
    for (Output& output : sample.outputs) {
      if (!output.form.channels) sample.plan(output);
      while (output.cursor.python_step) {
        sample.execute(output, false);
        blocking([&] { host_.run_step(row, sample, output); });
        use_memory();
        sample.plan(output);
      }
    }
  }
  bool has_arrays = batch_.has_arrays() || pool_.locked([&] { return batch_.check_guess(row); });
  if (!has_arrays && sample.is_borrowed && batch_.size() == 1) {  // no other thread can want them; this spares a copy
    auto arrays = blocking([&] { return host_.allocate(1, batch_.common_forms({row})); });
    pool_.update(batch_, [&] { batch_.set_arrays(std::move(arrays), false); });
    use_memory(), has_arrays = true;
  }
  if (!has_arrays && !sample.is_borrowed) return Outcome::needs_arrays;
  if (has_arrays) batch_.set_destinations(row);
  for (Output& output : sample.outputs) {
    const bool direct = has_arrays && batch_.fits(output);
    if (output.plan) sample.execute(output, direct);
    else if (direct && output.own) output.move_to(*output.destination);
  }
  sample.close();
  return !has_arrays ? Outcome::needs_arrays : sample.target ? Outcome::needs_target_moved : Outcome::done;
}

}  // namespace pixfeed::batch
