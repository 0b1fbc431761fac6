#include "api/entry.hpp"

#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <iterator>
#include <new>

#include "hipsparselt/hipsparselt-ext.h"

namespace hipsparselt::api {
namespace {

struct StatusText {
  const char* name;
  const char* meaning;
};

const StatusText& text_of(hipsparseStatus_t status) {
  static constexpr StatusText kTexts[] = {
      {"HIPSPARSE_STATUS_SUCCESS", "success"},
      {"HIPSPARSE_STATUS_NOT_INITIALIZED", "the backend has no device"},
      {"HIPSPARSE_STATUS_ALLOC_FAILED", "out of memory"},
      {"HIPSPARSE_STATUS_INVALID_VALUE", "an argument is invalid"},
      {"HIPSPARSE_STATUS_ARCH_MISMATCH", "the library or the plan was not built for this device"},
      {"HIPSPARSE_STATUS_MAPPING_ERROR", "device memory could not be reached"},
      {"HIPSPARSE_STATUS_EXECUTION_FAILED", "a kernel failed to run"},
      {"HIPSPARSE_STATUS_INTERNAL_ERROR", "the library or the GPU runtime failed"},
      {"HIPSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED", "the kind of matrix is not supported"},
      {"HIPSPARSE_STATUS_ZERO_PIVOT", "a pivot is zero"},
      {"HIPSPARSE_STATUS_NOT_SUPPORTED", "the operation, type or size is not supported"},
      {"HIPSPARSE_STATUS_INSUFFICIENT_RESOURCES", "the device lacks the resources"},
  };
  static constexpr StatusText kUnknown = {"unknown status", "unknown status"};
  return status >= 0 && status < std::ssize(kTexts) ? kTexts[status] : kUnknown;
}

// A thread's last error is a heap string under a pthread key. Unlike a thread_local object, that takes no static TLS,
// cannot abort for lack of memory, and still works in exit handlers and in other destructors at thread exit.
constexpr char kUnrecordedError[] = "out of host memory for the error message";

void free_message(void* message) {
  if (message != kUnrecordedError) std::free(message);
}

// Null if the process has no key left.
const pthread_key_t* get_message_key() {
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  static constinit pthread_key_t key = 0;
  static constinit bool has_key = false;
  pthread_once(&once, [] { has_key = pthread_key_create(&key, free_message) == 0; });
  return has_key ? &key : nullptr;
}

void set_last_error(const char* function, const char* reason) {
  const pthread_key_t* key = get_message_key();
  if (key == nullptr) return;
  const size_t size = std::strlen(function) + std::strlen(reason) + sizeof ": ";
  auto* message = static_cast<char*>(std::malloc(size));
  if (message != nullptr) std::snprintf(message, size, "%s: %s", function, reason);
  void* previous = pthread_getspecific(*key);
  free_message(pthread_setspecific(*key, message != nullptr ? message : kUnrecordedError) == 0 ? previous : message);
}

const char* get_last_error() {
  const pthread_key_t* key = get_message_key();
  if (key == nullptr) return "no pthread key is available for error messages";
  const auto* message = static_cast<const char*>(pthread_getspecific(*key));
  return message != nullptr ? message : "";
}

}  // namespace

hipsparseStatus_t report_failure(const char* function) noexcept {
  const auto report = [=](Status status, const char* reason) {
    set_last_error(function, reason);
    if (is_logged(Topic::error)) write_log(Topic::error, function, reason);
    return static_cast<hipsparseStatus_t>(status);
  };
  try {
    throw;
  } catch (const Error& error) {
    return report(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return report(Status::alloc_failed, "out of host memory");
  } catch (const std::exception& error) {
    return report(Status::internal_error, error.what());
  } catch (...) {
    return report(Status::internal_error, "an unknown exception");
  }
}

}  // namespace hipsparselt::api

const char* hipsparseLtExtGetLastErrorString() { return hipsparselt::api::get_last_error(); }

const char* hipsparseLtGetErrorName(hipsparseStatus_t status) { return hipsparselt::api::text_of(status).name; }

const char* hipsparseLtGetErrorString(hipsparseStatus_t status) { return hipsparselt::api::text_of(status).meaning; }
