#include "backends/cpu/threads.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <utility>

#include "backends/cpu/instruction_set.hpp"
#include "backends/cpu/thread_settings.hpp"
#include "backends/cpu/thread_team.hpp"
#include "core/error.hpp"
#include "core/fork.hpp"

namespace hipsparselt::cpu {
namespace {

// Null if there is no memory for it. Unlike a thread_local with a destructor, a key cannot abort for lack of memory,
// and still serves a program's exit handlers.
std::byte* scratch_of_thread() {
  static pthread_key_t key;
  if (!initialize_once([] { return pthread_key_create(&key, std::free) == 0; })) return nullptr;
  void* scratch = pthread_getspecific(key);
  if (scratch == nullptr) {
    scratch = std::aligned_alloc(kCacheLine, kScratchBytes);
    if (pthread_setspecific(key, scratch) != 0) std::free(std::exchange(scratch, nullptr));
  }
  return static_cast<std::byte*>(scratch);
}

}  // namespace

int team_size() { return HSL_HAS_THREADS ? get_thread_count() : 1; }

int threads_for(double serial_seconds) { return serial_seconds < 3 * kWakeSeconds ? 1 : team_size(); }

void detail::for_each_task(int64_t count, [[maybe_unused]] int threads,
                           const std::function<void(int64_t, std::byte*)>& run) {
  if (scratch_of_thread() == nullptr) fail(Status::alloc_failed, "no memory for ", kScratchBytes, " bytes of scratch");
  std::atomic<int64_t> next = 0;
  const auto work = [&] {
    std::byte* scratch = scratch_of_thread();
    if (scratch == nullptr) return;  // the others do this thread's share
    for (int64_t task = next++; task < count; task = next++) run(task, scratch);
  };
#if HSL_HAS_THREADS
  const auto worker_count = static_cast<int>(std::min<int64_t>(threads, count)) - 1;
  if (worker_count > 0) return run_on_team(worker_count, std::cref(work));
#endif
  work();
}

}  // namespace hipsparselt::cpu
