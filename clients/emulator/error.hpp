// How the emulator refuses a call or fails a launch.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace emulator {

// hipError_t's numbers: visit(name, number).
// clang-format off
#define EMULATOR_STATUSES(visit)                \
  visit(hipSuccess, 0)                          \
  visit(hipErrorInvalidValue, 1)                \
  visit(hipErrorOutOfMemory, 2)                 \
  visit(hipErrorInvalidConfiguration, 9)        \
  visit(hipErrorNoDevice, 100)                  \
  visit(hipErrorInvalidDevice, 101)             \
  visit(hipErrorInvalidImage, 200)              \
  visit(hipErrorNoBinaryForGpu, 209)            \
  visit(hipErrorInvalidHandle, 400)             \
  visit(hipErrorIllegalState, 401)              \
  visit(hipErrorNotFound, 500)                  \
  visit(hipErrorIllegalAddress, 700)            \
  visit(hipErrorLaunchFailure, 719)             \
  visit(hipErrorStreamCaptureUnsupported, 900)  \
  visit(hipErrorStreamCaptureImplicit, 906)
// clang-format on

#define EMULATOR_ENUMERATOR(name, number) name = (number),
enum Status : int { EMULATOR_STATUSES(EMULATOR_ENUMERATOR) };
#undef EMULATOR_ENUMERATOR

class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& reason) : std::runtime_error(reason), status_(status) {}
  [[nodiscard]] Status status() const { return status_; }

 private:
  Status status_;
};

inline void require(bool condition, Status status, const char* reason) {
  if (!condition) throw Error(status, reason);
}

}  // namespace emulator
