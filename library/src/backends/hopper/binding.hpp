// Describes a product's operands to TMA, and chooses its epilogue's route.
#pragma once

#include "backends/hopper/arguments.hpp"
#include "backends/hopper/tiles.hpp"
#include "core/backend.hpp"

namespace hipsparselt::hopper {

// Whether TMA can read the dense operand where it is, for a transposing tile or for the other kind.
bool tma_reads_dense(const Problem& problem, bool transposing);

SpmmArguments bind_spmm(const TileShape& tile, const Schedule& schedule, const CompressedLayout& layout,
                        const Product& product);

}  // namespace hipsparselt::hopper
