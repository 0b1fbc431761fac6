#include "compat/routing.hpp"

#include <cstdlib>
#include <string_view>

#include "backends/gpu/vendor_library.hpp"
#include "compat/format_check.hpp"
#include "compat/own_library.hpp"
#include "compat/translated.hpp"
#include "core/fork.hpp"

namespace hipsparselt::compat {
namespace {

// A program may use one handle on every GPU that cuSPARSELt supports, so one that is not Hopper rules our kernels out.
bool sparse_gpus_are_all_hopper() {
  constexpr int kMajorAttribute = 75;
  constexpr int kFirstSparseMajor = 8;
  constexpr int kHopperMajor = 9;
  const auto driver = gpu::VendorLibrary::open({"libcuda.so.1"});
  int count = 0;
  if (!driver || driver.find<int(unsigned)>("cuInit")(0) != 0) return false;
  driver.find<int(int*)>("cuDeviceGetCount")(&count);
  for (int device = 0; device < count; ++device) {
    int major = 0;
    driver.find<int(int*, int, int)>("cuDeviceGetAttribute")(&major, kMajorAttribute, device);
    if (major >= kFirstSparseMajor && major != kHopperMajor) return false;
  }
  return count > 0;
}

// Empty if our library cannot start.
std::string_view get_own_backend() {
  const OwnLibrary& own = get_own_library();
  hipsparseLtHandle_t handle;
  hipsparseLtExtDeviceInfo_t device;
  const bool has_started = own.Init(&handle) == HIPSPARSE_STATUS_SUCCESS &&
                           own.ExtGetDeviceInfo(&handle, &device) == HIPSPARSE_STATUS_SUCCESS;
  return has_started ? device.backend : "";
}

bool passes_on() {
  const cusparselt::Calls* nvidia = nvidias_calls();
  if (nvidia == nullptr) return false;
  if (nvidia->version() < cusparselt::kOldestVersion || get_own_library().Init == nullptr) return true;
  const char* variable = std::getenv("HIPSPARSELT_BACKEND");
  const bool is_forced = variable != nullptr && *variable != '\0';
  if (!is_forced && !sparse_gpus_are_all_hopper()) return true;
  return get_own_backend() == "hopper" ? !compress_alike(translated_calls(), *nvidia) : !is_forced;
}

}  // namespace

const cusparselt::Calls* nvidias_calls() {
  const cusparselt::Calls& calls =
      initialize_once([] { return cusparselt::Calls(gpu::VendorLibrary::open({cusparselt::kSoname}).handle()); });
  return calls.Init != nullptr ? &calls : nullptr;
}

const cusparselt::Calls& serving_calls() {
  // NVIDIA's library calls some of its own functions by name, which can lead back here while passes_on() runs it.
  static thread_local bool is_deciding = false;
  if (is_deciding) return *nvidias_calls();
  return initialize_once([] {
    is_deciding = true;
    const bool uses_nvidia = passes_on();
    is_deciding = false;
    return uses_nvidia ? *nvidias_calls() : translated_calls();
  });
}

}  // namespace hipsparselt::compat
