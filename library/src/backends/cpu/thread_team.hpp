// Fork-join parallelism on Eigen's thread pool. Each calling thread has its own workers, which end when it does.
#pragma once

#include <functional>

namespace hipsparselt::cpu {

// Calls `work` on this thread, and on up to `worker_count` others that become ready before that call returns. Returns
// when all calls have. `work` must not throw. Workers that the system cannot start are omitted.
void run_on_team(int worker_count, const std::function<void()>& work) noexcept;

}  // namespace hipsparselt::cpu
