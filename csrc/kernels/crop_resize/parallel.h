// Shares a job among the calling thread and those that are lent to it.
#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include "kernels/crop_resize/crop_resize.h"

namespace pixfeed::crop_resize {

// Starting a thread costs about as much as working on this many values.
constexpr ptrdiff_t kValuesPerThread = 1 << 20;
// More pieces than threads even out boxes of unequal cost.
constexpr ptrdiff_t kPiecesPerThread = 4;

inline ptrdiff_t useful_threads(int threads, ptrdiff_t values) {
  return std::max<ptrdiff_t>(1, std::min<ptrdiff_t>(threads, values / kValuesPerThread));
}

// Cuts 0..count into pieces and calls work(begin, end) for each, on this thread and up to `threads` - 1 others.
template <typename Real, typename Work> void in_parallel(const Job<Real>& job, ptrdiff_t count, ptrdiff_t threads, Work work) {
  if (count == 0) return;
  if (threads == 1 || count == 1) return work(ptrdiff_t{0}, count);
  const ptrdiff_t piece = std::max<ptrdiff_t>(1, count / (threads * kPiecesPerThread));
  // A thread may come after this call has returned. It then finds no piece left, and so never touches `work`.
  struct Progress {
    std::atomic<ptrdiff_t> next{0};
    std::shared_mutex at_work;
    std::atomic<bool> failed{false};
    std::exception_ptr failure;
  };
  const auto progress = std::make_shared<Progress>();
  const auto attempt = [progress, count](auto action) {
    const std::shared_lock lock(progress->at_work);
    try {
      action();
    } catch (...) {
      progress->next = count;
      if (!progress->failed.exchange(true)) progress->failure = std::current_exception();
    }
  };
  const auto take_pieces = [=, &work] {
    attempt([&] {
      for (ptrdiff_t begin; (begin = progress->next.fetch_add(piece)) < count;) work(begin, std::min(begin + piece, count));
    });
  };
  attempt([&] {
    for (ptrdiff_t lent = 1; lent < std::min(threads, count) && progress->next < count; ++lent) job.lend_thread(take_pieces);
  });
  take_pieces();
  const std::unique_lock all_done(progress->at_work);
  if (progress->failure) std::rethrow_exception(std::exchange(progress->failure, nullptr));
}

}  // namespace pixfeed::crop_resize
