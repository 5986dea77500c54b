// Adds up the time for which the GIL and the core's lock are held. scaling.py preloads it, so the core needs no counters.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <time.h>

_Atomic int64_t gil_ns, lock_ns;
uintptr_t core_start, core_end;  // of the core's code, whose only mutex is the pool's

static __thread int64_t gil_since, lock_since;

// Without a version, x86-64 may give the functions that are kept for old programs.
#define NEXT(name)                                                     \
  static __typeof__(name)* next;                                       \
  if (!next && !(next = dlvsym(RTLD_NEXT, #name, "GLIBC_2.3.2"))) next = dlsym(RTLD_NEXT, #name)

static int64_t now(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000ll + time.tv_nsec;
}

static int stop_timing_lock(void) {
  const int64_t since = lock_since;
  if (since) lock_ns += now(CLOCK_MONOTONIC) - since, lock_since = 0;
  return since != 0;
}

int pthread_mutex_lock(pthread_mutex_t* mutex) {
  NEXT(pthread_mutex_lock);
  const uintptr_t caller = (uintptr_t)__builtin_return_address(0);
  const int result = next(mutex);
  if (caller >= core_start && caller < core_end) lock_since = now(CLOCK_MONOTONIC);
  return result;
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) {
  NEXT(pthread_mutex_unlock);
  stop_timing_lock();
  return next(mutex);
}

// A thread that waits has let go of the lock.
#define WAIT(name, ...)                           \
  NEXT(name);                                     \
  const int was_held = stop_timing_lock();        \
  const int result = next(__VA_ARGS__);           \
  if (was_held) lock_since = now(CLOCK_MONOTONIC); \
  return result

int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) { WAIT(pthread_cond_wait, condition, mutex); }

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock, const struct timespec* end) {
  WAIT(pthread_cond_clockwait, condition, mutex, clock, end);
}

// CPython signals one condition when a thread has taken the GIL, first at start-up, and another when it drops it.
int pthread_cond_signal(pthread_cond_t* condition) {
  NEXT(pthread_cond_signal);
  static pthread_cond_t* taken;
  if (!taken) taken = condition;
  if (condition == taken) gil_since = now(CLOCK_THREAD_CPUTIME_ID);
  else if (gil_since) gil_ns += now(CLOCK_THREAD_CPUTIME_ID) - gil_since, gil_since = 0;
  return next(condition);
}
