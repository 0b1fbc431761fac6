/* A linear layer y = x W^T on a GPU, in C99. It uses HIP if __HIP_PLATFORM_AMD__ is defined, and CUDA otherwise. */
#ifdef __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#define GPU(name) hip##name
#else
#include <cuda_runtime_api.h>
#define GPU(name) cuda##name
#endif
#include <hipsparselt/hipsparselt.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { kOutputs = 64, kInputs = 128, kTokens = 16, kAlignment = 16 };

/* Success is 0 in hipSPARSELt, HIP and CUDA. */
#define CHECK(call) check_status((int)(call), #call)
static void check_status(int status, const char* call) {
  if (status != 0) {
    fprintf(stderr, "%s returned %d\n", call, status);
    exit(EXIT_FAILURE);
  }
}

static int8_t w[kOutputs][kInputs];
static int8_t x[kTokens][kInputs];
static int32_t y[kTokens][kOutputs];

static int count_wrong_results(void) {
  int wrong_count = 0;
  for (int token = 0; token < kTokens; ++token) {
    for (int output = 0; output < kOutputs; ++output) {
      int32_t expected = 0;
      for (int k = 0; k < kInputs; ++k) expected += w[output][k] * x[token][k];
      wrong_count += y[token][output] != expected;
    }
  }
  return wrong_count;
}

int main(void) {
  for (int k = 0; k < kInputs; ++k) {
    for (int i = 0; i < kOutputs; ++i) w[i][k] = (int8_t)((i * 31 + k * 17) % 201 - 100);
    for (int j = 0; j < kTokens; ++j) x[j][k] = (int8_t)((j * 13 + k * 7) % 101 - 50);
  }

  // [upload]
  hipStream_t stream;
  void *d_w, *d_x, *d_y;
  CHECK(GPU(StreamCreate)(&stream));
  CHECK(GPU(Malloc)(&d_w, sizeof w));
  CHECK(GPU(Malloc)(&d_x, sizeof x));
  CHECK(GPU(Malloc)(&d_y, sizeof y));
  CHECK(GPU(MemcpyAsync)(d_w, w, sizeof w, GPU(MemcpyHostToDevice), stream));
  CHECK(GPU(MemcpyAsync)(d_x, x, sizeof x, GPU(MemcpyHostToDevice), stream));

  hipsparseLtHandle_t handle;
  CHECK(hipsparseLtInit(&handle));
  // [end]

  hipsparseLtMatDescriptor_t mat_w, mat_x, mat_y;
  CHECK(hipsparseLtStructuredDescriptorInit(&handle, &mat_w, kOutputs, kInputs, kInputs, kAlignment, HIP_R_8I,
                                            HIPSPARSE_ORDER_ROW, HIPSPARSELT_SPARSITY_50_PERCENT));
  CHECK(hipsparseLtDenseDescriptorInit(&handle, &mat_x, kInputs, kTokens, kInputs, kAlignment, HIP_R_8I,
                                       HIPSPARSE_ORDER_COL));
  CHECK(hipsparseLtDenseDescriptorInit(&handle, &mat_y, kOutputs, kTokens, kOutputs, kAlignment, HIP_R_32I,
                                       HIPSPARSE_ORDER_COL));

  hipsparseLtMatmulDescriptor_t matmul;
  hipsparseLtMatmulAlgSelection_t selection;
  hipsparseLtMatmulPlan_t plan;
  CHECK(hipsparseLtMatmulDescriptorInit(&handle, &matmul, HIPSPARSE_OPERATION_NON_TRANSPOSE,
                                        HIPSPARSE_OPERATION_NON_TRANSPOSE, &mat_w, &mat_x, &mat_y, &mat_y,
                                        HIPSPARSELT_COMPUTE_32I));
  CHECK(hipsparseLtMatmulAlgSelectionInit(&handle, &selection, &matmul, HIPSPARSELT_MATMUL_ALG_DEFAULT));
  CHECK(hipsparseLtMatmulPlanInit(&handle, &plan, &matmul, &selection));

  // [run]
  size_t compressed_bytes, buffer_bytes, workspace_bytes;
  void *d_compressed, *d_workspace = NULL;
  CHECK(hipsparseLtSpMMACompressedSize(&handle, &plan, &compressed_bytes, &buffer_bytes));
  CHECK(hipsparseLtMatmulGetWorkspace(&handle, &plan, &workspace_bytes));
  CHECK(GPU(Malloc)(&d_compressed, compressed_bytes));
  if (workspace_bytes > 0) CHECK(GPU(Malloc)(&d_workspace, workspace_bytes));

  CHECK(hipsparseLtSpMMAPrune(&handle, &matmul, d_w, d_w, HIPSPARSELT_PRUNE_SPMMA_STRIP, stream));
  CHECK(hipsparseLtSpMMACompress(&handle, &plan, d_w, d_compressed, NULL, stream));

  const float alpha = 1, beta = 0; /* in host memory */
  CHECK(hipsparseLtMatmul(&handle, &plan, &alpha, d_compressed, d_x, &beta, d_y, d_y, d_workspace, &stream, 1));
  CHECK(GPU(MemcpyAsync)(y, d_y, sizeof y, GPU(MemcpyDeviceToHost), stream));
  CHECK(GPU(StreamSynchronize)(stream));
  // [end]

  CHECK(GPU(Memcpy)(w, d_w, sizeof w, GPU(MemcpyDeviceToHost))); /* the pruned weights, for the reference */
  CHECK(hipsparseLtMatmulPlanDestroy(&plan));
  CHECK(hipsparseLtMatmulAlgSelectionDestroy(&selection));
  CHECK(hipsparseLtMatDescriptorDestroy(&mat_w));
  CHECK(hipsparseLtMatDescriptorDestroy(&mat_x));
  CHECK(hipsparseLtMatDescriptorDestroy(&mat_y));
  CHECK(hipsparseLtDestroy(&handle));
  void* const allocations[] = {d_w, d_x, d_y, d_compressed, d_workspace};
  for (size_t i = 0; i < sizeof allocations / sizeof *allocations; ++i) CHECK(GPU(Free)(allocations[i]));
  CHECK(GPU(StreamDestroy)(stream));

  const int wrong_count = count_wrong_results();
  printf("%d of %d results are wrong\n", wrong_count, kTokens * kOutputs);
  return wrong_count == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
