#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <exception>
#include <thread>

namespace pixfeed::bindings {

// For a call that takes the GIL, or runs Python code and so may lose it and take it again. Python ends a daemon thread
// that asks for the GIL during exit by unwinding its stack, which would crash the process here. Such a thread sleeps
// until the process ends instead.
template <class Call> auto safe_at_exit(Call call) {
  struct SleepIfEnded {
    const int exceptions = std::uncaught_exceptions();  // the unwinding of a thread does not count as one
    bool returned = false;
    ~SleepIfEnded() {
      while (!returned && std::uncaught_exceptions() == exceptions) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } guard;
  auto result = call();
  guard.returned = true;
  return result;
}

// Holds the GIL while it lives, on a thread that Python started. It may be held already.
class WithGil {
 public:
  WithGil() : state_(safe_at_exit(PyGILState_Ensure)) {}
  WithGil(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  const PyGILState_STATE state_;
};

// Releases the GIL while it lives.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;

  ~WithoutGil() noexcept(false) {
    safe_at_exit([&] { return PyEval_RestoreThread(state_), true; });
  }

 private:
  PyThreadState* const state_;
};

}  // namespace pixfeed::bindings
