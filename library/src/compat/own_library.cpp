#include "compat/own_library.hpp"

#include "backends/gpu/vendor_library.hpp"
#include "core/fork.hpp"

namespace hipsparselt::compat {
namespace {

template <class Function>
Function find_function(void* library, const char* name) {
  return library != nullptr ? reinterpret_cast<Function>(dlsym(library, name)) : nullptr;
}

void* open_own_library() {
  void* library = gpu::VendorLibrary::open({"libhipsparselt.so.0"}).handle();
  return find_function<void*>(library, "hipsparseLtExtInitWithFormat") != nullptr ? library : nullptr;
}

}  // namespace

OwnLibrary::OwnLibrary(void* library)
    : Calls(library, "hipsparseLt"),
      ExtInitWithFormat(find_function<decltype(ExtInitWithFormat)>(library, "hipsparseLtExtInitWithFormat")),
      ExtGetDeviceInfo(find_function<decltype(ExtGetDeviceInfo)>(library, "hipsparseLtExtGetDeviceInfo")) {}

const OwnLibrary& get_own_library() {
  return initialize_once([] { return OwnLibrary(open_own_library()); });
}

}  // namespace hipsparselt::compat
