// Shares batches out among threads, oldest batch first.
//
// The pool starts no thread. Python lends its own, which stay inside `work`, without the GIL, for as long as there is
// nothing that only Python can do. So the number of threads is the same whatever the sources are.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "batch/batch.h"

namespace pixfeed::batch {

class Pool {
 public:
  using Clock = std::chrono::steady_clock;

  struct Handover {
    int64_t batch_id;
    Task task;
  };

  void submit(std::shared_ptr<Batch> batch);

  // Runs jobs, and sleeps while there are none. Returns a task for Python, or nothing once the pool is closed.
  // With `until`, it also returns nothing once that batch is done or `patience` has passed.
  std::optional<Handover> work(const Batch* until = nullptr, Clock::duration patience = {});

  // Whether the batch is done, or was cancelled, within that time.
  bool wait(const Batch& batch, Clock::duration patience);

  // Advances a job that the caller has taken, on the caller's thread. Its source need not outlive the call.
  // False if the job needs its source loaded or decoded; then the caller still has it.
  bool run_now(Batch& batch, int64_t row);

  // Calls `change` with the lock held, and wakes the threads that it may concern.
  template <class Change> void update(Batch& batch, Change change) {
    const std::lock_guard lock(mutex_);
    change();
    wake(batch);
  }

  template <class Question> auto locked(Question question) {
    const std::lock_guard lock(mutex_);
    return question();
  }

  // After these, no thread uses or will use the batches' sources or outputs. They wait only for native work that
  // is under way, never for a read or for Python.
  void cancel(Batch& batch);
  void close();

 private:
  bool run(std::unique_lock<std::mutex>& lock, Batch& batch, int64_t row, bool borrowed);
  void wake(const Batch& batch);

  std::mutex mutex_;
  std::condition_variable has_work_, has_stopped_;  // the second is for a batch that is done, or no longer running
  std::deque<std::shared_ptr<Batch>> batches_;
  bool closed_ = false;
};

}  // namespace pixfeed::batch
