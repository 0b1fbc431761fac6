// The calls that we make into NVIDIA's driver.
#pragma once

#include <cuda.h>

#include "backends/gpu/vendor_library.hpp"
#include "backends/hopper/backend.hpp"

namespace hipsparselt::hopper {

// cuda.h renames some calls to their current versions, so the name is expanded before it becomes a string.
#define HSL_STRING(name) #name
#define HSL_DRIVER_CALL(name) decltype(&::name) const name = library.require<decltype(::name)>(HSL_STRING(name))

struct Driver {
  gpu::VendorLibrary library = open_driver();
  HSL_DRIVER_CALL(cuGetErrorName);
  HSL_DRIVER_CALL(cuCtxGetDevice);
  HSL_DRIVER_CALL(cuCtxGetId);
  HSL_DRIVER_CALL(cuCtxSetCurrent);
  HSL_DRIVER_CALL(cuCtxPushCurrent);
  HSL_DRIVER_CALL(cuCtxPopCurrent);
  HSL_DRIVER_CALL(cuDevicePrimaryCtxRetain);
  HSL_DRIVER_CALL(cuDevicePrimaryCtxRelease);
  HSL_DRIVER_CALL(cuDeviceGetAttribute);
  HSL_DRIVER_CALL(cuDeviceGetCount);
  HSL_DRIVER_CALL(cuDeviceGetName);
  HSL_DRIVER_CALL(cuLibraryLoadData);
  HSL_DRIVER_CALL(cuLibraryUnload);
  HSL_DRIVER_CALL(cuLibraryGetKernel);
  HSL_DRIVER_CALL(cuKernelGetFunction);
  HSL_DRIVER_CALL(cuKernelSetAttribute);
  HSL_DRIVER_CALL(cuOccupancyMaxActiveClusters);
  HSL_DRIVER_CALL(cuOccupancyMaxPotentialClusterSize);
  HSL_DRIVER_CALL(cuTensorMapEncodeTiled);
  HSL_DRIVER_CALL(cuLaunchKernelEx);
  HSL_DRIVER_CALL(cuThreadExchangeStreamCaptureMode);
  HSL_DRIVER_CALL(cuMemAlloc);
  HSL_DRIVER_CALL(cuMemFree);
  HSL_DRIVER_CALL(cuMemAllocAsync);
  HSL_DRIVER_CALL(cuMemFreeAsync);
  HSL_DRIVER_CALL(cuMemcpyAsync);
  HSL_DRIVER_CALL(cuStreamSynchronize);
  HSL_DRIVER_CALL(cuStreamIsCapturing);
  HSL_DRIVER_CALL(cuStreamGetGreenCtx);
  HSL_DRIVER_CALL(cuGreenCtxGetDevResource);
  HSL_DRIVER_CALL(cuCtxFromGreenCtx);
  HSL_DRIVER_CALL(cuLaunchHostFunc);
  HSL_DRIVER_CALL(cuEventCreate);
  HSL_DRIVER_CALL(cuEventDestroy);
  HSL_DRIVER_CALL(cuEventRecord);
  HSL_DRIVER_CALL(cuEventElapsedTime);
};

const Driver& driver();

[[noreturn]] void fail_with(CUresult result, const char* action);

inline void expect_success(CUresult result, const char* action) {
  if (result != CUDA_SUCCESS) fail_with(result, action);
}

// Lets the calling thread load code while a stream is being captured.
class RelaxedCapture {
 public:
  RelaxedCapture();
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture();

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace hipsparselt::hopper
