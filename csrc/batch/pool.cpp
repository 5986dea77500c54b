#include "batch/pool.h"

#include <algorithm>

namespace pixfeed::batch {

void Pool::submit(std::shared_ptr<Batch> batch) {
  const std::lock_guard lock(mutex_);
  batch->cancelled = closed_;
  if (!closed_) batches_.push_back(std::move(batch));
  has_work_.notify_all();
}

std::optional<Pool::Handover> Pool::work(const Batch* until, Clock::duration patience) {
  const Clock::time_point deadline = Clock::now() + patience;
  std::unique_lock lock(mutex_);
  while (!closed_ && !(until && (until->is_done() || until->cancelled || Clock::now() > deadline))) {
    std::optional<Task> task;
    const auto found = std::find_if(batches_.begin(), batches_.end(), [&](auto& each) { return (task = each->take()).has_value(); });
    if (!task) {
      until ? void(has_work_.wait_until(lock, deadline)) : has_work_.wait(lock);
    } else if (task->need != Need::engine) {
      return Handover{(*found)->id, *task};
    } else {
      const std::shared_ptr<Batch> batch = *found;  // its owner may let go during a read
      run(lock, *batch, task->row, false);
    }
  }
  return {};
}

bool Pool::wait(const Batch& batch, Clock::duration patience) {
  std::unique_lock lock(mutex_);
  return has_stopped_.wait_for(lock, patience, [&] { return batch.is_done() || batch.cancelled; });
}

bool Pool::run_now(Batch& batch, int64_t row) {
  std::unique_lock lock(mutex_);
  return run(lock, batch, row, true);
}

bool Pool::run(std::unique_lock<std::mutex>& lock, Batch& batch, int64_t row, bool borrowed) {
  Job& job = batch.jobs[size_t(row)];
  Need need = Need::engine;
  if (std::holds_alternative<FileRange>(job.source)) {
    lock.unlock();
    try {
      if (!job.open.read_file(job.source)) need = Need::load;
    } catch (...) {
      job.error = std::current_exception(), need = Need::report;
    }
    lock.lock();
  }
  if (batch.cancelled) return true;
  if (need == Need::engine) {
    ++batch.running;
    lock.unlock();
    need = job.advance(batch.reading, batch.layout == Batch::Layout::padded, borrowed,
                       [&] { return locked([&] { return batch.find_destinations(row); }); });
    lock.lock();
    --batch.running;
  }
  const bool handed_back = !borrowed || (need != Need::load && need != Need::decode);
  if (handed_back) batch.put(row, need);
  wake(batch);
  return handed_back;
}

void Pool::wake(const Batch& batch) {
  if (batch.is_done() || batch.cancelled) has_stopped_.notify_all();
  if (batch.is_done() || batch.has_task()) has_work_.notify_all();
}

void Pool::cancel(Batch& batch) {
  std::unique_lock lock(mutex_);
  batch.cancelled = true;
  batches_.erase(std::remove_if(batches_.begin(), batches_.end(), [&](auto& each) { return each.get() == &batch; }), batches_.end());
  wake(batch);
  has_stopped_.wait(lock, [&] { return batch.running == 0; });
}

void Pool::close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  const auto batches = std::move(batches_);
  batches_.clear();
  for (const auto& batch : batches) batch->cancelled = true;
  has_work_.notify_all(), has_stopped_.notify_all();
  for (const auto& batch : batches) has_stopped_.wait(lock, [&] { return batch->running == 0; });
}

}  // namespace pixfeed::batch
