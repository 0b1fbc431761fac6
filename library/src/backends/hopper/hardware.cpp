#include "backends/hopper/hardware.hpp"

#include <algorithm>
#include <optional>

#include "backends/hopper/driver_device.hpp"
#include "backends/hopper/launch.hpp"

namespace hipsparselt::hopper {
namespace {

// Sustained on an H100 SXM under its power limit.
constexpr double kShareOfPinRate = 0.937;

class ScopedContext {
 public:
  explicit ScopedContext(CUcontext context) { expect_success(driver().cuCtxPushCurrent(context), "enter a context"); }
  ScopedContext(const ScopedContext&) = delete;
  ScopedContext& operator=(const ScopedContext&) = delete;
  ~ScopedContext() {
    CUcontext popped = nullptr;
    driver().cuCtxPopCurrent(&popped);
  }
};

CUcontext get_context(CUgreenCtx green_context) {
  CUcontext context = nullptr;
  expect_success(driver().cuCtxFromGreenCtx(&context, green_context), "query a green context");
  return context;
}

// In the current context, which has hardware.sms SMs.
void count_clusters(Hardware& hardware, const Modules& modules, bool is_partition) {
  for (const int residents : {1, 2}) {
    hardware.clusters_at_once[residents - 1][1] = hardware.sms * residents;
    for (int size = 2; size <= kLargestCluster; ++size) {
      // Only the shared memory limits this kernel, so it can stand for any.
      hardware.clusters_at_once[residents - 1][size] =
          std::min(count_active_clusters(modules.pack_dense(), size, shared_bytes_for(residents), is_partition),
                   hardware.sms * residents / size);
    }
  }
}

}  // namespace

CUgreenCtx find_green_context(Stream stream) {
  CUgreenCtx green_context = nullptr;
  // The launch reports a stream that is not valid.
  return driver().cuStreamGetGreenCtx(static_cast<CUstream>(stream), &green_context) == CUDA_SUCCESS ? green_context
                                                                                                     : nullptr;
}

uint64_t get_context_id(CUgreenCtx green_context) {
  unsigned long long id = 0;
  expect_success(driver().cuCtxGetId(get_context(green_context), &id), "query a green context");
  return id;
}

Hardware measure_device(CUdevice device, const Modules& modules) {
  std::optional<ScopedContext> primary;
  if (find_green_context(nullptr) != nullptr) {
    CUcontext context = nullptr;
    expect_success(driver().cuDevicePrimaryCtxRetain(&context, device), "find the primary context");
    driver().cuDevicePrimaryCtxRelease(device);  // the green context retains it too
    primary.emplace(context);
  }
  Hardware hardware;
  hardware.sms = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  hardware.l2_bytes = attribute(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  hardware.bytes_per_second = kShareOfPinRate * 2e3 * attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) *
                              attribute(device, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
  count_clusters(hardware, modules, /*is_partition=*/false);
  return hardware;
}

Hardware measure_partition(const Hardware& whole, CUgreenCtx green_context, const Modules& modules) {
  const RelaxedCapture relaxed;
  CUdevResource resource{};
  expect_success(driver().cuGreenCtxGetDevResource(green_context, &resource, CU_DEV_RESOURCE_TYPE_SM),
                 "query a green context");
  Hardware hardware = whole;
  hardware.sms = static_cast<int>(resource.sm.smCount);
  const ScopedContext scope(get_context(green_context));
  count_clusters(hardware, modules, /*is_partition=*/true);
  return hardware;
}

}  // namespace hipsparselt::hopper
