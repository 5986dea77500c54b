// Which of a batch's jobs is to be done next. It does no locking: the pool calls it with its lock held.
#pragma once

#include <deque>

#include "batch/job.h"

namespace pixfeed::batch {

struct Task {
  Need need;
  int64_t row;
};

// One program's rows: `first`, and then one every `step` bytes.
struct Output {
  View first;
  ptrdiff_t step;
};

class Batch {
 public:
  enum class Layout {
    stacked,   // one shape, so the first plan decides the output and every job runs in one phase
    padded,    // every job is planned before the output is allocated, and before any pixel is touched
    separate,  // each result has its destination from the start
  };

  // `wants_finish` ends the batch with a task of that kind.
  Batch(std::vector<Job> batch_jobs, const Reading& options, Layout kind, bool wants_finish);

  std::vector<Job> jobs;
  const Reading reading;
  const Layout layout;
  int64_t id = 0;          // by which the pool's owner knows it
  int running = 0;         // threads that may be using its sources or its output
  bool cancelled = false;  // no thread may start to

  // Rows are taken in order, so that the first failure in order is always found.
  std::optional<Task> take();
  // Another row that waits for a fetch or a follow. Both come last, so that one turn with the GIL does many.
  std::optional<int64_t> take_another(Need need);
  bool has_task() const;  // may be wrongly true
  // Hands a row back, with what it needs next.
  void put(int64_t row, Need need);
  // Settles a row that failed. After a fatal failure the later rows no longer matter.
  void fail(int64_t row, bool fatal);

  // A guess is dropped, and the output asked for again, if the first plan does not fit it.
  void set_outputs(std::vector<Output> outputs, bool guess);
  bool find_destinations(int64_t row);
  // For the output task: one form for each program.
  std::vector<Form> wanted_forms() const;

  void set_finished() { finish_ = Finish::none; }
  bool is_done() const { return first_unsettled_ > last_row_ && finish_ == Finish::none; }
  // When it is done: the last row that matters, and whether every row lies in the output.
  int64_t last_row() const { return last_row_; }
  bool is_whole() const { return is_whole_; }

 private:
  enum class Progress : uint8_t { started, planned, settled };
  enum class OutputState { none, asked, guessed, set };
  enum class Finish { none, wanted, asked };

  bool wants_output() const;
  void reach(int64_t row, Progress progress);
  std::optional<int64_t> take_row(std::deque<int64_t>& rows);

  std::deque<int64_t> ready_, unfetched_, unfollowed_;
  std::deque<Task> for_python_;
  std::vector<int64_t> awaiting_output_;
  std::vector<Progress> progress_;
  int64_t last_row_, first_unplanned_ = 0, first_unsettled_ = 0, first_success_ = -1;
  bool is_whole_ = true;
  std::vector<Output> outputs_;
  OutputState output_state_;
  Finish finish_;
};

// What a job needs when it has just been given its source.
Need first_need(const Source& source);

}  // namespace pixfeed::batch
