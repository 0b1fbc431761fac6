// The child of fork has only the calling thread. A mutex, a static's initialization guard or the dynamic loader's state
// that another thread was using would stay locked or inconsistent in it, so fork waits for those.
#pragma once

#include <pthread.h>

#include <atomic>
#include <ctime>
#include <mutex>
#include <type_traits>

namespace hipsparselt {

// While one exists, fork in another thread waits. Guards nest, and do not exclude each other.
class ForkGuard {
 public:
  ForkGuard() noexcept {
    if (guard_depth_++ == 0) pthread_rwlock_rdlock(&lock_);
  }
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard() {
    if (--guard_depth_ == 0) pthread_rwlock_unlock(&lock_);
  }

  // The handlers of pthread_atfork. They nest too.
  static void prepare_fork() noexcept {
    // A GPU driver may fork inside a guard, to run a helper program.
    if (handler_depth_++ > 0 || guard_depth_ > 0) return;
    timespec deadline{};
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += kTimeoutSeconds;
    holds_write_lock_ = pthread_rwlock_timedwrlock(&lock_, &deadline) == 0;
  }
  static void resume_parent() noexcept {
    if (--handler_depth_ > 0 || !holds_write_lock_) return;
    holds_write_lock_ = false;
    pthread_rwlock_unlock(&lock_);
  }
  static void resume_child() noexcept {
    if (--handler_depth_ > 0) return;
    holds_write_lock_ = false;
    lock_ = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;  // it records the parent's threads
    if (guard_depth_ > 0) pthread_rwlock_rdlock(&lock_);
  }

 private:
  // Breaks a deadlock with a guarded dlopen when the forking thread holds one of glibc's locks, as it does in a shared
  // library's constructor.
  static constexpr int kTimeoutSeconds = 30;

  // NOLINTBEGIN(readability-identifier-naming): private members
  static inline pthread_rwlock_t lock_ = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  static inline thread_local int guard_depth_ = 0;
  static inline thread_local int handler_depth_ = 0;
  static inline thread_local bool holds_write_lock_ = false;
  // NOLINTEND(readability-identifier-naming)
};

// Makes fork wait for every ForkGuard and then for the mutexes, which are locked in this order. A thread that holds one
// of them must not create a ForkGuard. For a static initializer.
template <std::mutex&... Mutexes>
int hold_across_fork() {
  return pthread_atfork([] { (ForkGuard::prepare_fork(), ..., Mutexes.lock()); },
                        [] { (Mutexes.unlock(), ..., ForkGuard::resume_parent()); },
                        [] { (Mutexes.unlock(), ..., ForkGuard::resume_child()); });
}

inline const int kForkGuardHandlers = hold_across_fork<>();

// A function-local static that fork cannot interrupt. There is one value for each lambda, and it is never destroyed.
template <class Create>
const auto& initialize_once(const Create& create) {
  using Value = decltype(create());
  static constinit std::atomic<const Value*> initialized = nullptr;
  if (const Value* value = initialized.load(std::memory_order_acquire)) [[likely]]
    return *value;
  const ForkGuard guard;
  static_assert(std::is_trivially_destructible_v<Value>, "exit handlers may still read the value");
  static const Value value = create();
  initialized.store(&value, std::memory_order_release);
  return value;
}

}  // namespace hipsparselt
