// One thread's work on one task of a batch. It takes a sample from its files to its row, and calls the host on the way.
#pragma once

#include "batch/pool.h"

namespace pixfeed::batch {

class Worker {
 public:
  Worker(Pool& pool, Batch& batch) : pool_(pool), batch_(batch), host_(*batch.host), memory_(batch.memory, std::defer_lock) {}

  // Without the pool's lock. An error that belongs to no row cancels the batch; the host knows why.
  void perform(Task task, const std::vector<int64_t>& rows);
  // With the lock: tells the batch where the rows stand.
  void hand_back();

 private:
  void run_rows(const std::vector<int64_t>& rows);
  void fetch_rows(bool is_first);
  void move_targets();
  Outcome run(int64_t row);
  Outcome advance(int64_t row, Sample& sample);
  void open(int64_t row, Sample& sample, Input& input);
  void use_memory();
  template <class Call> auto blocking(Call call);
  template <class Work> void attempt(int64_t row, Work work);

  Pool& pool_;
  Batch& batch_;
  Host& host_;
  std::shared_lock<std::shared_mutex> memory_;
  std::vector<std::pair<int64_t, Outcome>> outcomes_;
};

}  // namespace pixfeed::batch
