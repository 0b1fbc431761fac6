#include "backends/amd/hip.hpp"

#include <array>
#include <cstring>
#include <memory>

#include "core/error.hpp"

namespace hipsparselt::amd {
namespace {

// A framework may bundle its copy under the bare name. Missing it would hand device pointers to the CPU backend.
constexpr gpu::VendorLibrary::Sonames kSonames = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                                                  "libamdhip64.so"};
constinit gpu::VendorRuntime runtime(kSonames);

constexpr int kErrorOutOfMemory = 2;
constexpr int kErrorStreamCaptureImplicit = 906;
constexpr int kAttributeComputeUnits = 63;
constexpr int kCopyByAddress = 4;  // hipMemcpyDefault: the weights may be in managed or pinned memory

}  // namespace

bool Hip::is_loaded_by_program() { return runtime.is_loaded_by_program(); }

int Hip::device_count() {
  // The library path is searched once, but the program may still load a copy of its own later.
  static const bool is_installed = static_cast<bool>(runtime.open());
  if (!is_installed && !runtime.is_loaded()) return 0;
  static const int count = [] {
    int devices = 0;
    return runtime.open().require<int(int*)>("hipGetDeviceCount")(&devices) == 0 ? devices : 0;
  }();
  return count;
}

const Hip& Hip::instance() {
  static const Hip hip(runtime.open());
  return hip;
}

void Hip::check(const char* name, int status) const {
  if (status == 0) [[likely]]
    return;
  // We report the error, so the program must not find it again after a launch of its own.
  get_last_error_.function();
  fail(status == kErrorOutOfMemory ? Status::alloc_failed : Status::internal_error, name, " failed with ",
       library_.require<const char*(int)>("hipGetErrorName")(status));
}

int Hip::current_device() const {
  int device = 0;
  run(get_device_, &device);
  return device;
}

Hip::Identity Hip::identify(int device) const {
  // hipDeviceProp_t grew in HIP 6, which gave the call a new symbol. Both layouts begin with the name.
  constexpr size_t kNameBytes = 256;
  const bool modern = library_.find<void()>("hipGetDevicePropertiesR0600") != nullptr;
  alignas(16) std::array<char, 4096> properties{};
  run(Call<void*, int>(library_, modern ? "hipGetDevicePropertiesR0600" : "hipGetDeviceProperties"), properties.data(),
      device);
  const auto text_at = [&](size_t offset) {
    return std::string(&properties[offset], strnlen(&properties[offset], kNameBytes));
  };
  const std::string target = text_at(modern ? 1160 : 396);
  if (!target.starts_with("gfx")) fail(Status::arch_mismatch, "HIP device ", device, " names no AMD architecture");

  Identity identity{text_at(0), target.substr(0, target.find(':')), 0};
  run(get_attribute_, &identity.compute_units, kAttributeComputeUnits, device);
  return identity;
}

Hip::Module Hip::load(const void* code_object) const {
  Module module = nullptr;
  run(load_module_, &module, code_object);
  return module;
}

Hip::Function Hip::function(Module module, const std::string& name) const {
  Function found = nullptr;
  run(get_function_, &found, module, name.c_str());
  return found;
}

void Hip::launch(Function function, Grid grid, unsigned threads, const void* argument, Stream stream) const {
  void* parameters[] = {const_cast<void*>(argument)};
  run(launch_, function, grid.x, grid.y, grid.z, threads, 1, 1, 0, stream, parameters, nullptr);
}

bool Hip::is_capturing(Stream stream) const {
  int capture = 0;
  const int status = is_capturing_.function(stream, &capture);
  // The null stream fails this way while a stream that it waits for is being captured.
  if (status == kErrorStreamCaptureImplicit) {
    get_last_error_.function();
    return true;
  }
  check(is_capturing_.name, status);
  return capture != 0;
}

void* Hip::allocate(size_t bytes) const {
  const RelaxedCapture relaxed(*this);
  void* memory = nullptr;
  run(allocate_, &memory, bytes);
  return memory;
}

void Hip::release(void* memory) const noexcept {
  const RelaxedCapture relaxed(*this);
  release_.function(memory);
}

void Hip::copy(void* to, const void* from, size_t bytes, Stream stream) const {
  run(copy_, to, from, bytes, kCopyByAddress, stream);
}

void Hip::synchronize(Stream stream) const {
  const RelaxedCapture relaxed(*this);
  run(synchronize_, stream);
}

double Hip::time(Stream stream, const std::function<void(Stream)>& enqueue) const {
  const RelaxedCapture relaxed(*this);
  const auto create = [&] {
    Event event = nullptr;
    run(create_event_, &event);
    return std::unique_ptr<void, int (*)(Event)>(event, destroy_event_.function);
  };
  const auto start = create();
  const auto stop = create();
  run(record_event_, start.get(), stream);
  enqueue(stream);
  run(record_event_, stop.get(), stream);
  run(wait_for_event_, stop.get());
  float milliseconds = 0;
  run(elapsed_time_, &milliseconds, start.get(), stop.get());
  return milliseconds * 1e-3;
}

}  // namespace hipsparselt::amd
