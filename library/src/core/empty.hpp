// Zero-sized work. The interface completes it by itself, so a backend plans and multiplies only non-empty problems.
#pragma once

#include "core/problem.hpp"

namespace hipsparselt {

inline bool is_empty(const SparseShape& shape) { return shape.rows == 0 || shape.depth == 0 || shape.batches == 0; }

// Whether D has no elements.
inline bool is_empty(const Problem& problem) {
  return problem.sparse.rows == 0 || problem.columns == 0 || problem.batches == 0;
}

}  // namespace hipsparselt
