// What every C entry point runs inside.
#pragma once

#include <cstdint>

#include "api/log.hpp"
#include "api/marker.hpp"
#include "core/error.hpp"
#include "hipsparselt/hipsparselt.h"

namespace hipsparselt::api {

// Logs the exception that is being handled, records it as the thread's last error, and returns its status.
hipsparseStatus_t report_failure(const char* function) noexcept;

template <class Body>
hipsparseStatus_t entry(const char* function, const Body& body) noexcept {
  const Marker marker(function);
  if (is_logged(Topic::api)) write_log(Topic::api, function, "");
  try {
    body();
    return HIPSPARSE_STATUS_SUCCESS;
  } catch (...) {
    return report_failure(function);
  }
}

inline void require_pointer(const void* pointer, const char* name) {
  if (pointer == nullptr) fail(Status::invalid_value, name, " is NULL");
}

// For a pointer to elements of the type.
inline void require_aligned(const void* pointer, Type type, const char* name) {
  if ((reinterpret_cast<uintptr_t>(pointer) & (bytes_of(type) - 1)) != 0) {
    fail(Status::invalid_value, name, " is not aligned: its address is ",
         reinterpret_cast<uintptr_t>(pointer) % bytes_of(type), " modulo ", bytes_of(type), "; expected 0 for ", type,
         " elements");
  }
}

inline void require_elements(const void* pointer, Type type, const char* name) {
  require_pointer(pointer, name);
  require_aligned(pointer, type, name);
}

}  // namespace hipsparselt::api
