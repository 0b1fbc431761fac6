#include "backends/cpu/thread_settings.hpp"

#include <dlfcn.h>
#include <strings.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "backends/gpu/vendor_library.hpp"
#include "core/fork.hpp"

namespace hipsparselt::cpu {
namespace {

// The first element of a list such as "4,2". Null unless that is a positive integer.
std::optional<int> read_count(const char* variable) {
  const char* text = std::getenv(variable);
  if (text == nullptr) return std::nullopt;
  char* end = nullptr;
  const long count = std::strtol(text, &end, 10);
  end += std::strspn(end, " \t");
  if (count < 1 || count > INT_MAX || (*end != '\0' && *end != ',')) return std::nullopt;
  return static_cast<int>(count);
}

struct Variables {
  std::optional<int> thread_count;
  int thread_limit;
  bool is_passive;
};

const Variables& get_variables() {
  return initialize_once([] {
    const char* policy = std::getenv("OMP_WAIT_POLICY");
    return Variables{read_count("OMP_NUM_THREADS"), read_count("OMP_THREAD_LIMIT").value_or(INT_MAX),
                     policy != nullptr && strcasecmp(policy, "passive") == 0};
  });
}

struct OpenMpRuntime {
  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(handle, name));
  }

  void* handle;
  int (*get_max_threads)() = find<int()>("omp_get_max_threads");
  int (*in_parallel)() = find<int()>("omp_in_parallel");
  // A runtime before OpenMP 4.5 lacks these.
  int (*get_num_places)() = find<int()>("omp_get_num_places");
  int (*get_proc_bind)() = find<int()>("omp_get_proc_bind");
  int (*get_place_num_procs)(int) = find<int(int)>("omp_get_place_num_procs");
  void (*get_place_proc_ids)(int, int*) = find<void(int, int*)>("omp_get_place_proc_ids");
};

std::atomic<const OpenMpRuntime*> openmp_runtime = nullptr;

int count_allowed_cpus() {
  CpuMask mask;
  return sched_getaffinity(0, sizeof mask, mask.data()) == 0 ? CPU_COUNT_S(sizeof mask, mask.data()) : 1;
}

}  // namespace

void find_openmp_runtime() {
  if (openmp_runtime != nullptr) return;
  const ForkGuard guard;
  OpenMpRuntime found{RTLD_DEFAULT};
  if (found.get_max_threads == nullptr) {
    // Python's extension modules load theirs outside the global scope.
    if (const auto library = gpu::VendorLibrary::already_loaded({"libgomp.so.1"})) found = {library.handle()};
  }
  if (found.get_max_threads == nullptr || found.in_parallel == nullptr) return;
  openmp_runtime = &initialize_once([&] { return found; });
}

int get_thread_count() {
  const Variables& variables = get_variables();
  if (const OpenMpRuntime* runtime = openmp_runtime) {
    return runtime->in_parallel() != 0 ? 1 : std::min(runtime->get_max_threads(), variables.thread_limit);
  }
  return std::min(variables.thread_count ? *variables.thread_count : count_allowed_cpus(), variables.thread_limit);
}

bool is_wait_policy_passive() { return get_variables().is_passive; }

std::optional<CpuMask> get_openmp_places() {
  const OpenMpRuntime* runtime = openmp_runtime;
  if (runtime == nullptr || runtime->get_num_places == nullptr || runtime->get_proc_bind() == 0) return std::nullopt;
  CpuMask mask{};
  for (int place = 0; place < runtime->get_num_places(); ++place) {
    std::vector<int> cpus(runtime->get_place_num_procs(place));
    runtime->get_place_proc_ids(place, cpus.data());
    for (const int cpu : cpus) CPU_SET_S(cpu, sizeof mask, mask.data());
  }
  return mask;
}

}  // namespace hipsparselt::cpu
