// The part of the HIP runtime that we use. It is found at run time, and these calls are alike in HIP 5.7, 6 and 7.
#pragma once

#include <cstddef>
#include <string>

#include "backends/gpu/vendor_library.hpp"
#include "core/backend.hpp"

namespace hipsparselt::amd {

struct Grid {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;
};

// Every call works on the thread's current device, and throws if it fails.
class Hip {
 public:
  using Module = void*;
  using Function = void*;
  using Event = void*;

  struct Identity {
    std::string name;
    std::string arch;   // without its features
    int compute_units;  // on RDNA these are pairs, which is what runs a workgroup
  };

  // While one lives, this thread may load and allocate although a graph is being captured.
  class RelaxedCapture {
   public:
    explicit RelaxedCapture(const Hip& hip) noexcept : hip_(hip) { hip_.exchange_capture_mode_.function(&mode_); }
    RelaxedCapture(const RelaxedCapture&) = delete;
    RelaxedCapture& operator=(const RelaxedCapture&) = delete;
    ~RelaxedCapture() { hip_.exchange_capture_mode_.function(&mode_); }

   private:
    const Hip& hip_;
    int mode_ = 2;  // hipStreamCaptureModeRelaxed
  };

  static bool is_loaded_by_program();
  // 0 where there is no runtime.
  static int device_count();
  // Only where there is a device.
  static const Hip& instance();

  [[nodiscard]] int current_device() const;
  [[nodiscard]] Identity identify(int device) const;
  [[nodiscard]] Module load(const void* code_object) const;
  [[nodiscard]] Function function(Module module, const std::string& name) const;
  // For a kernel with one argument, which is copied before this returns.
  void launch(Function function, Grid grid, unsigned threads, const void* argument, Stream stream) const;

  [[nodiscard]] bool is_capturing(Stream stream) const;
  [[nodiscard]] void* allocate(size_t bytes) const;
  void release(void* memory) const noexcept;
  void copy(void* to, const void* from, size_t bytes, Stream stream) const;
  void synchronize(Stream stream) const;
  [[nodiscard]] double time(Stream stream, const std::function<void(Stream)>& enqueue) const;

 private:
  template <class... Parameters>
  struct Call {
    Call(const gpu::VendorLibrary& library, const char* symbol)
        : name(symbol), function(library.require<int(Parameters...)>(symbol)) {}
    const char* name;
    int (*function)(Parameters...);
  };

  explicit Hip(const gpu::VendorLibrary& library) : library_(library) {}

  void check(const char* name, int status) const;
  template <class... Parameters>
  void run(const Call<Parameters...>& call, std::type_identity_t<Parameters>... arguments) const {
    check(call.name, call.function(arguments...));
  }

  gpu::VendorLibrary library_;
  Call<int*> get_device_{library_, "hipGetDevice"};
  Call<int*, int, int> get_attribute_{library_, "hipDeviceGetAttribute"};
  Call<> get_last_error_{library_, "hipGetLastError"};
  Call<int*> exchange_capture_mode_{library_, "hipThreadExchangeStreamCaptureMode"};
  Call<Module*, const void*> load_module_{library_, "hipModuleLoadData"};
  Call<Function*, Module, const char*> get_function_{library_, "hipModuleGetFunction"};
  Call<Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Stream, void**, void**> launch_{
      library_, "hipModuleLaunchKernel"};
  Call<Stream, int*> is_capturing_{library_, "hipStreamIsCapturing"};
  Call<void**, size_t> allocate_{library_, "hipMalloc"};
  Call<void*> release_{library_, "hipFree"};
  Call<void*, const void*, size_t, int, Stream> copy_{library_, "hipMemcpyAsync"};
  Call<Stream> synchronize_{library_, "hipStreamSynchronize"};
  Call<Event*> create_event_{library_, "hipEventCreate"};
  Call<Event> destroy_event_{library_, "hipEventDestroy"};
  Call<Event, Stream> record_event_{library_, "hipEventRecord"};
  Call<Event> wait_for_event_{library_, "hipEventSynchronize"};
  Call<float*, Event, Event> elapsed_time_{library_, "hipEventElapsedTime"};
};

}  // namespace hipsparselt::amd
