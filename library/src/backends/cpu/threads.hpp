// How work is shared between threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace hipsparselt::cpu {

// About what it costs to start a team that has worked a moment ago, and to wait for its last member.
inline constexpr double kWakeSeconds = 6e-6;
// Each thread that does any work allocates this once, and frees it when it ends.
inline constexpr size_t kScratchBytes = 3 << 20;

int team_size();
// The whole team, or one thread for work that is too short to share.
int threads_for(double serial_seconds);

namespace detail {
void for_each_task(int64_t count, int threads, const std::function<void(int64_t, std::byte*)>& run);
}

// Calls run(task, scratch), which must not throw, for each task below `count`.
template <class Run>
void for_each_task(int64_t count, int threads, const Run& run) {
  detail::for_each_task(count, threads, std::cref(run));  // a reference needs no allocation
}

}  // namespace hipsparselt::cpu
