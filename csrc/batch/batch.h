// A batch: its samples, its arrays, and which work comes next. Unless a member says otherwise, the pool's lock is held.
#pragma once

#include <atomic>
#include <deque>
#include <shared_mutex>

#include "batch/host.h"

namespace pixfeed::batch {

enum class Task { none, run, read_batch, fetch, move_targets, allocate, finish };

// A Sample takes long to make and to free, so the thread that runs a row does both, and not the batch's owner.
struct Row {
  int64_t index;           // of its key
  Source source = {};      // a Foreign one is fetched
  void* handle = nullptr;  // as in Input
  std::unique_ptr<Sample> sample = {};
  Size size = {};  // of the source, once the sample has been freed
};

// Where a row stands when a thread hands it back.
enum class Outcome : uint8_t { none, fetched, needs_arrays, needs_target_moved, done, skipped, failed };

class Batch {
 public:
  enum class Layout {
    stacked,   // one shape, so the first plan decides the arrays and every sample runs in one phase
    padded,    // every sample is planned before the arrays are allocated, and before any pixel is touched
    separate,  // each output has its destination from the start
  };

  struct Options {
    Layout layout;
    bool wants_finish;  // the batch ends with a call of the host's `finish`
    bool keeps_moves;   // of samples without a target too
  };

  Batch(std::vector<Row> rows, plan::Key key, std::vector<Entry> sample_entries, std::vector<Column> sample_columns, Options options);

  int64_t size() const { return int64_t(rows_.size()); }
  // For the thread that has the row, or anyone once it is settled. A freed sample comes back with its places, but no moves.
  Sample& sample(int64_t row);
  // For the thread that has just finished the row: frees its sample, if the arrays say all that may be asked of it.
  void free_sample(int64_t row);

  const std::vector<Entry> entries;
  const std::vector<Column> columns;
  const Layout layout;
  std::unique_ptr<Host> host;

  // These three need no lock. A thread shares `memory` while it uses the host's sources or arrays, and checks `cancelled` first.
  std::shared_mutex memory;
  std::atomic<bool> cancelled{false};
  std::atomic<size_t> rows_per_task{1};  // quick samples are taken several at a time, to keep the lock free

  // Rows are taken in order, so that the first failure in order is always found.
  // Those to run, of which it takes at most one part in `shares`, are put in `rows`.
  Task take(std::vector<int64_t>& rows, size_t shares);
  size_t task_count() const;  // at most
  // These come after the rows that can run, so that one turn with the GIL does many. The first needs no lock.
  std::optional<int64_t> take_unfetched();
  std::optional<int64_t> take_target();
  void put(int64_t row, Outcome outcome);

  // A guess is dropped, and arrays are asked for, if the first plan does not fit it.
  void set_arrays(std::vector<Array> arrays, bool guess);
  std::vector<Form> waiting_forms();
  std::vector<Form> common_forms(const std::vector<int64_t>& rows);
  // Without the lock: whether the arrays are there to stay. If they are, the other two need none either.
  bool has_arrays() const { return state_ == ArrayState::set; }
  bool check_guess(int64_t row);
  void set_destinations(int64_t row);
  bool fits(const Output& output) const;

  void set_read() { read_ = Request::none; }
  void set_finished() { finish_ = Request::none; }
  bool is_done() const { return first_unsettled_ > last_row_ && finish_ == Request::none; }

  // The rest is for when every row is settled, and needs no lock.
  // Rows after this one were given up: it failed, or its shape is unlike an earlier one's.
  int64_t last_row() const { return last_row_; }
  bool is_whole() const { return is_whole_; }  // every row lies in the arrays
  // The first of these rows that cannot share a batch with the first.
  std::optional<int64_t> first_unlike(const std::vector<int64_t>& rows);
  // Makes arrays whose row k is rows[k], or zeros where that is -1.
  void assemble(const std::vector<int64_t>& rows);

 private:
  enum class ArrayState { none, asked, guessed, set };
  enum class Request { none, wanted, asked };

  bool wants_arrays() const;
  std::optional<int64_t> take_row(std::deque<int64_t>& rows);
  bool are_alike(int64_t one, int64_t other);

  std::vector<Row> rows_;
  const plan::Key key_;
  const bool keeps_moves_;
  std::vector<int64_t> unfetched_, waiting_;
  std::atomic<size_t> fetches_{0};
  std::deque<int64_t> ready_, targets_;
  std::vector<Outcome> outcomes_;
  std::atomic<int64_t> last_row_;
  int64_t first_unplanned_ = 0, first_unsettled_ = 0, first_success_ = -1;
  bool is_whole_ = true;
  std::vector<Array> arrays_;
  std::atomic<ArrayState> state_;
  Request read_ = Request::wanted, finish_;
};

}  // namespace pixfeed::batch
