// Shares batches out among threads, oldest batch first.
//
// The pool starts no thread. Python lends its own, which stay inside `work` and take the GIL only to call a batch's host.
// So the number of threads is the same whatever the sources are.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "batch/batch.h"

namespace pixfeed::batch {

class Pool {
 public:
  using Clock = std::chrono::steady_clock;

  void submit(std::shared_ptr<Batch> batch);

  // Does tasks, and sleeps while there are none, until the pool is closed.
  // With `until`, it also returns once that batch is over or `patience` has passed.
  void work(const Batch* until = nullptr, Clock::duration patience = {});

  // Whether the batch is done, or was cancelled, within that time.
  bool wait(const Batch& batch, Clock::duration patience);

  // Calls `change` with the lock held, and wakes the threads that it may concern.
  template <class Change> void update(Batch& batch, Change change) {
    tell(locked([&] { return change(), news_of(batch); }));
  }

  template <class Question> auto locked(Question question) {
    const std::lock_guard lock(mutex_);
    return question();
  }

  // After these, no thread uses or will use the batches' sources or arrays. They wait only for native work that
  // is under way, never for a read or for the host.
  void cancel(Batch& batch);
  void close();

 private:
  struct News {
    bool is_over;
    size_t tasks;
  };

  static News news_of(const Batch& batch);
  void tell(News news);  // without the lock, since waking a thread is a system call

  std::mutex mutex_;
  std::condition_variable has_work_, has_ended_;
  std::deque<std::shared_ptr<Batch>> batches_;
  std::atomic<size_t> threads_{0}, owners_{0};  // inside `work`, and those of them that are there until a batch is over
  bool closed_ = false;
};

}  // namespace pixfeed::batch
