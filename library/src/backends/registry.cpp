#include "backends/registry.hpp"

#include <cstdlib>
#include <initializer_list>
#include <optional>
#include <string>

#include "backends/amd/backend.hpp"
#include "backends/cpu/backend.hpp"
#include "backends/cpu/thread_settings.hpp"
#include "backends/cpu/weights.hpp"
#include "backends/cusparselt/backend.hpp"
#include "backends/hopper/backend.hpp"
#include "core/error.hpp"
#include "core/fork.hpp"

namespace hipsparselt {
namespace {

const std::initializer_list<const Backend*> kBackends = {&amd::kBackend, &hopper::kBackend, &cusparselt::kBackend,
                                                         &cpu::kBackend};

// The two NVIDIA backends find the same GPUs, so the current one decides between them.
const Backend& fitting(const Backend* backend) {
  return backend == &hopper::kBackend && cusparselt::is_needed() ? cusparselt::kBackend : *backend;
}

// Runs the backend's one-time initialization, under the caller's ForkGuard.
const Backend* open_backend(const Backend* backend) {
  if (backend == &cpu::kBackend) {
    cpu::find_openmp_runtime();
    cpu::weight_routines(Type::f16);  // its table is otherwise built by the first prune or compress
  }
  backend->current_device();
  return backend;
}

// The first whose current GPU is supported. Null if none has a GPU; throws if all the GPUs are unsupported.
const Backend* find_gpu_backend(bool must_be_loaded_by_program) {
  std::optional<Error> rejection;
  for (const Backend* backend : {&amd::kBackend, &hopper::kBackend}) {
    if (must_be_loaded_by_program && !backend->runtime_is_loaded()) continue;
    try {
      if (backend->has_device()) return open_backend(&fitting(backend));
    } catch (const Error& error) {
      // A transient failure must not move the program to another vendor's GPU.
      if (error.status() != Status::arch_mismatch && error.status() != Status::not_supported) throw;
      rejection = rejection ? Error(rejection->status(), concat(rejection->what(), "; ", error.what())) : error;
    }
  }
  if (rejection) fail(rejection->status(), rejection->what());
  return nullptr;
}

}  // namespace

const Backend& backend_named(std::string_view name) {
  const ForkGuard guard;
  std::string known;
  for (const Backend* backend : kBackends) {
    if (name == backend->name) {
      if (!backend->has_device()) fail(Status::not_initialized, "the ", name, " backend finds no device");
      return *open_backend(backend);
    }
    known += concat(" ", backend->name);
  }
  fail(Status::not_supported, "there is no backend named '", name, "'; there are:", known);
}

const Backend& default_backend() {
  const char* forced = std::getenv("HIPSPARSELT_BACKEND");
  if (forced != nullptr && *forced != '\0') return backend_named(forced);
  const ForkGuard guard;
  for (const bool must_be_loaded_by_program : {true, false}) {
    if (const Backend* backend = find_gpu_backend(must_be_loaded_by_program)) return *backend;
  }
  return *open_backend(&cpu::kBackend);
}

}  // namespace hipsparselt
