/* The shortest complete program, in C99: prunes a small matrix, compresses it, multiplies it and checks the result.
 * It asks for the CPU backend, so ordinary arrays will do. With hipsparseLtInit and a GPU they would be device memory.
 */
#include <hipsparselt/hipsparselt-ext.h>
#include <stdio.h>
#include <stdlib.h>

enum { kM = 32, kN = 5, kK = 64, kAlignment = 16 };

#define CHECK(call) check(call, #call)
static void check(hipsparseStatus_t status, const char* call) {
  if (status != HIPSPARSE_STATUS_SUCCESS) {
    fprintf(stderr, "%s: %s\n", call, hipsparseLtGetErrorString(status));
    exit(EXIT_FAILURE);
  }
}

static int8_t a[kM][kK];
static int8_t b[kK][kN];
static int32_t d[kM][kN];

static int count_wrong_results(void) {
  int wrong = 0;
  for (int i = 0; i < kM; ++i) {
    for (int j = 0; j < kN; ++j) {
      int32_t sum = 0;
      for (int k = 0; k < kK; ++k) sum += a[i][k] * b[k][j];
      wrong += sum != d[i][j];
    }
  }
  return wrong;
}

int main(void) {
  for (int k = 0; k < kK; ++k) {
    for (int i = 0; i < kM; ++i) a[i][k] = (int8_t)((i * 31 + k * 17) % 201 - 100);
    for (int j = 0; j < kN; ++j) b[k][j] = (int8_t)((j * 13 + k * 7) % 101 - 50);
  }

  hipsparseLtHandle_t handle;
  CHECK(hipsparseLtExtInitWithBackend(&handle, "cpu"));

  hipsparseLtMatDescriptor_t mat_a, mat_b, mat_d;
  CHECK(hipsparseLtStructuredDescriptorInit(&handle, &mat_a, kM, kK, kK, kAlignment, HIP_R_8I, HIPSPARSE_ORDER_ROW,
                                            HIPSPARSELT_SPARSITY_50_PERCENT));
  CHECK(hipsparseLtDenseDescriptorInit(&handle, &mat_b, kK, kN, kN, kAlignment, HIP_R_8I, HIPSPARSE_ORDER_ROW));
  CHECK(hipsparseLtDenseDescriptorInit(&handle, &mat_d, kM, kN, kN, kAlignment, HIP_R_32I, HIPSPARSE_ORDER_ROW));

  hipsparseLtMatmulDescriptor_t matmul;
  hipsparseLtMatmulAlgSelection_t selection;
  hipsparseLtMatmulPlan_t plan;
  CHECK(hipsparseLtMatmulDescriptorInit(&handle, &matmul, HIPSPARSE_OPERATION_NON_TRANSPOSE,
                                        HIPSPARSE_OPERATION_NON_TRANSPOSE, &mat_a, &mat_b, &mat_d, &mat_d,
                                        HIPSPARSELT_COMPUTE_32I));
  CHECK(hipsparseLtMatmulAlgSelectionInit(&handle, &selection, &matmul, HIPSPARSELT_MATMUL_ALG_DEFAULT));
  CHECK(hipsparseLtMatmulPlanInit(&handle, &plan, &matmul, &selection));

  hipStream_t stream = NULL;
  size_t compressed_bytes = 0;
  size_t buffer_bytes = 0;
  CHECK(hipsparseLtSpMMAPrune(&handle, &matmul, a, a, HIPSPARSELT_PRUNE_SPMMA_STRIP, stream));
  CHECK(hipsparseLtSpMMACompressedSize(&handle, &plan, &compressed_bytes, &buffer_bytes));
  void* compressed = malloc(compressed_bytes);
  CHECK(hipsparseLtSpMMACompress(&handle, &plan, a, compressed, NULL, stream));

  const float alpha = 1;
  const float beta = 0;
  CHECK(hipsparseLtMatmul(&handle, &plan, &alpha, compressed, b, &beta, d, d, NULL, &stream, 1));

  free(compressed);
  CHECK(hipsparseLtMatmulPlanDestroy(&plan));
  CHECK(hipsparseLtMatmulAlgSelectionDestroy(&selection));
  CHECK(hipsparseLtMatDescriptorDestroy(&mat_a));
  CHECK(hipsparseLtMatDescriptorDestroy(&mat_b));
  CHECK(hipsparseLtMatDescriptorDestroy(&mat_d));
  CHECK(hipsparseLtDestroy(&handle));

  const int wrong = count_wrong_results();
  printf("%d of %d results are wrong\n", wrong, kM * kN);
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
