// The dense library that a user of this backend would otherwise call.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "benchmarks/contestant.hpp"

namespace clients {

// One product with no epilogue. `weights` stands for the operand that is sparse for us, and `tokens` for the other.
class DensePlan {
 public:
  DensePlan() = default;
  DensePlan(const DensePlan&) = delete;
  DensePlan& operator=(const DensePlan&) = delete;
  virtual ~DensePlan() = default;

  // The weights in the library's own order, which is made before the timing.
  [[nodiscard]] virtual size_t packed_bytes() const = 0;
  virtual void pack(const void* weights, void* packed) = 0;
  virtual void multiply(const void* packed, const void* tokens, void* d, Stream stream) = 0;
};

struct DenseLibrary {
  std::string name;
  // The problem and what a user would try instead, in order.
  std::vector<Problem> (*variants)(const Problem& problem);
  // Throws Refusal.
  std::function<std::unique_ptr<DensePlan>(const Problem&)> plan;
};

// Nothing if the library is not installed.
std::optional<DenseLibrary> open_cublaslt();
std::optional<DenseLibrary> open_hipblaslt();
std::optional<DenseLibrary> open_onednn();
std::optional<DenseLibrary> open_dense_library(const Device& for_device);

// Multiplies unpruned weights. `detail` gets the library's name and the types that it took. Throws Refusal.
std::unique_ptr<Contestant> make_dense_contestant(const DenseLibrary& library, const Case& of_case,
                                                  std::string& detail);

// An object of a C library, and a call of one whose status is 0 for success.
using CObject = std::shared_ptr<void>;

template <class... Arguments>
void call_or_refuse(const SharedLibrary& library, const std::string& name, Arguments... arguments) {
  const int status = library.call(name.c_str(), arguments...);
  if (status != 0) throw Refusal(name + " gave status " + std::to_string(status), status);
}

template <class... Arguments>
CObject create_object(const SharedLibrary& library, const std::string& create, const std::string& destroy,
                      Arguments... arguments) {
  void* object = nullptr;
  call_or_refuse(library, create, &object, arguments...);
  return {object, library.find<int (*)(void*)>(destroy.c_str())};
}

}  // namespace clients
