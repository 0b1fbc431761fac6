// Converts between the plain format, which the CPU's kernels take, and cuSPARSELt's.
#pragma once

#include <cstdint>
#include <vector>

#include "core/problem.hpp"

namespace hipsparselt::cpu {

// For a shape that has_known_cusparselt_layout.
std::vector<uint8_t> convert_from_cusparselt(const SparseShape& shape, const void* compressed);
void convert_to_cusparselt(const SparseShape& shape, const std::vector<uint8_t>& plain, void* compressed);

}  // namespace hipsparselt::cpu
