#include "backends/hopper/backend.hpp"
#include "core/error.hpp"

namespace hipsparselt::hopper {

const Device& current_device() {
  fail(Status::arch_mismatch,
       "there is an NVIDIA GPU, but the library was built without nvcc and has no kernels for it");
}

}  // namespace hipsparselt::hopper
