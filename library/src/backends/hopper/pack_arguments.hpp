// What the host and the kernels of utilities.cu agree on.
#pragma once

#include "backends/gpu/preparation.hpp"
#include "core/problem.hpp"

namespace hipsparselt::hopper {

struct PackArguments {
  gpu::PreparationArguments source;  // the dense operand, with its columns as rows
  Strides packed;
};

// In the compression to cuSPARSELt's format, a warp takes 16 rows, which share metadata bytes.
inline constexpr gpu::Arrangement kCusparseltCompressThreads{true, 3, 5};

}  // namespace hipsparselt::hopper
