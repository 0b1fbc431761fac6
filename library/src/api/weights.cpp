// Pruning, checking and compressing the structured matrix.
#include <algorithm>
#include <cstdint>
#include <exception>

#include "api/attribute.hpp"
#include "api/entry.hpp"
#include "api/handle.hpp"
#include "api/regions.hpp"
#include "api/weights_job.hpp"
#include "core/format.hpp"

using namespace hipsparselt;
using namespace hipsparselt::api;

namespace {

void prune(const char* function, const Job& job, const void* in, void* out, hipsparseLtPruneAlg_t algorithm,
           Stream stream) {
  Region output = dense_region(out, job.weights, "d_out");
  if (out == in) output.view.extents = {.batches = 0};
  require_regions({dense_region(in, job.weights, "d_in")}, {output});
  if (algorithm != HIPSPARSELT_PRUNE_SPMMA_TILE && algorithm != HIPSPARSELT_PRUNE_SPMMA_STRIP) {
    fail_unknown("prune algorithm", algorithm);
  }
  trace(function, job);
  if (!job.has_elements()) return;
  job.device.prune(job.weights, algorithm == HIPSPARSELT_PRUNE_SPMMA_TILE ? PruneRule::tile : PruneRule::strip, in, out,
                   stream);
}

void check(const char* function, const Job& job, const void* in, int* invalid, Stream stream) {
  require_regions({dense_region(in, job.weights, "d_in")}, {array_region(invalid, 1, Type::i32, "d_valid")});
  trace(function, job);
  if (!job.has_elements()) return job.clear_flag(invalid, stream);
  job.device.check(job.weights, in, invalid, stream);
}

void compress(const char* function, const Job& job, const void* in, void* compressed, Stream stream) {
  require_regions({dense_region(in, job.weights, "d_dense")}, {job.get_compressed_region(compressed, "d_compressed")});
  trace(function, job);
  if (job.has_elements()) job.device.compress(job.weights, in, compressed, stream);
}

// A descriptor alone does not say which dimension is K, and both queries must agree: each gives room for either.
void report_compressed_size(const Handle& handle, const SparseShape& shape, size_t* compressed_size,
                            size_t* buffer_size) {
  require_pointer(compressed_size, "compressedSize");
  require_pointer(buffer_size, "compressBufferSize");
  int64_t bytes = is_empty(shape) ? 0 : -1;
  std::exception_ptr unsupported;
  for (const SparseShape& oriented : {shape, transposed(shape)}) {
    if (is_empty(oriented) || oriented.depth % 4 != 0) continue;
    try {
      bytes = std::max(bytes, handle.get_format_device(oriented).compressed_bytes(oriented));
    } catch (const Error& error) {
      if (error.status() != Status::not_supported) throw;
      unsupported = std::current_exception();
    }
  }
  if (bytes < 0 && unsupported) std::rethrow_exception(unsupported);
  if (bytes < 0) {
    fail(Status::not_supported, "K must be a multiple of 4, but the matrix is ", shape.rows, " x ", shape.depth);
  }
  *compressed_size = static_cast<size_t>(bytes);
  *buffer_size = 0;
}

}  // namespace

hipsparseStatus_t hipsparseLtSpMMAPrune(const hipsparseLtHandle_t* handle,
                                        const hipsparseLtMatmulDescriptor_t* matmulDescr, const void* d_in, void* d_out,
                                        hipsparseLtPruneAlg_t pruneAlg, hipStream_t stream) {
  const char* function = __func__;
  return entry(function,
               [&] { prune(function, job_of(load<Handle>(handle), matmulDescr), d_in, d_out, pruneAlg, stream); });
}

hipsparseStatus_t hipsparseLtSpMMAPrune2(const hipsparseLtHandle_t* handle,
                                         const hipsparseLtMatDescriptor_t* sparseMatDescr, int isSparseA,
                                         hipsparseOperation_t op, const void* d_in, void* d_out,
                                         hipsparseLtPruneAlg_t pruneAlg, hipStream_t stream) {
  const char* function = __func__;
  return entry(function, [&] {
    prune(function, job_of(load<Handle>(handle), sparseMatDescr, isSparseA, op, Operands::uncompressed), d_in, d_out,
          pruneAlg, stream);
  });
}

hipsparseStatus_t hipsparseLtSpMMAPruneCheck(const hipsparseLtHandle_t* handle,
                                             const hipsparseLtMatmulDescriptor_t* matmulDescr, const void* d_in,
                                             int* d_valid, hipStream_t stream) {
  const char* function = __func__;
  return entry(function, [&] { check(function, job_of(load<Handle>(handle), matmulDescr), d_in, d_valid, stream); });
}

hipsparseStatus_t hipsparseLtSpMMAPruneCheck2(const hipsparseLtHandle_t* handle,
                                              const hipsparseLtMatDescriptor_t* sparseMatDescr, int isSparseA,
                                              hipsparseOperation_t op, const void* d_in, int* d_valid,
                                              hipStream_t stream) {
  const char* function = __func__;
  return entry(function, [&] {
    check(function, job_of(load<Handle>(handle), sparseMatDescr, isSparseA, op, Operands::uncompressed), d_in, d_valid,
          stream);
  });
}

hipsparseStatus_t hipsparseLtSpMMACompressedSize(const hipsparseLtHandle_t* handle, const hipsparseLtMatmulPlan_t* plan,
                                                 size_t* compressedSize, size_t* compressBufferSize) {
  return entry(__func__, [&] {
    const auto context = load<Handle>(handle);
    report_compressed_size(context, job_of(context, plan).weights.shape, compressedSize, compressBufferSize);
  });
}

hipsparseStatus_t hipsparseLtSpMMACompressedSize2(const hipsparseLtHandle_t* handle,
                                                  const hipsparseLtMatDescriptor_t* sparseMatDescr,
                                                  size_t* compressedSize, size_t* compressBufferSize) {
  return entry(__func__, [&] {
    const auto context = load<Handle>(handle);
    const Matrix matrix = load_structured(sparseMatDescr);
    report_compressed_size(context, matrix.get_sparse_shape(), compressedSize, compressBufferSize);
  });
}

hipsparseStatus_t hipsparseLtSpMMACompress(const hipsparseLtHandle_t* handle, const hipsparseLtMatmulPlan_t* plan,
                                           const void* d_dense, void* d_compressed, void* /*d_compressBuffer*/,
                                           hipStream_t stream) {
  const char* function = __func__;
  return entry(function,
               [&] { compress(function, job_of(load<Handle>(handle), plan), d_dense, d_compressed, stream); });
}

hipsparseStatus_t hipsparseLtSpMMACompress2(const hipsparseLtHandle_t* handle,
                                            const hipsparseLtMatDescriptor_t* sparseMatDescr, int isSparseA,
                                            hipsparseOperation_t op, const void* d_dense, void* d_compressed,
                                            void* /*d_compressBuffer*/, hipStream_t stream) {
  const char* function = __func__;
  return entry(function, [&] {
    compress(function, job_of(load<Handle>(handle), sparseMatDescr, isSparseA, op), d_dense, d_compressed, stream);
  });
}
