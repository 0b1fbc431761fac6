// What a hipsparseLtMatDescriptor_t holds, and its views in the core's terms.
#pragma once

#include <cstdint>

#include "api/opaque.hpp"
#include "core/problem.hpp"
#include "core/types.hpp"

namespace hipsparselt::api {

struct Matrix {
  static constexpr Mark kMark = 0xd24a'91c7'5e03'b602;
  static constexpr const char* kName = "the matrix descriptor";

  int32_t rows = 0;
  int32_t columns = 0;
  int64_t ld = 0;
  int64_t batch_stride = 0;
  int32_t batches = 1;
  Type type = Type::f16;
  bool row_order = false;
  bool structured = false;
  bool may_be_misaligned = false;  // the caller did not promise kPlannedAlignment

  // The same memory, with rows and columns exchanged if `transpose` is set.
  [[nodiscard]] Matrix transposed(bool transpose) const;
  // In a product of `product_batches` batches.
  [[nodiscard]] Strides strides(int32_t product_batches) const;
  [[nodiscard]] int32_t distinct_batches() const { return batch_stride == 0 ? smaller(batches, 1) : batches; }
  [[nodiscard]] bool is_empty() const { return rows == 0 || columns == 0 || batches == 0; }
  // For a structured matrix whose rows are 2:4, whether or not their length is supported.
  [[nodiscard]] SparseShape get_sparse_shape() const;
  // For a structured matrix whose rows are the 2:4 lines. Throws not_supported if their length does not suit.
  [[nodiscard]] Weights weights() const;
};

// Throws invalid_value for anything but the plain and the transposed operation.
bool is_transpose(hipsparseOperation_t operation);

[[nodiscard]] bool is_addressable(int64_t count, int64_t stride, Type type);
// Throws invalid_value unless `count` runs of `stride` elements can be addressed with 63 bits.
void require_addressable(int64_t count, int64_t stride, Type type, const char* name);

}  // namespace hipsparselt::api
