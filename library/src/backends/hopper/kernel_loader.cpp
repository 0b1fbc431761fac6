#include "backends/hopper/kernel_loader.hpp"

#include <map>
#include <mutex>
#include <utility>

#include "backends/hopper/driver.hpp"

namespace hipsparselt::hopper {
namespace {

// One for all devices.
struct LoadedImage {
  CUlibrary library = nullptr;
  bool is_in_use = false;  // a kernel of it has been returned
};

}  // namespace

CUkernel load_kernel(const unsigned char* image, const char* name) {
  static std::mutex mutex;
  static auto& images = *new std::map<const unsigned char*, LoadedImage>;
  const Driver& cuda = driver();
  const std::lock_guard lock(mutex);
  const RelaxedCapture relaxed;
  LoadedImage& cached = images[image];
  // The driver remembers that a library failed to load, so it returns to the cache only on success.
  LoadedImage loaded = std::exchange(cached, {});
  if (loaded.library == nullptr) {
    expect_success(cuda.cuLibraryLoadData(&loaded.library, image, nullptr, nullptr, 0, nullptr, nullptr, 0),
                   "load the kernels (is the driver older than the CUDA toolkit that built them?)");
  }
  CUkernel kernel = nullptr;
  CUfunction function = nullptr;
  CUresult result = cuda.cuLibraryGetKernel(&kernel, loaded.library, name);
  if (result == CUDA_SUCCESS) result = cuda.cuKernelGetFunction(&function, kernel);
  if (result != CUDA_SUCCESS && !loaded.is_in_use) cuda.cuLibraryUnload(loaded.library);
  expect_success(result, "load a kernel");
  cached = {loaded.library, true};
  return kernel;
}

}  // namespace hipsparselt::hopper
