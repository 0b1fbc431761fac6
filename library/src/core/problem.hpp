// The one form that every product takes: sparse[rows x depth] times dense[depth x columns].
// A call with a sparse B arrives as the transposed problem.
#pragma once

#include <cstdint>

#include "core/portable.hpp"
#include "core/types.hpp"

namespace hipsparselt {

// In elements. For a matrix, `row` or `column` is 1 and the other is its leading dimension. A vector has 0 along the
// axis on which it is constant, and a broadcast operand has 0 for `batch`.
struct Strides {
  int64_t row = 0;
  int64_t column = 0;
  int64_t batch = 0;

  [[nodiscard]] HSL_INLINE int64_t offset(int64_t at_batch, int64_t at_row, int64_t at_column) const {
    return at_batch * batch + at_row * row + at_column * column;
  }
  bool operator==(const Strides&) const = default;
};

// What the compressed bytes of a structured operand depend on.
struct SparseShape {
  int32_t rows = 0;     // lines, each of which is 2:4 along its length
  int32_t depth = 0;    // a multiple of 4
  int32_t batches = 1;  // distinct matrices: 1 when the operand is broadcast
  Type type = Type::f16;
  bool depth_contiguous = true;  // in the uncompressed source; otherwise its rows are

  bool operator==(const SparseShape&) const = default;
};

// A structured operand before compression, as prune, check and compress take it.
struct Weights {
  SparseShape shape;
  Strides strides;  // `column` runs along the depth
};

// Pointers are taken to be aligned to this when a plan is made. A call with lesser ones chooses its kernel again.
inline constexpr int kPlannedAlignment = 16;

struct Problem {
  SparseShape sparse;
  int32_t columns = 0;
  int32_t batches = 1;
  Strides dense;  // `row` runs along the depth
  Type output_type = Type::f16;
  Type dense_type = sparse.type;  // or its FP8 partner
  // The largest power of two, up to kPlannedAlignment, that divides each operand's address.
  uint8_t sparse_alignment = kPlannedAlignment;
  uint8_t dense_alignment = kPlannedAlignment;
  bool fast_accumulation = false;  // FP8 only: the matrix instruction may accumulate all of K at its own precision

  bool operator==(const Problem&) const = default;
};

}  // namespace hipsparselt
