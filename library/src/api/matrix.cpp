#include "api/matrix.hpp"

#include <cstdint>
#include <utility>

#include "api/attribute.hpp"
#include "api/data_type.hpp"
#include "api/entry.hpp"
#include "api/handle.hpp"
#include "core/format.hpp"
#include "core/overlap.hpp"

namespace hipsparselt::api {

Matrix Matrix::transposed(bool transpose) const {
  Matrix result = *this;
  if (transpose) {
    std::swap(result.rows, result.columns);
    result.row_order = !row_order;
  }
  return result;
}

Strides Matrix::strides(int32_t product_batches) const {
  const int64_t batch = product_batches == 1 ? 0 : batch_stride;
  // With an ld of 1 the matrix is one contiguous line. Saying so leaves a kernel only one stride that is 1.
  if (ld == 1) return row_order ? Strides{1, rows, batch} : Strides{columns, 1, batch};
  return row_order ? Strides{ld, 1, batch} : Strides{1, ld, batch};
}

SparseShape Matrix::get_sparse_shape() const {
  return {rows, columns, distinct_batches(), type, strides(batches).column == 1};
}

Weights Matrix::weights() const {
  if (columns % 4 != 0) fail(Status::not_supported, "K is ", columns, "; expected a multiple of 4");
  if (type == Type::f32 && columns > INT32_MAX / 2) {
    fail(Status::not_supported, "K is ", columns, "; expected at most ", INT32_MAX / 2, " for f32");
  }
  return {get_sparse_shape(), strides(batches)};
}

bool is_transpose(hipsparseOperation_t operation) {
  if (operation != HIPSPARSE_OPERATION_NON_TRANSPOSE && operation != HIPSPARSE_OPERATION_TRANSPOSE) {
    fail(Status::invalid_value, "the operation is ", static_cast<int>(operation),
         "; expected HIPSPARSE_OPERATION_NON_TRANSPOSE or HIPSPARSE_OPERATION_TRANSPOSE");
  }
  return operation == HIPSPARSE_OPERATION_TRANSPOSE;
}

bool is_addressable(int64_t count, int64_t stride, Type type) {
  int64_t bytes = 0;
  return !__builtin_mul_overflow(count, stride, &bytes) && !__builtin_mul_overflow(bytes, bytes_of(type), &bytes);
}

void require_addressable(int64_t count, int64_t stride, Type type, const char* name) {
  if (!is_addressable(count, stride, type)) {
    fail(Status::invalid_value, "the size of ", name, " overflows: ", count, " x ", stride, " elements of ", type);
  }
}

namespace {

int64_t line_count(const Matrix& matrix) { return matrix.row_order ? matrix.rows : matrix.columns; }

void require_addressable_batches(const Matrix& matrix) {
  require_addressable(matrix.batches, matrix.batch_stride, matrix.type, "the batches");
  if (matrix.structured) {
    // No compressed format is larger than the matrix padded to whole metadata blocks.
    const auto padded = [](int64_t extent) { return round_up(extent, kMetadataBlockEdge); };
    require_addressable(matrix.distinct_batches(), padded(matrix.rows) * padded(matrix.columns), matrix.type,
                        "the compressed matrix");
  }
}

// Batches may interleave, as in a [token][head][feature] tensor. With a stride of 0 they are one matrix.
void require_disjoint_batches(const Matrix& matrix) {
  const int64_t matrix_stride = line_count(matrix) * matrix.ld;
  if (matrix.is_empty() || matrix.batch_stride == 0 || matrix.batch_stride >= matrix_stride) return;
  // The stride may be set before the count, so it must suit two batches, unless it is that of a tensor with one head.
  if (matrix.batches == 1 && matrix.batch_stride == matrix.ld) return;
  const int32_t batches = larger(matrix.batches, 2);
  if (matrix.batch_stride > (INT64_MAX / bytes_of(matrix.type) - matrix_stride) / (batches - 1)) {
    fail(Status::invalid_value, "the size of ", batches, " batches with a stride of ", matrix.batch_stride,
         " overflows");
  }
  if (has_overlapping_batches(
          {nullptr, matrix.type, matrix.strides(batches), {batches, matrix.rows, matrix.columns}})) {
    fail(Status::invalid_value, batches, " batches of ", matrix.rows, " x ", matrix.columns, " with ld ", matrix.ld,
         " overlap at a batch stride of ", matrix.batch_stride);
  }
}

bool is_row_order(hipsparseOrder_t order) {
  constexpr int kRowOrderInHip5 = 0;
  if (order != HIPSPARSE_ORDER_COL && order != HIPSPARSE_ORDER_ROW && order != kRowOrderInHip5) {
    fail_unknown("order", order);
  }
  return order != HIPSPARSE_ORDER_COL;
}

Matrix describe(const Handle& handle, int64_t rows, int64_t columns, int64_t ld, hipDataType type,
                hipsparseOrder_t order, bool structured) {
  if (rows < 0 || columns < 0)
    fail(Status::invalid_value, "rows is ", rows, " and cols is ", columns, "; expected at least 0 for both");
  if (rows > INT32_MAX || columns > INT32_MAX) {
    fail(Status::not_supported, "rows is ", rows, " and cols is ", columns, "; expected at most ", INT32_MAX,
         " for both");
  }
  Matrix matrix{.rows = static_cast<int32_t>(rows),
                .columns = static_cast<int32_t>(columns),
                .ld = ld,
                .row_order = is_row_order(order),
                .structured = structured};
  if (ld < 0) fail(Status::invalid_value, "ld is ", ld, "; expected at least 0");
  if (const int64_t line = matrix.row_order ? columns : rows; ld < line && !matrix.is_empty()) {
    fail(Status::invalid_value, "ld is ", ld, "; expected at least ", line,
         matrix.row_order ? ", which is cols, in row order" : ", which is rows, in column order");
  }
  matrix.type = type_numbered(type);
  if (is_fp8(matrix.type)) {
    const DeviceInfo& device = handle.device().info();
    if (!has_type(device, matrix.type))
      fail(Status::not_supported, "valueType is ", matrix.type, "; expected a type that ", device.arch, " supports");
  }
  require_addressable(line_count(matrix), ld, matrix.type, "the matrix");
  matrix.batch_stride = line_count(matrix) * ld;
  require_addressable_batches(matrix);
  return matrix;
}

}  // namespace
}  // namespace hipsparselt::api

using namespace hipsparselt;
using namespace hipsparselt::api;

hipsparseStatus_t hipsparseLtDenseDescriptorInit(const hipsparseLtHandle_t* handle,
                                                 hipsparseLtMatDescriptor_t* matDescr, int64_t rows, int64_t cols,
                                                 int64_t ld, uint32_t alignment, hipDataType valueType,
                                                 hipsparseOrder_t order) {
  return entry(__func__, [&] {
    require_pointer(matDescr, Matrix::kName);
    Matrix matrix = describe(load<Handle>(handle), rows, cols, ld, valueType, order, /*structured=*/false);
    matrix.may_be_misaligned = alignment % kPlannedAlignment != 0;
    store(matDescr, matrix);
  });
}

hipsparseStatus_t hipsparseLtStructuredDescriptorInit(const hipsparseLtHandle_t* handle,
                                                      hipsparseLtMatDescriptor_t* matDescr, int64_t rows, int64_t cols,
                                                      int64_t ld, uint32_t /*alignment*/, hipDataType valueType,
                                                      hipsparseOrder_t order, hipsparseLtSparsity_t sparsity) {
  return entry(__func__, [&] {
    require_pointer(matDescr, Matrix::kName);
    const Matrix matrix = describe(load<Handle>(handle), rows, cols, ld, valueType, order, /*structured=*/true);
    if (sparsity != HIPSPARSELT_SPARSITY_50_PERCENT) fail_unknown("sparsity", sparsity);
    store(matDescr, matrix);
  });
}

hipsparseStatus_t hipsparseLtMatDescriptorDestroy(const hipsparseLtMatDescriptor_t* matDescr) {
  return entry(__func__, [&] {
    require_pointer(matDescr, Matrix::kName);
    if (holds<Matrix>(matDescr)) destroy<Matrix>(matDescr);
  });
}

hipsparseStatus_t hipsparseLtMatDescSetAttribute(const hipsparseLtHandle_t* handle,
                                                 hipsparseLtMatDescriptor_t* matDescr,
                                                 hipsparseLtMatDescAttribute_t matAttribute, const void* data,
                                                 size_t dataSize) {
  return entry(__func__, [&] {
    require_live<Handle>(handle);
    auto matrix = load<Matrix>(matDescr);
    const AttributeSource source(data, dataSize);
    if (matAttribute == HIPSPARSELT_MAT_NUM_BATCHES) {
      matrix.batches = source.read_at_least(0, "the batch count");
    } else if (matAttribute == HIPSPARSELT_MAT_BATCH_STRIDE) {
      matrix.batch_stride = source.read<int64_t>();
      if (matrix.batch_stride < 0)
        fail(Status::invalid_value, "BATCH_STRIDE is ", matrix.batch_stride, "; expected at least 0");
    } else {
      fail_unknown("matrix attribute", matAttribute);
    }
    require_addressable_batches(matrix);
    require_disjoint_batches(matrix);
    store(matDescr, matrix);
  });
}

hipsparseStatus_t hipsparseLtMatDescGetAttribute(const hipsparseLtHandle_t* handle,
                                                 const hipsparseLtMatDescriptor_t* matDescr,
                                                 hipsparseLtMatDescAttribute_t matAttribute, void* data,
                                                 size_t dataSize) {
  return entry(__func__, [&] {
    require_live<Handle>(handle);
    const auto matrix = load<Matrix>(matDescr);
    const AttributeSink sink(data, dataSize);
    if (matAttribute == HIPSPARSELT_MAT_NUM_BATCHES) return sink.write(matrix.batches);
    if (matAttribute == HIPSPARSELT_MAT_BATCH_STRIDE) return sink.write(matrix.batch_stride);
    fail_unknown("matrix attribute", matAttribute);
  });
}
