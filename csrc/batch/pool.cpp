#include "batch/pool.h"

#include <algorithm>

#include "batch/worker.h"

namespace pixfeed::batch {
namespace {

bool is_over(const Batch& batch) { return batch.cancelled || batch.is_done(); }

}  // namespace

void Pool::submit(std::shared_ptr<Batch> batch) {
  update(*batch, [&] {
    batch->cancelled = closed_;
    if (!closed_) batches_.push_back(batch);
  });
}

// Only handing rows back and taking the next ones hold the lock. Freeing memory and waking threads come after.
void Pool::work(const Batch* until, Clock::duration patience) {
  const Clock::time_point deadline = Clock::now() + patience;
  std::shared_ptr<Batch> batch;  // its owner may let go in the meantime
  std::optional<Worker> worker;
  std::vector<int64_t> rows;
  ++threads_, owners_ += until != nullptr;
  for (bool goes_on = true; goes_on;) {
    std::shared_ptr<Batch> next;
    Task task = Task::none;
    std::unique_lock lock(mutex_);
    if (worker) worker->hand_back();
    goes_on = !closed_ && !(until && (is_over(*until) || Clock::now() > deadline));
    // The last batch's tasks shrink towards its end, so that the threads finish together.
    for (auto each = batches_.begin(); goes_on && task == Task::none && each != batches_.end(); ++each)
      if ((task = (*each)->take(rows, *each == batches_.back() ? 2 * threads_ : 1)) != Task::none && *each != batch) next = *each;
    const News news = worker ? news_of(*batch) : News{};
    const bool is_idle = task == Task::none;
    if (goes_on && is_idle && !worker) until ? void(has_work_.wait_until(lock, deadline)) : has_work_.wait(lock);
    lock.unlock();
    tell(news);
    if (next || is_idle) worker.reset(), batch = std::move(next);
    if (!is_idle) (worker ? *worker : worker.emplace(*this, *batch)).perform(task, rows);
  }
  --threads_, owners_ -= until != nullptr;
}

bool Pool::wait(const Batch& batch, Clock::duration patience) {
  std::unique_lock lock(mutex_);
  return is_over(batch) || (patience.count() && has_ended_.wait_for(lock, patience, [&] { return is_over(batch); }));
}

Pool::News Pool::news_of(const Batch& batch) { return {is_over(batch), batch.task_count()}; }

void Pool::tell(News news) {
  if (news.is_over) has_ended_.notify_all();
  if (news.tasks > 1 || (news.is_over && owners_)) has_work_.notify_all();
  else if (news.tasks) has_work_.notify_one();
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
