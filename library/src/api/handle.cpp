// Handles, and what the library says about itself.
#include "api/handle.hpp"

#include <cstdio>
#include <cstring>
#include <new>
#include <optional>

#include "api/entry.hpp"
#include "api/tuning_file.hpp"
#include "backends/registry.hpp"
#include "hipsparselt/hipsparselt-ext.h"

using namespace hipsparselt;
using namespace hipsparselt::api;

namespace {

template <class FindBackend>
hipsparseStatus_t init_handle(const char* function, hipsparseLtHandle_t* opaque, const FindBackend& find_backend,
                              std::optional<hipsparseLtExtFormat_t> format = {}) {
  read_log_settings();
  return entry(function, [&] {
    require_pointer(opaque, Handle::kName);
    require_writable_log();
    Handle handle{&find_backend()};
    const DeviceInfo& info = handle.device().info();
    handle.overrides_format = format && *format != to_public_format(info.format);
    if (handle.overrides_format && *format != HIPSPARSELT_EXT_FORMAT_CUSPARSELT) {
      fail(Status::not_supported, "format=", static_cast<int>(*format), " is unsupported on the ", handle.backend->name,
           " backend");
    }
    if (is_logged(Topic::info)) {
      write_log(Topic::info, function, concat("backend ", handle.backend->name, ", ", info.name, " (", info.arch, ")"));
    }
    read_tuning_file(function);
    store(opaque, handle);
  });
}

}  // namespace

void hipsparseLtInitialize() {
  entry(__func__, [] { default_backend().current_device().load_kernels(); });
}

hipsparseStatus_t hipsparseLtInit(hipsparseLtHandle_t* handle) {
  return init_handle(__func__, handle, default_backend);
}

hipsparseStatus_t hipsparseLtExtInitWithBackend(hipsparseLtHandle_t* handle, const char* backend) {
  return init_handle(__func__, handle, [&]() -> const Backend& {
    require_pointer(backend, "the backend's name");
    return backend_named(backend);
  });
}

hipsparseStatus_t hipsparseLtExtInitWithFormat(hipsparseLtHandle_t* handle, hipsparseLtExtFormat_t format) {
  return init_handle(__func__, handle, default_backend, format);
}

hipsparseStatus_t hipsparseLtDestroy(const hipsparseLtHandle_t* handle) {
  return entry(__func__, [&] {
    if (handle != nullptr) destroy<Handle>(handle);
  });
}

hipsparseStatus_t hipsparseLtGetVersion(const hipsparseLtHandle_t* handle, int* version) {
  return entry(__func__, [&] {
    require_live<Handle>(handle);
    require_pointer(version, "version");
    *version = hipsparseltVersionMajor * 100000 + hipsparseltVersionMinor * 100 + hipsparseltVersionPatch;
  });
}

hipsparseStatus_t hipsparseLtGetProperty(hipLibraryPropertyType propertyType, int* value) {
  return entry(__func__, [&] {
    constexpr int kParts[] = {hipsparseltVersionMajor, hipsparseltVersionMinor, hipsparseltVersionPatch};
    require_pointer(value, "value");
    if (propertyType < HIP_LIBRARY_MAJOR_VERSION || propertyType > HIP_LIBRARY_PATCH_LEVEL) {
      fail(Status::invalid_value, "propertyType is ", static_cast<int>(propertyType),
           "; expected the major version, the minor version or the patch level");
    }
    *value = kParts[propertyType];
  });
}

// The handle is never read: its size differs between releases.
// NOLINTNEXTLINE(performance-unnecessary-value-param)
hipsparseStatus_t hipsparseLtGetGitRevision(hipsparseLtHandle_t /*handle*/, char* rev) {
  return entry(__func__, [&] {
    require_pointer(rev, "rev");
    std::memcpy(rev, HIPSPARSELT_REVISION, sizeof HIPSPARSELT_REVISION);
  });
}

hipsparseStatus_t hipsparseLtGetArchName(char** archName) {
  return entry(__func__, [&] {
    require_pointer(archName, "archName");
    char* name = strdup(default_backend().current_device().info().arch.c_str());
    if (name == nullptr) throw std::bad_alloc();
    *archName = name;
  });
}
