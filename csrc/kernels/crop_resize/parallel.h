// Threads that live for one call. Nothing outlasts it, so a fork is safe and nothing idles.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <thread>
#include <vector>

namespace pixfeed::crop_resize {

// Starting a thread costs about as much as working on this many values.
constexpr ptrdiff_t kValuesPerThread = 1 << 18;
// More pieces than threads even out boxes of unequal cost.
constexpr ptrdiff_t kPiecesPerThread = 4;

inline ptrdiff_t useful_threads(int threads, ptrdiff_t values) {
  return std::max<ptrdiff_t>(1, std::min<ptrdiff_t>(threads, values / kValuesPerThread));
}

// Cuts 0..count into pieces and calls work(begin, end) for each, on this thread and up to `threads` - 1 others.
template <typename Work> void in_parallel(ptrdiff_t count, ptrdiff_t threads, Work work) {
  if (count == 0) return;
  if (threads == 1 || count == 1) return work(ptrdiff_t{0}, count);
  const ptrdiff_t piece = std::max<ptrdiff_t>(1, count / (threads * kPiecesPerThread));
  std::atomic<ptrdiff_t> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr failure;
  const auto take_pieces = [&] {
    try {
      for (ptrdiff_t begin; (begin = next.fetch_add(piece)) < count;) work(begin, std::min(begin + piece, count));
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  std::vector<std::thread> others;
  try {
    while (ptrdiff_t(others.size()) + 1 < std::min(threads, count)) others.emplace_back(take_pieces);
  } catch (const std::exception&) {
    // The system has no more threads to give; those that started take all the pieces.
  }
  take_pieces();
  for (std::thread& other : others) other.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace pixfeed::crop_resize
