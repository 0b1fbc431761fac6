// OpenMP's variables and settings, which also govern our threads. The library itself links to no OpenMP runtime.
#pragma once

#include <sched.h>

#include <array>
#include <optional>

namespace hipsparselt::cpu {

// For 8192 CPUs, the most that Linux supports.
using CpuMask = std::array<cpu_set_t, 8>;

// Looks for an OpenMP runtime that the program has loaded, and loads none. It uses the dynamic loader, so it runs when
// a handle is initialized and not in each call.
void find_openmp_runtime();

// For a call from this thread, which is included.
int get_thread_count();
bool is_wait_policy_passive();
// The CPUs of all OpenMP places, if the program's runtime binds threads to them.
std::optional<CpuMask> get_openmp_places();

}  // namespace hipsparselt::cpu
