// Times work on the device, for the search.
#pragma once

#include <functional>

#include "core/backend.hpp"

namespace hipsparselt::hopper {

// Holds the stream back until all the work is queued, since the host cannot launch small matmuls as fast as the device
// finishes them. A captured graph would do that too, but a capture makes other threads' cuCtxSynchronize fail.
double time_queued_work(Stream stream, const std::function<void(Stream)>& enqueue);

}  // namespace hipsparselt::hopper
