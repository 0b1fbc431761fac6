#include "api/matmul_descriptor.hpp"

#include <atomic>

#include "api/data_type.hpp"
#include "api/entry.hpp"
#include "api/handle.hpp"
#include "hipsparselt/hipsparselt-ext.h"

namespace hipsparselt::api {
namespace {

bool is_16_bit(Type type) { return bytes_of(type) == 2; }

bool supports_inputs(Type a, Type b) { return a == b || (is_fp8(a) && b == partner_of(a)); }

bool supports_outputs(Type input, Type c, Type d) {
  if (input == Type::i8) return c == d && d != Type::f32 && is_side_type(d, input);
  if (is_fp8(input)) return is_side_type(d, input) && (c == d || (is_16_bit(c) && is_fp8(d)));
  if (!is_input_type(input)) return false;
  return c == d ? d == input || d == Type::f32 : input == Type::f16 && c == input && d == Type::f32;
}

bool supports_compute_type(Type input, hipsparseLtComputetype_t compute) {
  if (input == Type::i8) return compute == HIPSPARSELT_COMPUTE_32I;
  if (compute == HIPSPARSELT_COMPUTE_TF32 || compute == HIPSPARSELT_COMPUTE_TF32_FAST) return input == Type::f32;
  return compute == HIPSPARSELT_COMPUTE_32F || (compute == HIPSPARSELT_COMPUTE_16F && is_16_bit(input));
}

void require_shape(const Matrix& matrix, int32_t rows, int32_t columns, const char* name) {
  if (matrix.rows != rows || matrix.columns != columns) {
    fail(Status::invalid_value, name, " is ", matrix.rows, " x ", matrix.columns, "; expected M x N, which is ", rows,
         " x ", columns);
  }
}

void require_laid_out_like_d(const Matrix& matrix, const Matrix& d, const char* name) {
  if (matrix.structured) fail(Status::invalid_value, name, " is structured; expected a dense descriptor");
  if (matrix.row_order != d.row_order)
    fail(Status::invalid_value, name, " has ", matrix.row_order ? "row" : "column",
         " order; expected the same order as D");
}

void require_side_type(Type type, Type input, const char* name) {
  if (!is_side_type(type, input)) fail(Status::not_supported, name, " cannot be ", type, " with ", input, " inputs");
}

Type default_bias_type(Type input, Type c) {
  if (is_16_bit(input)) return input;
  return is_fp8(input) && is_16_bit(c) ? c : Type::f32;
}

}  // namespace

void EpilogueSettings::validate(Type input, const Matrix& d) const {
  if ((activation == Activation::Kind::sigmoid || activation == Activation::Kind::tanh) && d.type == Type::i8) {
    fail(Status::not_supported, "sigmoid and tanh cannot be stored in an i8 D");
  }
  if (const int32_t length = vectors_follow_columns ? d.columns : d.rows; bias_stride != 0 && bias_stride < length) {
    fail(Status::invalid_value, "BIAS_STRIDE is ", bias_stride, "; expected 0 or at least ", length);
  }
  require_side_type(bias_type, input, "the bias");
  if (gate_matrix) {
    require_shape(*gate_matrix, d.rows, d.columns, "the gate");
    require_laid_out_like_d(*gate_matrix, d, "the gate");
    require_side_type(gate_matrix->type, input, "the gate");
  }
}

Activation EpilogueSettings::active_activation() const {
  switch (activation) {
    case Activation::Kind::relu:
      return {activation, relu_threshold, relu_upper_bound};
    case Activation::Kind::gelu:
      return {activation, gelu_scaling};
    case Activation::Kind::leaky_relu:
      return {activation, leaky_relu_alpha};
    case Activation::Kind::tanh:
      return {activation, tanh_alpha, tanh_beta};
    default:
      return {activation};
  }
}

Problem Matrices::problem(bool fast_accumulation) const {
  // Each of K / 2 products reaches 2^14, and an i32 accumulator holds less than 2^31.
  constexpr int32_t kI8OverflowK = 1 << 18;
  const int32_t k = sparse.columns;
  if (sparse.type == Type::i8 && k >= kI8OverflowK) {
    fail(Status::not_supported, "K is ", k, "; the i32 accumulator of i8 inputs can overflow from ", kI8OverflowK);
  }
  if (k == 0 && !d.is_empty()) fail(Status::not_supported, "K is 0, which is supported only if D is empty too");
  // Batches that share one D would race for it. Computing only the first keeps the result repeatable.
  const int32_t batches = d.distinct_batches();
  return {.sparse = sparse.weights().shape,
          .columns = dense.columns,
          .batches = batches,
          .dense = dense.strides(batches),
          .output_type = d.type,
          .dense_type = dense.type,
          .fast_accumulation = fast_accumulation && is_fp8(sparse.type)};
}

void MatmulDescriptor::follow_cusparselt(bool follows) {
  epilogue.follows_cusparselt = follows;
  epilogue.vectors_follow_columns = follows && sparse_b;
  if (input == Type::i8) epilogue.bias_type = follows && is_16_bit(output.type) ? output.type : Type::f32;
}

Matrices MatmulDescriptor::matrices() const {
  const Matrix left = load<Matrix>(a, "A's descriptor").transposed(transpose_a);
  const Matrix right = load<Matrix>(b, "B's descriptor").transposed(transpose_b);
  const auto addend = load<Matrix>(c, "C's descriptor");
  const auto result = load<Matrix>(d, "D's descriptor");

  if (left.columns != right.rows) {
    fail(Status::invalid_value, "op(A) has ", left.columns, " columns and op(B) has ", right.rows,
         " rows; expected the same K");
  }
  require_shape(addend, left.rows, right.columns, "C");
  require_shape(result, left.rows, right.columns, "D");
  if (!supports_inputs(left.type, right.type) || !supports_outputs(left.type, addend.type, result.type)) {
    fail(Status::not_supported, "no product takes A of ", left.type, ", B of ", right.type, ", C of ", addend.type,
         " and D of ", result.type);
  }
  if (!supports_compute_type(left.type, compute_type)) {
    fail(Status::not_supported, "computeType is ", static_cast<int>(compute_type), "; expected ",
         left.type == Type::i8 ? "HIPSPARSELT_COMPUTE_32I" : "HIPSPARSELT_COMPUTE_32F", " for ", left.type, " inputs");
  }
  if (left.structured == right.structured)
    fail(Status::not_supported, "A and B are both ", left.structured ? "structured" : "dense",
         "; expected exactly one structured matrix");
  require_laid_out_like_d(addend, result, "C");
  require_laid_out_like_d(result, result, "D");

  const bool sparse_b = right.structured;
  return {(sparse_b ? right : left).transposed(sparse_b), (sparse_b ? left : right).transposed(sparse_b),
          addend.transposed(sparse_b), result.transposed(sparse_b), sparse_b};
}

}  // namespace hipsparselt::api

using namespace hipsparselt;
using namespace hipsparselt::api;

namespace {

void init_descriptor(const hipsparseLtHandle_t* handle, hipsparseLtMatmulDescriptor_t* opaque,
                     MatmulDescriptor descriptor, bool follows_cusparselt) {
  require_live<Handle>(handle);
  require_pointer(opaque, MatmulDescriptor::kName);
  const Matrices matrices = descriptor.matrices();
  descriptor.input = matrices.sparse.weights().shape.type;
  descriptor.output = matrices.d.transposed(matrices.sparse_b);
  descriptor.sparse_b = matrices.sparse_b;
  descriptor.epilogue.bias_type = default_bias_type(descriptor.input, matrices.c.type);
  descriptor.follow_cusparselt(follows_cusparselt);
  static std::atomic<uint64_t> descriptors_made;
  descriptor.serial = descriptors_made.fetch_add(1, std::memory_order_relaxed);
  store(opaque, descriptor);
}

}  // namespace

hipsparseStatus_t hipsparseLtMatmulDescriptorInit(const hipsparseLtHandle_t* handle,
                                                  hipsparseLtMatmulDescriptor_t* matmulDescr, hipsparseOperation_t opA,
                                                  hipsparseOperation_t opB, const hipsparseLtMatDescriptor_t* matA,
                                                  const hipsparseLtMatDescriptor_t* matB,
                                                  const hipsparseLtMatDescriptor_t* matC,
                                                  const hipsparseLtMatDescriptor_t* matD,
                                                  hipsparseLtComputetype_t computeType) {
  return entry(__func__, [&] {
    init_descriptor(handle, matmulDescr, {matA, matB, matC, matD, is_transpose(opA), is_transpose(opB), computeType},
                    /*follows_cusparselt=*/false);
  });
}

hipsparseStatus_t hipsparseLtExtCusparseltMatmulDescriptorInit(
    const hipsparseLtHandle_t* handle, hipsparseLtMatmulDescriptor_t* matmulDescr, hipsparseOperation_t opA,
    hipsparseOperation_t opB, const hipsparseLtMatDescriptor_t* matA, const hipsparseLtMatDescriptor_t* matB,
    const hipsparseLtMatDescriptor_t* matC, const hipsparseLtMatDescriptor_t* matD,
    hipsparseLtComputetype_t computeType) {
  return entry(__func__, [&] {
    init_descriptor(handle, matmulDescr, {matA, matB, matC, matD, is_transpose(opA), is_transpose(opB), computeType},
                    /*follows_cusparselt=*/true);
  });
}
