// Decompress, export, import and the training pass.
#include "api/entry.hpp"
#include "api/regions.hpp"
#include "api/weights_job.hpp"
#include "core/format.hpp"
#include "core/interchange.hpp"
#include "hipsparselt/hipsparselt-ext.h"

using namespace hipsparselt;
using namespace hipsparselt::api;

namespace {

size_t plain_bytes(const Job& job) {
  return static_cast<size_t>(CompressedLayout(Format::plain, job.weights.shape).bytes);
}

Region get_plain_region(const Job& job, const void* data) {
  return job.get_byte_region(data, static_cast<int64_t>(plain_bytes(job)), "d_plain");
}

void require_plain_size(const Job& job, size_t size) {
  if (size < plain_bytes(job)) {
    fail(Status::invalid_value, "plainSize is ", size, ", but the matrix takes ", plain_bytes(job), " bytes");
  }
}

Weights dense_form(const Matrix& sparse, const Matrix& dense, bool transpose) {
  if (dense.type != sparse.type) {
    fail(Status::not_supported, "the dense matrix is ", dense.type, ", but the structured one is ", sparse.type);
  }
  if (dense.rows != sparse.rows || dense.columns != sparse.columns ||
      (dense.distinct_batches() != sparse.distinct_batches() && !(dense.is_empty() && sparse.is_empty()))) {
    fail(Status::invalid_value, "the dense side is ", dense.distinct_batches(), " of ", dense.rows, " x ",
         dense.columns, ", but the structured side is ", sparse.distinct_batches(), " of ", sparse.rows, " x ",
         sparse.columns);
  }
  return dense.transposed(transpose).weights();
}

}  // namespace

hipsparseStatus_t hipsparseLtExtDecompress(const hipsparseLtHandle_t* handle,
                                           const hipsparseLtMatDescriptor_t* sparseMatDescr, int isSparseA,
                                           hipsparseOperation_t op, const void* d_compressed,
                                           const hipsparseLtMatDescriptor_t* denseMatDescr, void* d_dense,
                                           hipStream_t stream) {
  const char* function = __func__;
  return entry(function, [&] {
    const Job job = job_of(load<Handle>(handle), sparseMatDescr, isSparseA, op);
    const Weights dense =
        dense_form(load<Matrix>(sparseMatDescr), load<Matrix>(denseMatDescr), lines_are_columns(isSparseA, op));
    require_regions({job.get_compressed_region(d_compressed, "d_compressed")},
                    {dense_region(d_dense, dense, "d_dense")});
    trace(function, job);
    if (job.has_elements()) job.interchange().decompress(job.weights.shape, d_compressed, dense, d_dense, stream);
  });
}

hipsparseStatus_t hipsparseLtExtGetPlainSize(const hipsparseLtHandle_t* handle,
                                             const hipsparseLtMatDescriptor_t* sparseMatDescr, int isSparseA,
                                             hipsparseOperation_t op, size_t* plainSize) {
  return entry(__func__, [&] {
    const Job job = job_of(load<Handle>(handle), sparseMatDescr, isSparseA, op);
    require_pointer(plainSize, "plainSize");
    *plainSize = plain_bytes(job);
  });
}

hipsparseStatus_t hipsparseLtExtExport(const hipsparseLtHandle_t* handle,
                                       const hipsparseLtMatDescriptor_t* sparseMatDescr, int isSparseA,
                                       hipsparseOperation_t op, const void* d_compressed, void* d_plain,
                                       size_t plainSize, hipStream_t stream) {
  const char* function = __func__;
  return entry(function, [&] {
    const Job job = job_of(load<Handle>(handle), sparseMatDescr, isSparseA, op);
    require_regions({job.get_compressed_region(d_compressed, "d_compressed")}, {get_plain_region(job, d_plain)});
    require_plain_size(job, plainSize);
    trace(function, job);
    if (job.has_elements()) job.interchange().export_plain(job.weights.shape, d_compressed, d_plain, stream);
  });
}

hipsparseStatus_t hipsparseLtExtImport(const hipsparseLtHandle_t* handle,
                                       const hipsparseLtMatDescriptor_t* sparseMatDescr, int isSparseA,
                                       hipsparseOperation_t op, const void* d_plain, size_t plainSize,
                                       void* d_compressed, int* d_valid, hipStream_t stream) {
  const char* function = __func__;
  return entry(function, [&] {
    const Job job = job_of(load<Handle>(handle), sparseMatDescr, isSparseA, op);
    require_regions({get_plain_region(job, d_plain)}, {job.get_compressed_region(d_compressed, "d_compressed"),
                                                       array_region(d_valid, 1, Type::i32, "d_valid")});
    require_plain_size(job, plainSize);
    trace(function, job);
    if (!job.has_elements()) return job.clear_flag(d_valid, stream);
    job.interchange().import_plain(job.weights.shape, d_plain, d_compressed, d_valid, stream);
  });
}

hipsparseStatus_t hipsparseLtExtPruneAndCompress(const hipsparseLtHandle_t* handle,
                                                 const hipsparseLtMatDescriptor_t* sparseMatDescr, int isSparseA,
                                                 hipsparseOperation_t op, const void* d_dense, void* d_compressed,
                                                 void* d_compressedTransposed, void* d_pruned, hipStream_t stream) {
  const char* function = __func__;
  return entry(function, [&] {
    const auto context = load<Handle>(handle);
    const Job job = job_of(context, sparseMatDescr, isSparseA, op);
    // The other dimension must do for a K too.
    const Job other = job_of(context, sparseMatDescr, isSparseA == 0, op);
    if (&other.device != &job.device) {
      fail(Status::not_supported, "the matrix and its transpose have different layouts in the handle's format");
    }
    const Region source = dense_region(d_dense, job.weights, "d_dense");
    Region pruned = dense_region(d_pruned, job.weights, "d_pruned");
    if (d_pruned == nullptr || d_pruned == d_dense) pruned.view.extents = {.batches = 0};
    require_regions({source}, {job.get_compressed_region(d_compressed, "d_compressed"),
                               other.get_compressed_region(d_compressedTransposed, "d_compressedTransposed"), pruned});
    trace(function, job);
    if (!job.has_elements()) return;
    job.interchange().prune_and_compress(job.weights, d_dense, {d_compressed, d_compressedTransposed, d_pruned},
                                         stream);
  });
}
