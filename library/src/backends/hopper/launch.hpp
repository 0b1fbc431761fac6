// Launches each of the kernels.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>

#include "backends/gpu/preparation.hpp"
#include "backends/hopper/arguments.hpp"
#include "backends/hopper/tiles.hpp"
#include "core/backend.hpp"

namespace hipsparselt::hopper {

// The workspace for a copy of the dense operand that TMA can read.
size_t packed_dense_bytes(const Problem& problem);

// Makes that copy, and returns the product that uses it.
Product pack_dense(CUkernel kernel, const Product& product);

// How many clusters of that size, with that much shared memory for each thread block, the GPU runs at once.
int count_active_clusters(CUkernel kernel, int size, int shared_bytes, bool is_partition);

void launch_spmm(CUkernel kernel, const TileShape& tile, const Schedule& schedule, const CompressedLayout& layout,
                 const Product& product);
void launch_gather(CUkernel kernel, int split, const CompressedLayout& layout, const Product& product);
// `arguments` has the matrix, its layout and the two pointers.
void launch_cusparselt_compress(CUkernel kernel, gpu::PreparationArguments arguments, Stream stream);
void launch_preparation(CUkernel kernel, uint32_t blocks, int shared_bytes, const void* arguments, Stream stream);

}  // namespace hipsparselt::hopper
