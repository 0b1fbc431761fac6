// The look for an NVIDIA GPU. It needs no CUDA header: a build without the kernels must still know that the program's
// pointers are not the CPU's.
#include "backends/hopper/backend.hpp"

namespace hipsparselt::hopper {
namespace {

constexpr gpu::VendorLibrary::Sonames kSonames = {"libcuda.so.1"};
constinit gpu::VendorRuntime runtime(kSonames);

bool driver_is_loaded() { return runtime.is_loaded_by_program(); }

bool has_device() {
  static const bool found = [] {
    const gpu::VendorLibrary library = open_driver();
    int count = 0;
    return library && library.require<int(unsigned)>("cuInit")(0) == 0 &&
           library.require<int(int*)>("cuDeviceGetCount")(&count) == 0 && count > 0;
  }();
  return found;
}

}  // namespace

gpu::VendorLibrary open_driver() { return runtime.open(); }

const Backend kBackend = {"hopper", driver_is_loaded, has_device, current_device};

}  // namespace hipsparselt::hopper
