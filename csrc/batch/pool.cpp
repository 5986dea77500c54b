#include "batch/pool.h"

#include <algorithm>

#include "batch/worker.h"

namespace pixfeed::batch {
namespace {

bool is_over(const Batch& batch) { return batch.cancelled || batch.is_done(); }

}  // namespace

void Pool::submit(std::shared_ptr<Batch> batch) {
  const std::lock_guard lock(mutex_);
  batch->cancelled = closed_;
  if (!closed_) batches_.push_back(std::move(batch));
  has_work_.notify_all();
}

void Pool::work(const Batch* until, Clock::duration patience) {
  const Clock::time_point deadline = Clock::now() + patience;
  std::unique_lock lock(mutex_);
  while (!closed_ && !(until && (is_over(*until) || Clock::now() > deadline))) {
    std::optional<Task> task;
    const auto found = std::find_if(batches_.begin(), batches_.end(), [&](auto& each) { return (task = each->take()).has_value(); });
    if (!task) {
      until ? void(has_work_.wait_until(lock, deadline)) : has_work_.wait(lock);
      continue;
    }
    const std::shared_ptr<Batch> batch = *found;  // its owner may let go in the meantime
    Worker worker(*this, *batch);
    lock.unlock();
    worker.perform(*task);
    lock.lock();
    worker.hand_back();
    wake(*batch);
  }
}

bool Pool::wait(const Batch& batch, Clock::duration patience) {
  std::unique_lock lock(mutex_);
  return is_over(batch) || (patience.count() && has_ended_.wait_for(lock, patience, [&] { return is_over(batch); }));
}

void Pool::wake(const Batch& batch) {
  if (is_over(batch)) has_ended_.notify_all();
  if (is_over(batch) || batch.has_task()) has_work_.notify_all();
}

void Pool::cancel(Batch& batch) {
  update(batch, [&] {
    batch.cancelled = true;
    batches_.erase(std::remove_if(batches_.begin(), batches_.end(), [&](auto& each) { return each.get() == &batch; }), batches_.end());
  });
  const std::unique_lock nobody_uses(batch.memory);
}

void Pool::close() {
  const auto batches = locked([&] { return closed_ = true, batches_; });
  has_work_.notify_all();
  for (const auto& batch : batches) cancel(*batch);
}

}  // namespace pixfeed::batch
