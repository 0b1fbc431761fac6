// cuSPARSELt's compressed format is private, so any release may change it.
#pragma once

#include "compat/cusparselt.hpp"

namespace hipsparselt::compat {

// Whether both libraries compress a small 16-bit and a small 8-bit matrix to the same sizes and bytes. False too if
// any call fails. It needs a current CUDA context, and is legal while a stream is being captured.
bool compress_alike(const cusparselt::Calls& ours, const cusparselt::Calls& nvidia);

}  // namespace hipsparselt::compat
