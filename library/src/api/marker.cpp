#include "api/marker.hpp"

#include <cstdlib>
#include <cstring>

#include "backends/gpu/vendor_library.hpp"
#include "core/fork.hpp"

namespace hipsparselt::api {
namespace {

struct Roctx {
  int (*push)(const char*) = nullptr;
  int (*pop)() = nullptr;
};

Roctx find_roctx() {
  const char* setting = std::getenv("HIPSPARSELT_ENABLE_MARKER");
  if (!HSL_HAS_MARKERS || setting == nullptr || std::strcmp(setting, "1") != 0) return {};
  // rocprofv3 listens to the first two, and the older profilers to the last.
  const auto library =
      gpu::VendorLibrary::open({"librocprofiler-sdk-roctx.so.1", "librocprofiler-sdk-roctx.so.0", "libroctx64.so.4"});
  if (!library) return {};
  return {library.find<int(const char*)>("roctxRangePushA"), library.find<int()>("roctxRangePop")};
}

}  // namespace

Marker::Marker(const char* function) noexcept {
  const Roctx& roctx = initialize_once([] { return find_roctx(); });
  if (roctx.push == nullptr || roctx.pop == nullptr) return;
  roctx.push(function);
  pop_ = roctx.pop;
}

}  // namespace hipsparselt::api
