// Compresses and serializes weights on the CPU, as one would on a laptop, and loads them on this machine's backend.
#include <hipsparselt/hipsparselt-ext.h>

#include "samples/sample.hpp"

using namespace sample;

namespace {

constexpr int64_t kM = 72;
constexpr int64_t kK = 200;
constexpr hipsparseOperation_t kOp = HIPSPARSE_OPERATION_NON_TRANSPOSE;

// Prunes the row-major weights in place, and returns the bytes to store.
std::vector<uint8_t> serialize_on_cpu(std::vector<Half>& weights) {
  hipsparseLtHandle_t cpu;
  CHECK(hipsparseLtExtInitWithBackend(&cpu, "cpu"));
  hipsparseLtMatDescriptor_t mat;
  CHECK(hipsparseLtStructuredDescriptorInit(&cpu, &mat, kM, kK, /*ld=*/kK, kAlignment, HIP_R_16F, HIPSPARSE_ORDER_ROW,
                                            HIPSPARSELT_SPARSITY_50_PERCENT));
  hipStream_t stream = nullptr;
  size_t compressed_bytes = 0;
  size_t buffer_bytes = 0;
  CHECK(hipsparseLtSpMMACompressedSize2(&cpu, &mat, &compressed_bytes, &buffer_bytes));
  std::vector<uint8_t> compressed(compressed_bytes);
  CHECK(hipsparseLtSpMMAPrune2(&cpu, &mat, 1, kOp, weights.data(), weights.data(), HIPSPARSELT_PRUNE_SPMMA_STRIP,
                               stream));
  CHECK(hipsparseLtSpMMACompress2(&cpu, &mat, 1, kOp, weights.data(), compressed.data(), nullptr, stream));

  // [serialize]
  size_t file_bytes = 0;
  CHECK(hipsparseLtExtGetSerializedSize(&cpu, &mat, /*isSparseA=*/1, kOp, &file_bytes));
  std::vector<uint8_t> file(file_bytes);
  CHECK(hipsparseLtExtSerialize(&cpu, &mat, 1, kOp, compressed.data(), file.data(), file.size(), stream));
  // [end]
  CHECK(hipsparseLtMatDescriptorDestroy(&mat));
  CHECK(hipsparseLtDestroy(&cpu));
  return file;
}

int count_round_trip_errors(const hipsparseLtHandle_t* handle) {
  std::vector<Half> weights = small_integers(kM * kK, 1);
  const std::vector<uint8_t> file = serialize_on_cpu(weights);
  hipStream_t stream = nullptr;

  // [deserialize]
  hipsparseLtExtSerializedInfo_t info;
  CHECK(hipsparseLtExtGetSerializedInfo(file.data(), file.size(), &info));
  hipsparseLtMatDescriptor_t mat;  // column-major, whatever info.order says
  CHECK(hipsparseLtStructuredDescriptorInit(handle, &mat, info.rows, info.cols, /*ld=*/info.rows, kAlignment,
                                            info.valueType, HIPSPARSE_ORDER_COL, HIPSPARSELT_SPARSITY_50_PERCENT));
  size_t compressed_bytes = 0;
  size_t buffer_bytes = 0;
  CHECK(hipsparseLtSpMMACompressedSize2(handle, &mat, &compressed_bytes, &buffer_bytes));
  const DeviceArray<uint8_t> compressed(compressed_bytes);
  CHECK(hipsparseLtExtDeserialize(handle, &mat, /*isSparseA=*/1, kOp, file.data(), file.size(), compressed.data(),
                                  /*scaleFactor=*/nullptr, /*roundedCount=*/nullptr, stream));
  // [end]

  // [decompress]
  hipsparseLtMatDescriptor_t row_major;
  CHECK(hipsparseLtDenseDescriptorInit(handle, &row_major, kM, kK, /*ld=*/kK, kAlignment, HIP_R_16F,
                                       HIPSPARSE_ORDER_ROW));
  const DeviceArray<Half> dense(kM * kK);
  CHECK(hipsparseLtExtDecompress(handle, &mat, 1, kOp, compressed.data(), &row_major, dense.data(), stream));
  // [end]
  CHECK(hipsparseLtMatDescriptorDestroy(&row_major));
  CHECK(hipsparseLtMatDescriptorDestroy(&mat));

  int error_count = 0;
  const std::vector<Half> result = dense.read();
  for (int64_t i = 0; i < kM * kK; ++i) error_count += result[i].value() != weights[i].value() ? 1 : 0;
  return error_count;
}

}  // namespace

int main() { return run(count_round_trip_errors); }
