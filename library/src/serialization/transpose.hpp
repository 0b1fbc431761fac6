// Converts the plain format between its two orientations, which have the same metadata.
#pragma once

#include <cstdint>

#include "core/problem.hpp"

namespace hipsparselt::serialization {

// `shape` describes `source`. Both pointers are host memory, at any alignment.
void transpose_values(const SparseShape& shape, const uint8_t* source, uint8_t* target);

}  // namespace hipsparselt::serialization
