#include "backends/cpu/thread_team.hpp"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <memory>
#include <new>
#include <optional>
#include <unsupported/Eigen/CXX11/ThreadPool>
#include <vector>

#include "backends/cpu/instruction_set.hpp"
#include "backends/cpu/thread_settings.hpp"
#include "core/fork.hpp"

namespace hipsparselt::cpu {
namespace {

// Waking a blocked thread takes longer than a small matmul, so a thread polls first. Returns the condition's value.
template <class Condition>
bool poll_until(const Condition& is_met) {
  using Clock = std::chrono::steady_clock;
  constexpr auto kYieldAfter = std::chrono::microseconds(20);
  constexpr auto kTimeout = std::chrono::milliseconds(3);
  if (is_wait_policy_passive()) return is_met();
  for (const auto start = Clock::now(); !is_met();) {
    const auto elapsed = Clock::now() - start;
    if (elapsed > kTimeout) return false;
    if (elapsed > kYieldAfter) sched_yield();
  }
  return true;
}

// glibc ends the process if a thread cannot allocate a library's thread-local storage, which Eigen's threads use.
bool has_memory_for_thread() {
  constexpr size_t kHeadroomBytes = 1 << 20;
  pthread_attr_t defaults;
  size_t stack_bytes = 0;
  pthread_attr_init(&defaults);
  pthread_attr_getstacksize(&defaults, &stack_bytes);
  pthread_attr_destroy(&defaults);
  const size_t bytes = stack_bytes + kHeadroomBytes;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memory != MAP_FAILED && munmap(memory, bytes) == 0;
}

class Team {
 public:
  ~Team() { is_stopping_ = true; }

  void run(int worker_count, const std::function<void()>& work) {
    start_workers(worker_count);
    worker_count = std::min<int>(worker_count, std::ssize(workers_));
    work_ = &work;
    finished_count_.store(0, std::memory_order_relaxed);
    worker_count_.store(worker_count, std::memory_order_relaxed);
    ticket_count_ = worker_count;
    for (int index = 0; index < worker_count; ++index) {
      Worker& worker = *workers_[index];
      if (!worker.is_awake && !worker.is_awake.exchange(true)) worker.pool.Schedule([this, &worker] { serve(worker); });
    }
    work();
    // The caller never waits for a worker that has not begun, which may have no CPU to run on.
    const int joined_count = worker_count - ticket_count_.exchange(0);
    if (poll_until([&] { return finished_count_ == joined_count; })) return;
    for (int count = 0; (count = finished_count_) != joined_count;) finished_count_.wait(count);
  }

 private:
  struct Worker {
    int index;
    std::atomic<bool> is_awake = false;
    // One pool for each thread: a larger one can neither grow nor recover from a thread that fails to start.
    Eigen::ThreadPool pool{1, /*allow_spinning=*/false};
  };

  void start_workers(int worker_count) noexcept {
    if (std::ssize(workers_) >= worker_count) return;
    try {
      // An OpenMP runtime that binds threads has bound the caller, and a new thread inherits its mask.
      const std::optional<CpuMask> places = get_openmp_places();
      while (std::ssize(workers_) < worker_count && has_memory_for_thread()) {
        workers_.push_back(std::make_unique<Worker>(static_cast<int>(workers_.size())));
        // Its thread-local storage must exist before anything else takes the headroom.
        Eigen::Notification started;
        workers_.back()->pool.Schedule([&] {
          if (places) sched_setaffinity(0, sizeof *places, places->data());
          started.Notify();
        });
        started.Wait();
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the others do its share; the next call retries
    }
  }

  // Joins calls until none has come for a while, and then lets the pool block the thread.
  void serve(Worker& worker) {
    const auto has_work = [&] { return ticket_count_ > 0 && worker.index < worker_count_; };
    do {
      while (poll_until([&] { return has_work() || is_stopping_; }) && !is_stopping_) {
        int count = ticket_count_;
        if (count == 0 || !ticket_count_.compare_exchange_strong(count, count - 1)) continue;
        (*work_)();
        ++finished_count_;
        finished_count_.notify_one();
      }
      worker.is_awake = false;
      // A call that began just before that store has not scheduled this worker.
    } while (has_work() && !worker.is_awake.exchange(true));
  }

  const std::function<void()>* work_ = nullptr;
  std::atomic<int> worker_count_ = 0;
  std::atomic<int> ticket_count_ = 0;  // a worker takes one to join the current call
  std::atomic<bool> is_stopping_ = false;
  alignas(kCacheLine) std::atomic<int> finished_count_ = 0;
  std::vector<std::unique_ptr<Worker>> workers_;  // last, so that the threads are joined first
};

pthread_key_t team_key;
std::atomic<bool> has_team_key = false;

// The workers do not exist in the child of fork, so their team can be neither used nor destroyed.
[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, [] {
  if (has_team_key) pthread_setspecific(team_key, nullptr);
});

// Null if there is no memory for it.
Team* get_team_of_thread() {
  const auto create_key = [] {
    return has_team_key = pthread_key_create(&team_key, [](void* team) { delete static_cast<Team*>(team); }) == 0;
  };
  if (!initialize_once(create_key)) return nullptr;
  if (void* team = pthread_getspecific(team_key)) return static_cast<Team*>(team);
  std::unique_ptr<Team> team(new (std::nothrow) Team);
  return pthread_setspecific(team_key, team.get()) == 0 ? team.release() : nullptr;
}

}  // namespace

void run_on_team(int worker_count, const std::function<void()>& work) noexcept {
  Team* team = get_team_of_thread();
  if (team != nullptr) {
    team->run(worker_count, work);
  } else {
    work();
  }
}

}  // namespace hipsparselt::cpu
