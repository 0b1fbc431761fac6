// Which backend serves a process.
#pragma once

#include <string_view>

#include "core/backend.hpp"

namespace hipsparselt {

// Both open the backend's current device, and throw arch_mismatch if it is unsupported.

// Throws not_supported for an unknown name, and not_initialized if the backend has no device.
const Backend& backend_named(std::string_view name);

// The one that HIPSPARSELT_BACKEND names; else a GPU runtime that the program has loaded, then any other that reports
// a device. Among equals, a supported GPU is preferred. The CPU serves only where no runtime reports a device, because
// it must never be handed device pointers.
const Backend& default_backend();

}  // namespace hipsparselt
