// Turns a product into the arguments of its kernels.
#pragma once

#include "backends/amd/launch.hpp"
#include "backends/amd/model.hpp"
#include "core/backend.hpp"

namespace hipsparselt::amd {

// With a split, the kernel writes bare sums to the workspace, and the reduce kernel does the epilogue.
MultiplyArguments multiply_arguments(const TileShape& shape, const Division& division, int split,
                                     const Product& product);
ReduceArguments reduce_arguments(int split, const Product& product);

}  // namespace hipsparselt::amd
