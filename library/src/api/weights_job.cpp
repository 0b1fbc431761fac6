#include "api/weights_job.hpp"

#include "api/data_type.hpp"
#include "api/entry.hpp"
#include "api/matmul_descriptor.hpp"
#include "api/plan.hpp"

namespace hipsparselt::api {
namespace {

Job make_job(const Handle& handle, const Weights& weights, Operands operands) {
  const Device& device = operands == Operands::compressed ? handle.get_format_device(weights.shape) : handle.device();
  if (!has_type(device.info(), weights.shape.type)) {
    fail(Status::not_supported, device.info().arch, " has no ", weights.shape.type);
  }
  return {device, weights};
}

}  // namespace

Region Job::get_byte_region(const void* data, int64_t bytes, const char* name) const {
  if (bytes > 0) require_aligned(data, weights.shape.type, name);
  return array_region(data, bytes, Type::i8, name);
}

void Job::clear_flag(int* flag, Stream stream) const {
  // The prune check of zero batches reads nothing.
  constexpr int32_t kExtent = 64;
  device.check({{kExtent, kExtent, 0, weights.shape.type}, {kExtent, 1, 0}}, nullptr, flag, stream);
}

bool lines_are_columns(int is_sparse_a, hipsparseOperation_t operation) {
  return is_transpose(operation) == (is_sparse_a != 0);
}

Matrix load_structured(const hipsparseLtMatDescriptor_t* descriptor) {
  const auto matrix = load<Matrix>(descriptor);
  if (!matrix.structured) fail(Status::not_supported, "the matrix descriptor is dense, not structured");
  if (!is_input_type(matrix.type)) fail(Status::not_supported, "a matrix of ", matrix.type, " cannot be made 2:4");
  return matrix;
}

Job job_of(const Handle& handle, const hipsparseLtMatDescriptor_t* descriptor, int is_sparse_a,
           hipsparseOperation_t operation, Operands operands) {
  return make_job(handle, load_structured(descriptor).transposed(lines_are_columns(is_sparse_a, operation)).weights(),
                  operands);
}

Job job_of(const Handle& handle, const hipsparseLtMatmulDescriptor_t* descriptor) {
  return make_job(handle, load<MatmulDescriptor>(descriptor).matrices().sparse.weights(), Operands::uncompressed);
}

Job job_of(const Handle& handle, const hipsparseLtMatmulPlan_t* opaque) {
  const auto plan = load<Plan>(opaque);
  return {plan.device_under(handle), {plan.problem.sparse, plan.sparse_strides}};
}

void trace(const char* function, const Job& job) {
  if (is_logged(Topic::trace)) write_log(Topic::trace, function, tuning::describe(job.weights.shape));
}

}  // namespace hipsparselt::api
