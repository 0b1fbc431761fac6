// What any NVIDIA GPU gets from the driver. The cusparselt backend builds on this too.
#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "backends/gpu/gpu_device.hpp"
#include "backends/hopper/driver.hpp"

namespace hipsparselt::hopper {

inline constexpr int kHopperCapability = 90;

int attribute(CUdevice device, CUdevice_attribute which);
// As in sm_90.
int compute_capability(CUdevice device);
std::string device_name(CUdevice device);
// A thread that has no context yet gets the first device's, as it would from the CUDA runtime.
CUdevice current_ordinal();

class DriverDevice : public gpu::GpuDevice {
 public:
  [[nodiscard]] bool is_capturing(Stream stream) const final;
  [[nodiscard]] void* allocate(size_t bytes) const final;
  void release(void* memory) const noexcept final;
  void copy(void* to, const void* from, size_t bytes, Stream stream) const final;
  void synchronize(Stream stream) const final;
  [[nodiscard]] double time(Stream stream, const std::function<void(Stream)>& enqueue) const final;

 private:
  [[nodiscard]] bool aligns_stores() const final { return true; }
};

// One backend's Device for each GPU, made at its first use. None is destroyed: other threads and exit handlers may
// still multiply.
class Devices {
 public:
  explicit Devices(const Device* (*make)(CUdevice));
  const Device& current();

 private:
  const Device* (*make_)(CUdevice);
  std::atomic<const Device*>* known_;
  std::mutex mutex_;
};

}  // namespace hipsparselt::hopper
