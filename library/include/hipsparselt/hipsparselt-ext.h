/* What this library adds to the hipSPARSELt interface. Valid C99 and C++. */
#ifndef HIPSPARSELT_EXT_H
#define HIPSPARSELT_EXT_H

#include "hipsparselt-serialize.h"
#include "hipsparselt.h"

#ifdef __cplusplus
extern "C" {
#endif

/** A flag of the matmul descriptor, like the other activations: x * sigmoid(x). */
#define HIPSPARSELT_EXT_MATMUL_ACTIVATION_SILU ((hipsparseLtMatmulDescAttribute_t)1100)
/** An int64_t of the matmul descriptor: the floats between the batches of A's scale, or 0 (the default) to share it. */
#define HIPSPARSELT_EXT_MATMUL_A_SCALE_STRIDE ((hipsparseLtMatmulDescAttribute_t)1101)
/** The same for B's scale. */
#define HIPSPARSELT_EXT_MATMUL_B_SCALE_STRIDE ((hipsparseLtMatmulDescAttribute_t)1102)
/** An int of the matmul descriptor, to be set before the others: follow cuSPARSELt where its conventions differ.
 *
 * With a structured B, the bias and the alpha and beta vectors have one value for each column of D. A 16-bit D of i8
 * inputs has a bias of its own type. An i32 D rounds to nearest. A beta vector implies an alpha vector. A plan
 * with a bias refers to the descriptor, and reads the bias's address from it at each call.
 */
#define HIPSPARSELT_EXT_MATMUL_CUSPARSELT_CONVENTIONS ((hipsparseLtMatmulDescAttribute_t)1110)
/** An int of the matmul descriptor, 0 by default: FP8 inputs may be accumulated at the matrix instruction's reduced
 * precision over all of K. That is faster on Hopper, but its error grows with K. Other input types ignore it. */
#define HIPSPARSELT_EXT_MATMUL_FAST_ACCUM ((hipsparseLtMatmulDescAttribute_t)1121)
/** A scale mode: for A, one float for each of D's M rows; for B, one for each of its N columns. */
#define HIPSPARSELT_EXT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F ((hipsparseLtMatmulMatrixScale_t)1000)

/** How a backend lays out compressed weights. Bytes are valid only on a backend with the same format. */
typedef enum HIPSPARSELT_INT_BASE {
  HIPSPARSELT_EXT_FORMAT_PLAIN = 1000,
  HIPSPARSELT_EXT_FORMAT_HOPPER = 1001,
  HIPSPARSELT_EXT_FORMAT_CUSPARSELT = 1002 /**< private to NVIDIA's library */
} hipsparseLtExtFormat_t;

/** A device, as the library sees it. The strings live as long as the process. */
typedef struct {
  const char* backend; /**< "cpu", "hopper", "cusparselt" or "amd" */
  const char* arch;    /**< "cpu", "sm_90", "gfx942" and so on */
  const char* name;
  hipsparseLtExtFormat_t format;
  int computeUnits;
  size_t lastLevelCacheBytes;
  /* Sustained limits, or 0 where unknown. Operations count the dense product, 2 * M * N * K. */
  double bytesPerSecond;
  double operationsPerSecond16Bit;
  double operationsPerSecond8Bit;
  double launchSeconds;
} hipsparseLtExtDeviceInfo_t;

/** A matrix product kernel. The name lives as long as the process. */
typedef struct {
  const char* name;
  int tileRows;    /**< along the sparse operand's lines: M for a sparse A, N for a sparse B */
  int tileColumns; /**< along the other side of D */
  int tileDepth;   /**< along K */
} hipsparseLtExtKernelInfo_t;

/** What a plan runs under its selection's current ALG_CONFIG_ID and SPLIT_K, given 16-byte aligned pointers and the
 * workspace for them. If D is empty, the kernel's name is "none". */
typedef struct {
  hipsparseLtExtKernelInfo_t kernel;
  int splitK;    /**< the parts that K is cut into */
  int maxSplitK; /**< the most that this kernel offers for this problem */
  double modelledSeconds;
  int fromTuningFile; /**< 1 if this is configuration 0, and HIPSPARSELT_TUNING_FILE supplied it */
} hipsparseLtExtPlanInfo_t;

/** The arguments of one hipsparseLtExtMatmul. Zero the struct, then set structSize and the members that the call needs.
 * Later releases append members, whose zero value keeps today's meaning. */
typedef struct {
  size_t structSize;   /**< sizeof(hipsparseLtExtMatmulArguments_t) */
  int64_t tokenCount;  /**< N for a structured A, M for a structured B: from 0 to the plan's */
  const void* a;       /**< as in hipsparseLtMatmul */
  const void* b;       /**< likewise */
  const void* c;       /**< may be NULL if beta is 0 */
  void* d;             /**< only the first tokenCount tokens are written */
  const void* alpha;   /**< as in hipsparseLtMatmul; a scalar may be NULL, which means 1 */
  const void* beta;    /**< as in hipsparseLtMatmul; a scalar may be NULL, which means 0 */
  const void* bias;    /**< replaces the plan's pointer for this call, unless it is NULL */
  const float* aScale; /**< likewise; the plan has the mode and the stride */
  const float* bScale; /**< likewise */
  const float* cScale; /**< likewise */
  const float* dScale; /**< likewise */
  const void* gate;    /**< likewise; the plan has the descriptor */
  void* workspace;     /**< of the size that hipsparseLtMatmulGetWorkspace reported, or NULL */
  hipStream_t stream;  /**< NULL is the default stream */
} hipsparseLtExtMatmulArguments_t;

/** What can be wrong with a CSR or COO list. The device int d_faults receives the sum of those found, or 0. */
typedef enum HIPSPARSELT_INT_BASE {
  HIPSPARSELT_EXT_FAULT_INDEX_OUT_OF_RANGE = 1, /**< a row or column lies outside the matrix */
  HIPSPARSELT_EXT_FAULT_DUPLICATE = 2,          /**< one place is listed twice, even with a zero */
  HIPSPARSELT_EXT_FAULT_TOO_MANY_IN_GROUP = 4,  /**< a third non-zero in a group of four; for f32, a second in a pair */
  HIPSPARSELT_EXT_FAULT_ROW_OFFSETS = 8         /**< they fall somewhere, or do not run from the base to nnz past it */
} hipsparseLtExtEntryFault_t;

/** The function name and the reason of the calling thread's last failed call, or "" if none has failed.
 *
 * A call that succeeds does not change it. The string is valid until the thread's next failure, or its exit.
 */
HIPSPARSELT_EXPORT const char* hipsparseLtExtGetLastErrorString(void);

/** As hipsparseLtInit, on the named backend, whatever HIPSPARSELT_BACKEND says. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtExtInitWithBackend(hipsparseLtHandle_t* handle, const char* backend);

/** As hipsparseLtInit, for a handle whose compressed weights have the given format.
 *
 * The format is the backend's own, or HIPSPARSELT_EXT_FORMAT_CUSPARSELT for the bytes of NVIDIA's library; a call on a
 * matrix that the device cannot hold in that format is NOT_SUPPORTED. A plan runs only under handles of its format.
 */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtExtInitWithFormat(hipsparseLtHandle_t* handle,
                                                                  hipsparseLtExtFormat_t format);

/** As hipsparseLtMatmulDescriptorInit, with HIPSPARSELT_EXT_MATMUL_CUSPARSELT_CONVENTIONS set to 1. It is the
 * equivalent of cusparseLtMatmulDescriptorInit in ported source. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtExtCusparseltMatmulDescriptorInit(
    const hipsparseLtHandle_t* handle, hipsparseLtMatmulDescriptor_t* matmulDescr, hipsparseOperation_t opA,
    hipsparseOperation_t opB, const hipsparseLtMatDescriptor_t* matA, const hipsparseLtMatDescriptor_t* matB,
    const hipsparseLtMatDescriptor_t* matC, const hipsparseLtMatDescriptor_t* matD,
    hipsparseLtComputetype_t computeType);

/** Describes the current device of the handle's backend. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtExtGetDeviceInfo(const hipsparseLtHandle_t* handle,
                                                                 hipsparseLtExtDeviceInfo_t* info);

/** Counts the current device's kernels for inputs of one type. The count is 0 for a type that it cannot multiply. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtExtGetKernelCount(const hipsparseLtHandle_t* handle,
                                                                  hipDataType inputType, int* count);

/** Describes one of those kernels. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtExtGetKernelInfo(const hipsparseLtHandle_t* handle,
                                                                 hipDataType inputType, int index,
                                                                 hipsparseLtExtKernelInfo_t* info);

/** Says what hipsparseLtMatmul would run. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtExtGetPlanInfo(const hipsparseLtHandle_t* handle,
                                                               const hipsparseLtMatmulPlan_t* plan,
                                                               hipsparseLtExtPlanInfo_t* info);

/** As hipsparseLtMatmulPlanInit, and also chooses the kernels for all smaller token counts.
 *
 * hipsparseLtMatmulGetWorkspace then reports one size for all of them.
 */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtExtMatmulPlanInit(const hipsparseLtHandle_t* handle,
                                                                  hipsparseLtMatmulPlan_t* plan,
                                                                  const hipsparseLtMatmulDescriptor_t* matmulDescr,
                                                                  const hipsparseLtMatmulAlgSelection_t* algSelection);

/** As hipsparseLtMatmul, on the first tokenCount tokens. Leading dimensions and batch strides stay the plan's.
 *
 * Any plan works. One from hipsparseLtExtMatmulPlanInit makes a new token count as cheap as a repeated one. With a
 * tokenCount of 0, the call does nothing and ignores the pointers.
 */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtExtMatmul(const hipsparseLtHandle_t* handle,
                                                          const hipsparseLtMatmulPlan_t* plan,
                                                          const hipsparseLtExtMatmulArguments_t* arguments);

/* Weights in other forms. Each call takes the first four arguments of hipsparseLtSpMMACompress2, which must be the same
 * for all calls on one matrix. Pointers that begin with d_ are device memory, and the work is queued on the stream. A
 * buffer that is written must not overlap another. */

/** Writes the dense matrix that d_compressed holds.
 *
 * denseMatDescr has the type, size and batch count of sparseMatDescr, in any order, ld and batch stride. It may be
 * sparseMatDescr itself.
 */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtExtDecompress(const hipsparseLtHandle_t* handle,
                                                              const hipsparseLtMatDescriptor_t* sparseMatDescr,
                                                              int isSparseA, hipsparseOperation_t op,
                                                              const void* d_compressed,
                                                              const hipsparseLtMatDescriptor_t* denseMatDescr,
                                                              void* d_dense, hipStream_t stream);

/** The bytes of the matrix in the plain format, which has no header. hipsparseLtExtSerialize adds one for storage. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtExtGetPlainSize(const hipsparseLtHandle_t* handle,
                                                                const hipsparseLtMatDescriptor_t* sparseMatDescr,
                                                                int isSparseA, hipsparseOperation_t op,
                                                                size_t* plainSize);

/** Converts from the backend's format to the plain one. d_plain has room for plainSize bytes. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtExtExport(const hipsparseLtHandle_t* handle,
                                                          const hipsparseLtMatDescriptor_t* sparseMatDescr,
                                                          int isSparseA, hipsparseOperation_t op,
                                                          const void* d_compressed, void* d_plain, size_t plainSize,
                                                          hipStream_t stream);

/** Converts from the plain format to the backend's. d_plain holds plainSize bytes.
 *
 * Writes 0 to the device int d_valid if all the metadata is valid, and 1 if it is not.
 */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtExtImport(const hipsparseLtHandle_t* handle,
                                                          const hipsparseLtMatDescriptor_t* sparseMatDescr,
                                                          int isSparseA, hipsparseOperation_t op, const void* d_plain,
                                                          size_t plainSize, void* d_compressed, int* d_valid,
                                                          hipStream_t stream);

/** For training: TILE-prunes a matrix and compresses it along both axes under that one mask, reading it once.
 *
 * d_compressed serves products with op, and d_compressedTransposed those with the other operation. Each takes
 * hipsparseLtSpMMACompressedSize2 bytes. d_pruned receives the pruned matrix; it may be d_dense, or NULL. Both
 * dimensions are multiples of 4.
 */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtExtPruneAndCompress(const hipsparseLtHandle_t* handle,
                                                                    const hipsparseLtMatDescriptor_t* sparseMatDescr,
                                                                    int isSparseA, hipsparseOperation_t op,
                                                                    const void* d_dense, void* d_compressed,
                                                                    void* d_compressedTransposed, void* d_pruned,
                                                                    hipStream_t stream);

/* CSR and COO lists describe one matrix by the descriptor's rows and columns, whatever its order and op. Their values
 * have its type. indexBase is 0 or 1, as in hipsparseIndexBase_t. */

/** The bytes of the scratch buffer that compressing from CSR or COO needs: two bits for each element. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtExtGetCompressEntriesBufferSize(
    const hipsparseLtHandle_t* handle, const hipsparseLtMatDescriptor_t* sparseMatDescr, int isSparseA,
    hipsparseOperation_t op, size_t* bufferSize);

/** Compresses from CSR, with each row's entries in any order. d_buffer is aligned to 4 bytes.
 *
 * d_faults receives a sum of hipsparseLtExtEntryFault_t. Only if that is 0 does d_compressed hold the matrix.
 */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtExtCompressCsr(
    const hipsparseLtHandle_t* handle, const hipsparseLtMatDescriptor_t* sparseMatDescr, int isSparseA,
    hipsparseOperation_t op, int nnz, const void* d_csrVal, const int* d_csrRowPtr, const int* d_csrColInd,
    int indexBase, void* d_compressed, void* d_buffer, int* d_faults, hipStream_t stream);

/** As hipsparseLtExtCompressCsr, from COO entries in any order. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtExtCompressCoo(
    const hipsparseLtHandle_t* handle, const hipsparseLtMatDescriptor_t* sparseMatDescr, int isSparseA,
    hipsparseOperation_t op, int nnz, const void* d_cooVal, const int* d_cooRowInd, const int* d_cooColInd,
    int indexBase, void* d_compressed, void* d_buffer, int* d_faults, hipStream_t stream);

/** The first step to CSR: writes its rows + 1 offsets, and the count of entries to the device int d_nnz.
 *
 * Values whose magnitude is at or below the threshold, which is at least 0, are left out. NaN never is.
 */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtExtDecompressCsrNnz(const hipsparseLtHandle_t* handle,
                                                                    const hipsparseLtMatDescriptor_t* sparseMatDescr,
                                                                    int isSparseA, hipsparseOperation_t op,
                                                                    const void* d_compressed, float threshold,
                                                                    int indexBase, int* d_csrRowPtr, int* d_nnz,
                                                                    hipStream_t stream);

/** The second step: writes the values and columns, ascending in each row.
 *
 * The threshold, base, offsets and nnz must be the first step's. A mismatch or too small an nnz is
 * INVALID_VALUE on the CPU. A GPU writes -1 to d_csrColInd[0] instead, unless nnz is 0.
 */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtExtDecompressCsr(
    const hipsparseLtHandle_t* handle, const hipsparseLtMatDescriptor_t* sparseMatDescr, int isSparseA,
    hipsparseOperation_t op, const void* d_compressed, float threshold, int indexBase, int nnz, void* d_csrVal,
    const int* d_csrRowPtr, int* d_csrColInd, hipStream_t stream);

#ifdef __cplusplus
}
#endif

#endif /* HIPSPARSELT_EXT_H */
