// The Hopper backend: H100 and H200, through NVIDIA's driver interface.
#pragma once

#include "backends/gpu/vendor_library.hpp"
#include "core/backend.hpp"

namespace hipsparselt::hopper {

extern const Backend kBackend;

gpu::VendorLibrary open_driver();

// Defined beside the kernels, or, in a build without them, as a refusal.
const Device& current_device();

}  // namespace hipsparselt::hopper
