#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <thread>

namespace pixfeed::bindings {

// Releases the GIL while it lives. Python ends a daemon thread that asks for the GIL during exit by unwinding its
// stack, which would abort the process here. Such a thread sleeps until the process ends instead.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;

  ~WithoutGil() noexcept(false) {
    struct SleepIfUnwound {
      bool unwound = true;
      ~SleepIfUnwound() {
        while (unwound) std::this_thread::sleep_for(std::chrono::hours(1));
      }
    } guard;
    PyEval_RestoreThread(state_);
    guard.unwound = false;
  }

 private:
  PyThreadState* const state_;
};

}  // namespace pixfeed::bindings
