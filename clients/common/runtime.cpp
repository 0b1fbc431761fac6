#include "common/runtime.hpp"

#include <array>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string>

#include "common/shared_library.hpp"

namespace clients {
namespace {

class HostRuntime final : public Runtime {
 public:
  [[nodiscard]] void* allocate(size_t bytes, bool /*managed*/) const override {
    return ::operator new(bytes, kAlignment);
  }
  void release(void* memory) const noexcept override { ::operator delete(memory, kAlignment); }
  void copy(void* to, const void* from, size_t bytes, Direction /*direction*/, Stream /*stream*/) const override {
    std::memcpy(to, from, bytes);
  }
  void fill(void* to, uint8_t byte, size_t bytes, Stream /*stream*/) const override { std::memset(to, byte, bytes); }
  [[nodiscard]] OwnedStream create_stream() const override { return {}; }
  void synchronize(Stream /*stream*/) const override {}
  [[nodiscard]] Replay capture(Stream /*stream*/, const Replay& enqueue, bool /*strict*/) const override {
    return enqueue;
  }
  [[nodiscard]] double time(Stream stream, const Replay& enqueue) const override {
    return host_seconds([&] { enqueue(stream); });
  }

 private:
  static constexpr std::align_val_t kAlignment{256};
};

// The calls that have the same parameters in the CUDA driver and in HIP.
struct GpuCalls {
  const char* allocate;
  const char* allocate_managed;
  const char* release;
  const char* create_stream;
  const char* destroy_stream;
  const char* synchronize_stream;
  const char* begin_capture;
  const char* end_capture;
  const char* instantiate_graph;
  const char* destroy_graph;
  const char* launch_graph;
  const char* destroy_instance;
  const char* record_event;
  const char* synchronize_event;
  const char* elapsed_time;
};

class GpuRuntime : public Runtime {
 public:
  [[nodiscard]] void* allocate(size_t bytes, bool managed) const override {
    constexpr unsigned kAttachGlobal = 1;
    void* memory = nullptr;
    if (managed) {
      call(calls_.allocate_managed, &memory, bytes, kAttachGlobal);
    } else {
      call(calls_.allocate, &memory, bytes);
    }
    return memory;
  }

  void release(void* memory) const noexcept override { release_(memory); }

  [[nodiscard]] OwnedStream create_stream() const override {
    constexpr unsigned kNonBlocking = 1;
    Stream stream = nullptr;
    call(calls_.create_stream, &stream, kNonBlocking);
    return {stream, library_.find<Destroy>(calls_.destroy_stream)};
  }

  void synchronize(Stream stream) const override { call(calls_.synchronize_stream, stream); }

  [[nodiscard]] Replay capture(Stream stream, const Replay& enqueue, bool strict) const override {
    constexpr int kGlobalMode = 0;
    constexpr int kRelaxedMode = 2;
    void* graph = nullptr;
    call(calls_.begin_capture, stream, strict ? kGlobalMode : kRelaxedMode);
    try {
      enqueue(stream);
    } catch (...) {
      if (library_.call(calls_.end_capture, stream, &graph) == 0) library_.call(calls_.destroy_graph, graph);
      throw;
    }
    call(calls_.end_capture, stream, &graph);
    const std::unique_ptr<void, Destroy> owned_graph(graph, library_.find<Destroy>(calls_.destroy_graph));
    void* instance = nullptr;
    call(calls_.instantiate_graph, &instance, graph, uint64_t{0});
    const std::shared_ptr<void> owned(instance, library_.find<Destroy>(calls_.destroy_instance));
    return [this, owned](Stream on) { call(calls_.launch_graph, owned.get(), on); };
  }

  [[nodiscard]] double time(Stream stream, const Replay& enqueue) const override {
    for (void*& event : events_) {
      if (event == nullptr) event = create_event();
    }
    call(calls_.record_event, events_[0], stream);
    enqueue(stream);
    call(calls_.record_event, events_[1], stream);
    call(calls_.synchronize_event, events_[1]);
    float milliseconds = 0;
    call(calls_.elapsed_time, &milliseconds, events_[0], events_[1]);
    return milliseconds * 1e-3;
  }

 protected:
  GpuRuntime(const SharedLibrary& library, const GpuCalls& calls)
      : library_(library), calls_(calls), release_(library.find<Destroy>(calls.release)) {}

  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    const int status = library_.call(name, arguments...);
    if (status != 0) throw DeviceError(std::string(name) + " failed with " + error_name(status));
  }
  [[nodiscard]] const SharedLibrary& library() const { return library_; }

 private:
  using Destroy = int (*)(void*);

  [[nodiscard]] virtual const char* error_name(int status) const = 0;
  [[nodiscard]] virtual void* create_event() const = 0;

  SharedLibrary library_;
  GpuCalls calls_;
  Destroy release_;
  mutable std::array<void*, 2> events_{};
};

// Each of 32 blocks of 256 threads adds one to a float.
constexpr const char* kUnrelatedKernel = R"(
.version 7.0
.target sm_70
.address_size 64
.visible .entry unrelated(.param .u64 memory) {
  .reg .u32 %block, %thread, %index;
  .reg .u64 %base, %address;
  .reg .f32 %x;
  ld.param.u64 %base, [memory];
  cvta.to.global.u64 %base, %base;
  mov.u32 %block, %ctaid.x;
  mov.u32 %thread, %tid.x;
  mad.lo.u32 %index, %block, 256, %thread;
  mad.wide.u32 %address, %index, 4, %base;
  ld.global.f32 %x, [%address];
  add.f32 %x, %x, 0f3F800000;
  st.global.f32 [%address], %x;
  ret;
}
)";

class CudaRuntime final : public GpuRuntime {
 public:
  explicit CudaRuntime(int ordinal)
      : GpuRuntime({"libcuda.so.1"},
                   {"cuMemAlloc_v2", "cuMemAllocManaged", "cuMemFree_v2", "cuStreamCreate", "cuStreamDestroy_v2",
                    "cuStreamSynchronize", "cuStreamBeginCapture_v2", "cuStreamEndCapture",
                    "cuGraphInstantiateWithFlags", "cuGraphDestroy", "cuGraphLaunch", "cuGraphExecDestroy",
                    "cuEventRecord", "cuEventSynchronize", "cuEventElapsedTime"}) {
    int device = 0;
    void* context = nullptr;
    call("cuInit", 0U);
    call("cuDeviceGet", &device, ordinal);
    call("cuDevicePrimaryCtxRetain", &context, device);
    call("cuCtxSetCurrent", context);
  }

  void copy(void* to, const void* from, size_t bytes, Direction direction, Stream stream) const override {
    constexpr std::array kCopies = {"cuMemcpyHtoDAsync_v2", "cuMemcpyDtoHAsync_v2", "cuMemcpyDtoDAsync_v2"};
    call(kCopies[static_cast<size_t>(direction) - 1], to, from, bytes, stream);
  }
  void fill(void* to, uint8_t byte, size_t bytes, Stream stream) const override {
    call("cuMemsetD8Async", to, byte, bytes, stream);
  }

  void launch_unrelated_kernel(void* memory, Stream stream) const override {
    static_assert(kUnrelatedBytes == sizeof(float) * 32 * 256);
    if (unrelated_ == nullptr) {
      void* module = nullptr;
      call("cuModuleLoadData", &module, kUnrelatedKernel);
      call("cuModuleGetFunction", &unrelated_, module, "unrelated");
    }
    std::array<void*, 1> parameters = {static_cast<void*>(&memory)};
    call("cuLaunchKernel", unrelated_, 32U, 1U, 1U, 256U, 1U, 1U, 0U, stream, parameters.data(),
         static_cast<void**>(nullptr));
  }

 private:
  [[nodiscard]] const char* error_name(int status) const override {
    const char* name = nullptr;
    return library().call("cuGetErrorName", status, &name) == 0 ? name : "an unknown error";
  }
  [[nodiscard]] void* create_event() const override {
    void* event = nullptr;
    call("cuEventCreate", &event, 0U);
    return event;
  }

  mutable void* unrelated_ = nullptr;
};

class HipRuntime final : public GpuRuntime {
 public:
  explicit HipRuntime(int device)
      : GpuRuntime({"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"},
                   {"hipMalloc", "hipMallocManaged", "hipFree", "hipStreamCreateWithFlags", "hipStreamDestroy",
                    "hipStreamSynchronize", "hipStreamBeginCapture", "hipStreamEndCapture",
                    "hipGraphInstantiateWithFlags", "hipGraphDestroy", "hipGraphLaunch", "hipGraphExecDestroy",
                    "hipEventRecord", "hipEventSynchronize", "hipEventElapsedTime"}) {
    call("hipSetDevice", device);
  }

  void copy(void* to, const void* from, size_t bytes, Direction direction, Stream stream) const override {
    call("hipMemcpyAsync", to, from, bytes, static_cast<int>(direction), stream);
  }
  void fill(void* to, uint8_t byte, size_t bytes, Stream stream) const override {
    call("hipMemsetAsync", to, int{byte}, bytes, stream);
  }

 private:
  [[nodiscard]] const char* error_name(int status) const override {
    return library().call<const char*>("hipGetErrorName", status);
  }
  [[nodiscard]] void* create_event() const override {
    void* event = nullptr;
    call("hipEventCreate", &event);
    return event;
  }
};

std::unique_ptr<Runtime>& active_runtime() {
  static std::unique_ptr<Runtime> active;
  return active;
}

}  // namespace

void open_runtime(std::string_view backend, int device) {
  if (backend == "cpu") {
    if (device != 0) throw std::invalid_argument("the CPU backend has only device 0");
    active_runtime() = std::make_unique<HostRuntime>();
  } else if (backend == "amd") {
    active_runtime() = std::make_unique<HipRuntime>(device);
  } else {
    active_runtime() = std::make_unique<CudaRuntime>(device);
  }
}

const Runtime& runtime() { return *active_runtime(); }

double host_seconds(const std::function<void()>& call) {
  const auto start = std::chrono::steady_clock::now();
  call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace clients
