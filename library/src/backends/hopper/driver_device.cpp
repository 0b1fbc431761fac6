#include "backends/hopper/driver_device.hpp"

#include <array>

#include "backends/hopper/timer.hpp"

namespace hipsparselt::hopper {

int attribute(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  expect_success(driver().cuDeviceGetAttribute(&value, which, device), "query the device");
  return value;
}

int compute_capability(CUdevice device) {
  return 10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

std::string device_name(CUdevice device) {
  std::array<char, 256> name{};
  expect_success(driver().cuDeviceGetName(name.data(), name.size(), device), "query the device");
  return name.data();
}

CUdevice current_ordinal() {
  CUdevice device = 0;
  CUresult result = driver().cuCtxGetDevice(&device);
  if (result == CUDA_ERROR_INVALID_CONTEXT) {
    const RelaxedCapture relaxed;
    CUcontext context = nullptr;
    result = driver().cuDevicePrimaryCtxRetain(&context, device = 0);
    if (result == CUDA_SUCCESS) result = driver().cuCtxSetCurrent(context);
  }
  expect_success(result, "find the current device");
  return device;
}

bool DriverDevice::is_capturing(Stream stream) const {
  CUstreamCaptureStatus status{};
  const CUresult result = driver().cuStreamIsCapturing(static_cast<CUstream>(stream), &status);
  if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) return true;
  expect_success(result, "query the stream");
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void* DriverDevice::allocate(size_t bytes) const {
  const RelaxedCapture relaxed;  // another thread may be capturing
  CUdeviceptr memory = 0;
  expect_success(driver().cuMemAlloc(&memory, bytes), "allocate device memory");
  return reinterpret_cast<void*>(memory);
}

void DriverDevice::release(void* memory) const noexcept {
  const RelaxedCapture relaxed;
  driver().cuMemFree(reinterpret_cast<CUdeviceptr>(memory));
}

void DriverDevice::copy(void* to, const void* from, size_t bytes, Stream stream) const {
  expect_success(driver().cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(to), reinterpret_cast<CUdeviceptr>(from), bytes,
                                        static_cast<CUstream>(stream)),
                 "copy device memory");
}

void DriverDevice::synchronize(Stream stream) const {
  const RelaxedCapture relaxed;
  expect_success(driver().cuStreamSynchronize(static_cast<CUstream>(stream)), "wait for the stream");
}

double DriverDevice::time(Stream stream, const std::function<void(Stream)>& enqueue) const {
  synchronize(stream);
  const RelaxedCapture relaxed;
  return time_queued_work(stream, enqueue);
}

Devices::Devices(const Device* (*make)(CUdevice)) : make_(make) {
  int count = 0;
  expect_success(driver().cuDeviceGetCount(&count), "count the devices");
  known_ = new std::atomic<const Device*>[count]();
}

const Device& Devices::current() {
  const CUdevice ordinal = current_ordinal();
  std::atomic<const Device*>& device = known_[ordinal];
  if (const Device* known = device.load(std::memory_order_acquire)) return *known;
  const std::lock_guard lock(mutex_);
  const RelaxedCapture relaxed;
  if (device.load() == nullptr) device.store(make_(ordinal));
  return *device.load();
}

}  // namespace hipsparselt::hopper
