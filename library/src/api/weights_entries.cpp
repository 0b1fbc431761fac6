// Compressing from CSR and COO, and decompressing to CSR.
#include <cstdint>

#include "api/entry.hpp"
#include "api/regions.hpp"
#include "api/weights_job.hpp"
#include "core/entries.hpp"
#include "core/interchange.hpp"
#include "core/numbers.hpp"
#include "hipsparselt/hipsparselt-ext.h"

using namespace hipsparselt;
using namespace hipsparselt::api;

static_assert(kIndexOutOfRange == HIPSPARSELT_EXT_FAULT_INDEX_OUT_OF_RANGE &&
              kDuplicateEntry == HIPSPARSELT_EXT_FAULT_DUPLICATE &&
              kTooManyInGroup == HIPSPARSELT_EXT_FAULT_TOO_MANY_IN_GROUP &&
              kBadRowOffsets == HIPSPARSELT_EXT_FAULT_ROW_OFFSETS);

namespace {

struct ListJob : Job {
  ListedMatrix matrix;
};

ListJob list_job_of(const hipsparseLtHandle_t* handle, const hipsparseLtMatDescriptor_t* descriptor, int is_sparse_a,
                    hipsparseOperation_t operation, int base) {
  const Job job = job_of(load<Handle>(handle), descriptor, is_sparse_a, operation);
  SparseShape shape = job.weights.shape;
  if (shape.batches > 1) fail(Status::not_supported, "a list holds one matrix, not ", shape.batches);
  if (base != 0 && base != 1) fail(Status::invalid_value, "indexBase is ", base, ", neither 0 nor 1");
  const bool rows_are_lines = !lines_are_columns(is_sparse_a, operation);
  // The list of zero batches has the matrix's rows, and no columns.
  if (shape.batches == 0) (rows_are_lines ? shape.depth : shape.rows) = 0;
  shape.batches = 1;
  return {job, {shape, {job.device.info().format, shape}, rows_are_lines, base}};
}

int require_count(int nnz) {
  if (nnz < 0) fail(Status::invalid_value, "nnz is ", nnz);
  return nnz;
}

// An empty matrix may omit its offsets.
Region offsets_region(const ListJob& job, const int* offsets) {
  const bool is_omitted = offsets == nullptr && !job.has_elements();
  return array_region(offsets, is_omitted ? 0 : int64_t{job.matrix.rows()} + 1, Type::i32, "d_csrRowPtr");
}

// The arrays of an empty list may be NULL.
void compress_list(const char* function, const ListJob& job, const Region& rows, const Scatter& scatter,
                   Stream stream) {
  const SparseShape& shape = job.matrix.shape;
  const int count = require_count(scatter.count);
  if (count > 0 && !job.has_elements()) fail(Status::invalid_value, "nnz is ", count, ", but the matrix is empty");
  require_regions({rows, array_region(scatter.columns, count, Type::i32, "the array of columns"),
                   array_region(scatter.values, count, shape.type, "the array of values")},
                  {job.get_compressed_region(scatter.compressed, "d_compressed"),
                   array_region(scatter.marks, Scatter::mark_words(shape), Type::i32, "d_buffer"),
                   array_region(scatter.faults, 1, Type::i32, "d_faults")});
  trace(function, job);
  if (!job.has_elements()) return job.clear_flag(reinterpret_cast<int*>(scatter.faults), stream);
  job.interchange().compress_entries(scatter, stream);
}

// Magnitudes ascend with their values, and end with any NaN.
uint32_t greatest_magnitude_within(float threshold, Type type) {
  if (!(threshold >= 0)) fail(Status::invalid_value, "the threshold is ", threshold, "; it must be at least 0");
  uint32_t greatest = 0;
  InputTypes::with(type, [&]<Type T>(TypeTag<T>) {
    for (uint32_t bit = 1U << (8 * bytes_of(T) - 1); bit != 0; bit /= 2) {
      const uint32_t larger_one = greatest | bit;
      const bool exists = T == Type::i8 ? larger_one <= 128 : larger_one >> (8 * bytes_of(T) - 1) == 0;
      if (exists && __builtin_fabsf(to_float<T>(static_cast<Bits<T>>(larger_one))) <= threshold) greatest = larger_one;
    }
  });
  return greatest;
}

Gather gather_of(const ListJob& job, const void* compressed, float threshold, int* row_offsets) {
  const SparseShape& shape = job.matrix.shape;
  if (int64_t{shape.rows} * shape.depth / 2 >= INT32_MAX) {
    fail(Status::not_supported, "the entries of ", shape.rows, " x ", shape.depth, " may overflow 32-bit offsets");
  }
  return {.matrix = job.matrix,
          .threshold = greatest_magnitude_within(threshold, shape.type),
          .compressed = compressed,
          .row_offsets = row_offsets};
}

}  // namespace

hipsparseStatus_t hipsparseLtExtGetCompressEntriesBufferSize(const hipsparseLtHandle_t* handle,
                                                             const hipsparseLtMatDescriptor_t* sparseMatDescr,
                                                             int isSparseA, hipsparseOperation_t op,
                                                             size_t* bufferSize) {
  return entry(__func__, [&] {
    const ListJob job = list_job_of(handle, sparseMatDescr, isSparseA, op, 0);
    require_pointer(bufferSize, "bufferSize");
    *bufferSize = static_cast<size_t>(Scatter::mark_words(job.matrix.shape)) * sizeof(uint32_t);
  });
}

hipsparseStatus_t hipsparseLtExtCompressCsr(const hipsparseLtHandle_t* handle,
                                            const hipsparseLtMatDescriptor_t* sparseMatDescr, int isSparseA,
                                            hipsparseOperation_t op, int nnz, const void* d_csrVal,
                                            const int* d_csrRowPtr, const int* d_csrColInd, int indexBase,
                                            void* d_compressed, void* d_buffer, int* d_faults, hipStream_t stream) {
  const char* function = __func__;
  return entry(function, [&] {
    const ListJob job = list_job_of(handle, sparseMatDescr, isSparseA, op, indexBase);
    compress_list(function, job, offsets_region(job, d_csrRowPtr),
                  {.matrix = job.matrix,
                   .count = nnz,
                   .row_offsets = d_csrRowPtr,
                   .columns = d_csrColInd,
                   .values = d_csrVal,
                   .marks = static_cast<uint32_t*>(d_buffer),
                   .compressed = d_compressed,
                   .faults = reinterpret_cast<uint32_t*>(d_faults)},
                  stream);
  });
}

hipsparseStatus_t hipsparseLtExtCompressCoo(const hipsparseLtHandle_t* handle,
                                            const hipsparseLtMatDescriptor_t* sparseMatDescr, int isSparseA,
                                            hipsparseOperation_t op, int nnz, const void* d_cooVal,
                                            const int* d_cooRowInd, const int* d_cooColInd, int indexBase,
                                            void* d_compressed, void* d_buffer, int* d_faults, hipStream_t stream) {
  const char* function = __func__;
  return entry(function, [&] {
    const ListJob job = list_job_of(handle, sparseMatDescr, isSparseA, op, indexBase);
    compress_list(function, job, array_region(d_cooRowInd, nnz, Type::i32, "d_cooRowInd"),
                  {.matrix = job.matrix,
                   .count = nnz,
                   .rows = d_cooRowInd,
                   .columns = d_cooColInd,
                   .values = d_cooVal,
                   .marks = static_cast<uint32_t*>(d_buffer),
                   .compressed = d_compressed,
                   .faults = reinterpret_cast<uint32_t*>(d_faults)},
                  stream);
  });
}

hipsparseStatus_t hipsparseLtExtDecompressCsrNnz(const hipsparseLtHandle_t* handle,
                                                 const hipsparseLtMatDescriptor_t* sparseMatDescr, int isSparseA,
                                                 hipsparseOperation_t op, const void* d_compressed, float threshold,
                                                 int indexBase, int* d_csrRowPtr, int* d_nnz, hipStream_t stream) {
  const char* function = __func__;
  return entry(function, [&] {
    const ListJob job = list_job_of(handle, sparseMatDescr, isSparseA, op, indexBase);
    Gather gather = gather_of(job, d_compressed, threshold, d_csrRowPtr);
    require_regions({job.get_compressed_region(d_compressed, "d_compressed")},
                    {offsets_region(job, d_csrRowPtr), array_region(d_nnz, 1, Type::i32, "d_nnz")});
    gather.total = d_nnz;
    trace(function, job);
    if (d_csrRowPtr == nullptr) return job.clear_flag(d_nnz, stream);
    job.interchange().count_entries(gather, stream);
  });
}

hipsparseStatus_t hipsparseLtExtDecompressCsr(const hipsparseLtHandle_t* handle,
                                              const hipsparseLtMatDescriptor_t* sparseMatDescr, int isSparseA,
                                              hipsparseOperation_t op, const void* d_compressed, float threshold,
                                              int indexBase, int nnz, void* d_csrVal, const int* d_csrRowPtr,
                                              int* d_csrColInd, hipStream_t stream) {
  const char* function = __func__;
  return entry(function, [&] {
    const ListJob job = list_job_of(handle, sparseMatDescr, isSparseA, op, indexBase);
    Gather gather = gather_of(job, d_compressed, threshold, const_cast<int*>(d_csrRowPtr));  // only read in this step
    gather.capacity = require_count(nnz);
    require_regions({job.get_compressed_region(d_compressed, "d_compressed"), offsets_region(job, d_csrRowPtr)},
                    {array_region(d_csrVal, nnz, job.weights.shape.type, "d_csrVal"),
                     array_region(d_csrColInd, nnz, Type::i32, "d_csrColInd")});
    gather.columns = d_csrColInd;
    gather.values = d_csrVal;
    trace(function, job);
    if (job.has_elements()) job.interchange().list_entries(gather, stream);
  });
}
