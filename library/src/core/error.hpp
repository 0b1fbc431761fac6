// How the library's insides refuse or fail. The C entry points catch an Error, log it and return its status.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "core/types.hpp"

namespace hipsparselt {

// The numbers are hipsparseStatus_t's.
enum class Status : uint8_t {
  not_initialized = 1,
  alloc_failed = 2,
  invalid_value = 3,
  arch_mismatch = 4,
  internal_error = 7,
  not_supported = 10,
};

class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& reason) : std::runtime_error(reason), status_(status) {}
  [[nodiscard]] Status status() const { return status_; }

 private:
  Status status_;
};

template <class Part>
void append(std::string& text, const Part& part) {
  if constexpr (std::is_same_v<Part, Type>) {
    text += name_of(part);
  } else if constexpr (std::is_arithmetic_v<Part>) {
    text += std::to_string(part);
  } else {
    text += std::string_view(part);
  }
}

// Joins strings, numbers and types.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Status status, const Parts&... reason) {
  throw Error(status, concat(reason...));
}

}  // namespace hipsparselt
