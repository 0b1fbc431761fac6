// A stand-in for NVIDIA's driver. Device memory is the host's, work runs at once, and a graph replays nothing. The
// CPU backend runs prune and check, the reference compresses to cuSPARSELt's format, and other kernels do nothing.
//
// MOCK_CUDA_DEVICES lists compute capabilities, as in "90,80". The first device is current.
#include <cuda.h>
#include <hipsparselt/hipsparselt-ext.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "backends/gpu/preparation.hpp"
#include "common/cusparselt_format.hpp"
#include "compat/mock/driver_state.hpp"

MockDriverState mock_driver_state;

// NOLINTBEGIN(readability-identifier-naming): cuda.h's names
struct CUkern_st {
  CUlibrary library;
  std::string name;
};
struct CUlib_st {
  bool has_failed = false;
  std::list<CUkern_st> kernels;
};
// NOLINTEND(readability-identifier-naming)

namespace {

using hipsparselt::Type;

const std::vector<int>& capabilities() {
  static const std::vector<int> all = [] {
    const char* list = std::getenv("MOCK_CUDA_DEVICES");
    std::istringstream text(list != nullptr ? list : "89");
    std::vector<int> read;
    for (int capability = 0; text >> capability; text.ignore()) read.push_back(capability);
    return read;
  }();
  return all;
}

template <class Value, class Given>
CUresult answer(Value* place, Given value) {
  *place = value;
  return CUDA_SUCCESS;
}

template <class Handle>
CUresult make(Handle* handle) {
  static int any = 0;
  return answer(handle, reinterpret_cast<Handle>(&any));
}

// The context that is pushed on this thread, if any. A green context's handle is its stream's.
thread_local CUcontext pushed_context = nullptr;

bool is_green(const void* handle) { return reinterpret_cast<uintptr_t>(handle) == MockDriverState::kGreenStream; }

int get_cluster_size(const CUlaunchConfig& config) {
  for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    const auto& [x, y, z] = attribute.value.clusterDim;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) return static_cast<int>(x * y * z);
  }
  return 1;
}

void* host(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

CUresult copy(void* to, const void* from, size_t bytes) {
  std::memmove(to, from, bytes);
  return CUDA_SUCCESS;
}

hipDataType number_of(Type type) {
  constexpr std::pair<Type, hipDataType> kNumbers[] = {{Type::f16, HIP_R_16F},      {Type::bf16, HIP_R_16BF},
                                                       {Type::f32, HIP_R_32F},      {Type::i8, HIP_R_8I},
                                                       {Type::e4m3, HIP_R_8F_E4M3}, {Type::e5m2, HIP_R_8F_E5M2}};
  return std::ranges::find(kNumbers, type, &std::pair<Type, hipDataType>::first)->second;
}

hipsparseStatus_t run_on_cpu(std::string_view kernel, const hipsparselt::gpu::PreparationArguments& arguments) {
  const auto& [shape, strides] = arguments.weights;
  hipsparseLtHandle_t cpu;
  hipsparseLtMatDescriptor_t matrix;
  hipsparseLtExtInitWithBackend(&cpu, "cpu");
  hipsparseLtStructuredDescriptorInit(
      &cpu, &matrix, shape.rows, shape.depth,
      shape.depth_contiguous ? strides.row : std::max<int64_t>(strides.column, shape.rows), 16, number_of(shape.type),
      shape.depth_contiguous ? HIPSPARSE_ORDER_ROW : HIPSPARSE_ORDER_COL, HIPSPARSELT_SPARSITY_50_PERCENT);
  hipsparseLtMatDescSetAttribute(&cpu, &matrix, HIPSPARSELT_MAT_NUM_BATCHES, &shape.batches, sizeof shape.batches);
  hipsparseLtMatDescSetAttribute(&cpu, &matrix, HIPSPARSELT_MAT_BATCH_STRIDE, &strides.batch, sizeof strides.batch);
  constexpr auto kPlain = HIPSPARSE_OPERATION_NON_TRANSPOSE;
  if (kernel.ends_with("check")) {
    return hipsparseLtSpMMAPruneCheck2(&cpu, &matrix, 1, kPlain, arguments.in, arguments.flag, nullptr);
  }
  const auto rule = kernel.ends_with("tile") ? HIPSPARSELT_PRUNE_SPMMA_TILE : HIPSPARSELT_PRUNE_SPMMA_STRIP;
  return hipsparseLtSpMMAPrune2(&cpu, &matrix, 1, kPlain, arguments.in, arguments.out, rule, nullptr);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-identifier-naming): cuda.h's names
CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuGetErrorName(CUresult, const char** name) { return answer(name, "an error of the mock driver"); }
CUresult cuDeviceGetCount(int* count) { return answer(count, static_cast<int>(capabilities().size())); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return answer(device, ordinal); }
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) { return make(context); }
CUresult cuCtxSetCurrent(CUcontext) { return CUDA_SUCCESS; }
CUresult cuDevicePrimaryCtxRelease(CUdevice) { return CUDA_SUCCESS; }
CUresult cuCtxPushCurrent(CUcontext context) { return answer(&pushed_context, context); }
CUresult cuCtxPopCurrent(CUcontext*) { return answer(&pushed_context, nullptr); }
CUresult cuCtxGetId(CUcontext, unsigned long long* id) { return answer(id, 1); }
CUresult cuCtxFromGreenCtx(CUcontext* context, CUgreenCtx green) {
  return answer(context, reinterpret_cast<CUcontext>(green));
}
CUresult cuStreamGetGreenCtx(CUstream stream, CUgreenCtx* green) {
  return answer(green, is_green(stream) ? reinterpret_cast<CUgreenCtx>(stream) : nullptr);
}
CUresult cuGreenCtxGetDevResource(CUgreenCtx, CUdevResource* resource, CUdevResourceType) {
  return answer(&resource->sm.smCount, MockDriverState::kGreenSmCount);
}
CUresult cuCtxGetDevice(CUdevice* device) { return answer(device, 0); }

CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  std::snprintf(name, size, "Emulated NVIDIA GPU");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) return answer(value, capabilities()[device] / 10);
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) return answer(value, capabilities()[device] % 10);
  if (attribute == CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) return answer(value, 2'619'000);
  if (attribute == CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) return answer(value, 5120);
  return answer(value, 128);
}

CUresult cuMemAlloc(CUdeviceptr* memory, size_t bytes) {
  *memory = reinterpret_cast<CUdeviceptr>(std::aligned_alloc(256, hipsparselt::round_up(bytes, 256)));
  return *memory != 0 ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFree(CUdeviceptr memory) {
  std::free(host(memory));
  return CUDA_SUCCESS;
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t bytes, CUstream) {
  std::memset(host(to), byte, bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemAllocManaged(CUdeviceptr* memory, size_t bytes, unsigned) { return cuMemAlloc(memory, bytes); }
CUresult cuMemAllocAsync(CUdeviceptr* memory, size_t bytes, CUstream) { return cuMemAlloc(memory, bytes); }
CUresult cuMemFreeAsync(CUdeviceptr memory, CUstream) { return cuMemFree(memory); }
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream) {
  return copy(host(to), host(from), bytes);
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream) {
  return copy(host(to), host(from), bytes);
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream) {
  return copy(host(to), from, bytes);
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream) { return copy(to, host(from), bytes); }

CUresult cuStreamCreate(CUstream* stream, unsigned) { return make(stream); }
CUresult cuStreamDestroy(CUstream) { return CUDA_SUCCESS; }
CUresult cuStreamSynchronize(CUstream) { return CUDA_SUCCESS; }
CUresult cuStreamIsCapturing(CUstream, CUstreamCaptureStatus* status) {
  return answer(status, CU_STREAM_CAPTURE_STATUS_NONE);
}
CUresult cuStreamBeginCapture(CUstream, CUstreamCaptureMode) {
  ++mock_driver_state.capture_count;
  return CUDA_SUCCESS;
}
CUresult cuLaunchHostFunc(CUstream, CUhostFn function, void* argument) {
  std::thread(function, argument).detach();
  return CUDA_SUCCESS;
}
CUresult cuStreamEndCapture(CUstream, CUgraph* graph) { return make(graph); }
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode*) { return CUDA_SUCCESS; }
CUresult cuGraphInstantiateWithFlags(CUgraphExec* instance, CUgraph, unsigned long long) { return make(instance); }
CUresult cuGraphLaunch(CUgraphExec, CUstream) { return CUDA_SUCCESS; }
CUresult cuGraphDestroy(CUgraph) { return CUDA_SUCCESS; }
CUresult cuGraphExecDestroy(CUgraphExec) { return CUDA_SUCCESS; }
CUresult cuEventCreate(CUevent* event, unsigned) { return make(event); }
CUresult cuEventDestroy(CUevent) { return CUDA_SUCCESS; }
CUresult cuEventRecord(CUevent, CUstream) { return CUDA_SUCCESS; }
CUresult cuEventElapsedTime(float* milliseconds, CUevent, CUevent) { return answer(milliseconds, 1.0F); }

CUresult cuLibraryLoadData(CUlibrary* library, const void*, CUjit_option*, void**, unsigned, CUlibraryOption*, void**,
                           unsigned) {
  ++mock_driver_state.live_library_count;
  return answer(library, new CUlib_st);
}

CUresult cuLibraryUnload(CUlibrary library) {
  --mock_driver_state.live_library_count;
  delete library;
  return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  const auto found = std::ranges::find(library->kernels, name, &CUkern_st::name);
  return answer(kernel,
                found != library->kernels.end() ? &*found : &library->kernels.emplace_back(CUkern_st{library, name}));
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  if (kernel->library->has_failed) return CUDA_ERROR_INVALID_HANDLE;
  kernel->library->has_failed = mock_driver_state.is_out_of_memory;
  return kernel->library->has_failed ? CUDA_ERROR_OUT_OF_MEMORY : make(function);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters, void**) {
  mock_driver_state.last_cluster_size = get_cluster_size(*config);
  if (is_green(config->hStream) && get_cluster_size(*config) > MockDriverState::kGreenMaxClusterSize) {
    return CUDA_ERROR_INVALID_CLUSTER_SIZE;
  }
  const std::string& name = reinterpret_cast<CUkernel>(function)->name;
  const auto& arguments = *static_cast<const hipsparselt::gpu::PreparationArguments*>(parameters[0]);
  if (name.ends_with("compress_cusparselt")) {
    const hipsparselt::SparseShape& shape = arguments.weights.shape;
    const clients::Bytes bytes =
        clients::compress_like_cusparselt(arguments.in, shape.rows, shape.depth, hipsparselt::bytes_of(shape.type));
    return copy(arguments.out, bytes.data(), bytes.size());
  }
  if (name.ends_with("clear_flag")) return answer(arguments.flag, 0);
  const bool runs_on_cpu = name.ends_with("_strip") || name.ends_with("_tile") || name.ends_with("_check");
  return !runs_on_cpu || run_on_cpu(name, arguments) == HIPSPARSE_STATUS_SUCCESS ? CUDA_SUCCESS
                                                                                 : CUDA_ERROR_LAUNCH_FAILED;
}

CUresult cuKernelSetAttribute(CUfunction_attribute, int, CUkernel, CUdevice) { return CUDA_SUCCESS; }
CUresult cuOccupancyMaxActiveClusters(int* clusters, CUfunction, const CUlaunchConfig*) {
  return answer(clusters, 256);
}
CUresult cuOccupancyMaxPotentialClusterSize(int* size, CUfunction, const CUlaunchConfig*) {
  return answer(size, is_green(pushed_context) ? MockDriverState::kGreenMaxClusterSize : 8);
}
CUresult cuTensorMapEncodeTiled(CUtensorMap*, CUtensorMapDataType, cuuint32_t, void*, const cuuint64_t*,
                                const cuuint64_t*, const cuuint32_t*, const cuuint32_t*, CUtensorMapInterleave,
                                CUtensorMapSwizzle, CUtensorMapL2promotion, CUtensorMapFloatOOBfill) {
  return CUDA_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-identifier-naming)
