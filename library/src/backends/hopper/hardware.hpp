// Measures what a GPU, or a green context's part of it, can run at once.
#pragma once

#include <cuda.h>

#include "backends/hopper/modules.hpp"
#include "backends/hopper/scheduler.hpp"
#include "core/backend.hpp"

namespace hipsparselt::hopper {

// Null unless the stream belongs to a green context. The default stream belongs to the current context.
CUgreenCtx find_green_context(Stream stream);
// Unlike its handle, it is never reused.
uint64_t get_context_id(CUgreenCtx green_context);

// The whole GPU, even if a green context is current.
Hardware measure_device(CUdevice device, const Modules& modules);
Hardware measure_partition(const Hardware& whole, CUgreenCtx green_context, const Modules& modules);

}  // namespace hipsparselt::hopper
