// HIP's calls for memory.
#include <cstring>

#include "emulator/runtime.hpp"

using namespace emulator;

namespace {

enum CopyKind : int { host_to_host, host_to_device, device_to_host, device_to_device, by_address };

Status allocate(const char* name, void** memory, size_t bytes, int device) {
  return call(name, [&](Runtime& runtime) {
    runtime.require_no_capture();
    *memory = runtime.memory.allocate(bytes, device);
  });
}

// Memory that the runtime does not know is the host's.
void check_range(const Runtime& runtime, const void* memory, size_t bytes, bool on_device) {
  const auto address = reinterpret_cast<uintptr_t>(memory);
  const Allocation* allocation = runtime.memory.find(address);
  require(bytes == 0 || (allocation != nullptr ? allocation->holds(address, bytes) : !on_device), hipErrorInvalidValue,
          "the range is out of bounds of every allocation");
}

}  // namespace

EMULATOR_EXPORT Status hipMalloc(void** memory, size_t bytes) {
  return allocate(__func__, memory, bytes, this_thread.device);
}
EMULATOR_EXPORT Status hipMallocManaged(void** memory, size_t bytes, unsigned /*flags*/) {
  return allocate(__func__, memory, bytes, Allocation::kEveryDevice);
}
EMULATOR_EXPORT Status hipHostMalloc(void** memory, size_t bytes, unsigned /*flags*/) {
  return allocate(__func__, memory, bytes, Allocation::kEveryDevice);
}

EMULATOR_EXPORT Status hipFree(void* memory) {
  return call(__func__, [&](Runtime& runtime) {
    runtime.require_no_capture();
    runtime.memory.release(memory);
  });
}
EMULATOR_EXPORT Status hipHostFree(void* memory) { return hipFree(memory); }

EMULATOR_EXPORT Status hipMemcpyAsync(void* to, const void* from, size_t bytes, CopyKind kind, Stream* stream) {
  return call(__func__, [&](Runtime& runtime) {
    check_range(runtime, to, bytes, kind == host_to_device || kind == device_to_device);
    check_range(runtime, from, bytes, kind == device_to_host || kind == device_to_device);
    runtime.submit(stream, [=] { std::memmove(to, from, bytes); });
  });
}
EMULATOR_EXPORT Status hipMemcpy(void* to, const void* from, size_t bytes, CopyKind kind) {
  return hipMemcpyAsync(to, from, bytes, kind, nullptr);
}
EMULATOR_EXPORT Status hipMemcpyHtoD(void* to, const void* from, size_t bytes) {
  return hipMemcpy(to, from, bytes, host_to_device);
}
EMULATOR_EXPORT Status hipMemcpyDtoH(void* to, const void* from, size_t bytes) {
  return hipMemcpy(to, from, bytes, device_to_host);
}

EMULATOR_EXPORT Status hipMemsetAsync(void* to, int byte, size_t bytes, Stream* stream) {
  return call(__func__, [&](Runtime& runtime) {
    check_range(runtime, to, bytes, true);
    runtime.submit(stream, [=] { std::memset(to, byte, bytes); });
  });
}
EMULATOR_EXPORT Status hipMemset(void* to, int byte, size_t bytes) { return hipMemsetAsync(to, byte, bytes, nullptr); }
