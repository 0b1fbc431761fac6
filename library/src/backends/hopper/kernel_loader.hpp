// Loads kernels from the embedded images, for both NVIDIA backends.
#pragma once

#include <cuda.h>

namespace hipsparselt::hopper {

// Loads the kernel into the current context. The handle stays valid until the process ends, since a graph may hold it.
// A failure leaves nothing behind that would make a later call fail.
CUkernel load_kernel(const unsigned char* image, const char* name);

}  // namespace hipsparselt::hopper
