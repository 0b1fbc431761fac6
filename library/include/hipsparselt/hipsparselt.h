/* The hipSPARSELt interface: products in which one matrix has at most two non-zeros in each group of four along K.
 *
 *   D = gate(activation(alpha * op(A) * op(B) + beta * C + bias))
 *
 * op(A) is M x K, op(B) is K x N, and C and D are M x N. "Device" memory is ordinary memory on the CPU backend.
 * A call that fails changes nothing; hipsparseLtExtGetLastErrorString gives its reason. Valid C99 and C++.
 */
#ifndef HIPSPARSELT_HEADER_
#define HIPSPARSELT_HEADER_

#include "hipsparselt-export.h"
#include "hipsparselt-types.h"
#include "hipsparselt-version.h"

/* The caller allocates these. Zeroed bytes are an object that was never initialised. */
#ifdef __cplusplus
#define HIPSPARSELT_OPAQUE(name)         \
  typedef struct name {                  \
    alignas(16) uint8_t data[512] = {0}; \
  } name
#else
#define HIPSPARSELT_OPAQUE(name)                    \
  typedef struct name {                             \
    uint8_t data[512] __attribute__((aligned(16))); \
  } name
#endif

/** The library's context. It serves whichever device is current at each call. */
HIPSPARSELT_OPAQUE(hipsparseLtHandle_t);
/** A matrix's shape, type and layout. A plain value: a copy is valid and independent. */
HIPSPARSELT_OPAQUE(hipsparseLtMatDescriptor_t);
/** A product and its epilogue. It refers to its four matrix descriptors, which must outlive its use. */
HIPSPARSELT_OPAQUE(hipsparseLtMatmulDescriptor_t);
/** The choice of kernel. Several plans may share one. */
HIPSPARSELT_OPAQUE(hipsparseLtMatmulAlgSelection_t);
/** A product that is ready to run. It copies the descriptors, and refers to the selection. */
HIPSPARSELT_OPAQUE(hipsparseLtMatmulPlan_t);

typedef enum HIPSPARSELT_INT_BASE {
  HIPSPARSELT_SPARSITY_50_PERCENT = 0 /**< 2:4 */
} hipsparseLtSparsity_t;

typedef enum HIPSPARSELT_INT_BASE {
  HIPSPARSELT_MAT_NUM_BATCHES = 0, /**< int, 1 by default; it may be 0 */
  HIPSPARSELT_MAT_BATCH_STRIDE = 1 /**< int64_t, in elements: any that keeps the batches disjoint, or 0 to broadcast */
} hipsparseLtMatDescAttribute_t;

typedef enum HIPSPARSELT_INT_BASE {
  HIPSPARSELT_COMPUTE_16F = 0,      /**< for 16-bit inputs; the same as 32F */
  HIPSPARSELT_COMPUTE_32I = 1,      /**< for i8 inputs */
  HIPSPARSELT_COMPUTE_32F = 2,      /**< for floating-point inputs */
  HIPSPARSELT_COMPUTE_TF32 = 3,     /**< for f32 inputs; the same as 32F */
  HIPSPARSELT_COMPUTE_TF32_FAST = 4 /**< likewise */
} hipsparseLtComputetype_t;

/** One activation is active at a time: setting a flag to a non-zero int replaces the one before. */
typedef enum HIPSPARSELT_INT_BASE {
  HIPSPARSELT_MATMUL_ACTIVATION_RELU = 0,             /**< flag: min(x > threshold ? x : 0, upper bound) */
  HIPSPARSELT_MATMUL_ACTIVATION_RELU_UPPERBOUND = 1,  /**< float, infinity by default */
  HIPSPARSELT_MATMUL_ACTIVATION_RELU_THRESHOLD = 2,   /**< float, 0 by default */
  HIPSPARSELT_MATMUL_ACTIVATION_GELU = 3,             /**< flag: the tanh form, times the scaling */
  HIPSPARSELT_MATMUL_ACTIVATION_GELU_SCALING = 4,     /**< float, 1 by default; setting it selects GELU */
  HIPSPARSELT_MATMUL_ALPHA_VECTOR_SCALING = 5,        /**< int: alpha is M floats in device memory */
  HIPSPARSELT_MATMUL_BETA_VECTOR_SCALING = 6,         /**< int: beta is M floats in device memory */
  HIPSPARSELT_MATMUL_BIAS_STRIDE = 7,                 /**< int64_t, between batches: 0 (the default) or at least M */
  HIPSPARSELT_MATMUL_BIAS_POINTER = 8,                /**< void*: M values in device memory, or NULL */
  HIPSPARSELT_MATMUL_ACTIVATION_ABS = 9,              /**< flag */
  HIPSPARSELT_MATMUL_ACTIVATION_LEAKYRELU = 10,       /**< flag: x > 0 ? x : alpha * x */
  HIPSPARSELT_MATMUL_ACTIVATION_LEAKYRELU_ALPHA = 11, /**< float, 1 by default */
  HIPSPARSELT_MATMUL_ACTIVATION_SIGMOID = 12,         /**< flag; not for an i8 D */
  HIPSPARSELT_MATMUL_ACTIVATION_TANH = 13,            /**< flag: beta * tanh(alpha * x); not for an i8 D */
  HIPSPARSELT_MATMUL_ACTIVATION_TANH_ALPHA = 14,      /**< float, 1 by default */
  HIPSPARSELT_MATMUL_ACTIVATION_TANH_BETA = 15,       /**< float, 1 by default */
  HIPSPARSELT_MATMUL_BIAS_TYPE = 16,                  /**< hipDataType */
  HIPSPARSELT_MATMUL_SPARSE_MAT_POINTER = 17,         /**< void*: a hint, which is stored and ignored */
  HIPSPARSELT_MATMUL_GATE_RESIDUAL_MAT_POINTER = 18,  /**< void*: G in device memory, or NULL; x becomes G * x + G */
  HIPSPARSELT_MATMUL_GATE_RESIDUAL_DESC = 19,         /**< G's descriptor, which is copied; the size is a pointer's */
  HIPSPARSELT_MATMUL_A_SCALE_MODE = 1000,       /**< hipsparseLtMatmulMatrixScale_t; unset, a pointer means a scalar */
  HIPSPARSELT_MATMUL_B_SCALE_MODE = 1001,       /**< likewise */
  HIPSPARSELT_MATMUL_C_SCALE_MODE = 1002,       /**< likewise */
  HIPSPARSELT_MATMUL_D_SCALE_MODE = 1003,       /**< likewise */
  HIPSPARSELT_MATMUL_D_OUT_SCALE_MODE = 1004,   /**< for block scales, so it can only be NONE */
  HIPSPARSELT_MATMUL_A_SCALE_POINTER = 1005,    /**< float* in device memory, or NULL: multiplies op(A) */
  HIPSPARSELT_MATMUL_B_SCALE_POINTER = 1006,    /**< likewise: multiplies op(B) */
  HIPSPARSELT_MATMUL_C_SCALE_POINTER = 1007,    /**< likewise: multiplies C */
  HIPSPARSELT_MATMUL_D_SCALE_POINTER = 1008,    /**< likewise: multiplies the result, just before it is rounded */
  HIPSPARSELT_MATMUL_D_OUT_SCALE_POINTER = 1009 /**< for block scales, so it can only be NULL */
} hipsparseLtMatmulDescAttribute_t;

/** What a scale's pointer points at. hipsparselt-ext.h adds vectors. */
typedef enum HIPSPARSELT_INT_BASE {
  HIPSPARSELT_MATMUL_SCALE_NONE = 0,               /**< the pointer is ignored */
  HIPSPARSELT_MATMUL_MATRIX_SCALE_SCALAR_32F = 1,  /**< one float */
  HIPSPARSELT_MATMUL_MATRIX_SCALE_VEC32_UE4M3 = 2, /**< block scales: not supported */
  HIPSPARSELT_MATMUL_MATRIX_SCALE_VEC64_UE8M0 = 3  /**< block scales: not supported */
} hipsparseLtMatmulMatrixScale_t;

typedef enum HIPSPARSELT_INT_BASE { HIPSPARSELT_MATMUL_ALG_DEFAULT = 0 } hipsparseLtMatmulAlg_t;

/** Each is an int. */
typedef enum HIPSPARSELT_INT_BASE {
  HIPSPARSELT_MATMUL_ALG_CONFIG_ID = 0, /**< 0, the default, is the model's choice; others name a kernel and split */
  HIPSPARSELT_MATMUL_ALG_CONFIG_MAX_ID = 1, /**< the number of configurations; read-only */
  HIPSPARSELT_MATMUL_SEARCH_ITERATIONS = 2, /**< timed runs of each candidate, 10 by default */
  HIPSPARSELT_MATMUL_SPLIT_K = 3,           /**< a hint: the number of K slices; -1 restores the id's own */
  HIPSPARSELT_MATMUL_SPLIT_K_MODE = 4,      /**< a hint, which is stored and ignored */
  HIPSPARSELT_MATMUL_SPLIT_K_BUFFERS = 5    /**< a hint, which is stored and ignored */
} hipsparseLtMatmulAlgAttribute_t;

typedef enum HIPSPARSELT_INT_BASE {
  HIPSPARSELT_PRUNE_SPMMA_TILE = 0, /**< the heaviest pattern that is 2:4 along both axes of each 4 x 4 block */
  HIPSPARSELT_PRUNE_SPMMA_STRIP = 1 /**< the two largest magnitudes of each group of four along K */
} hipsparseLtPruneAlg_t;

typedef enum HIPSPARSELT_INT_BASE {
  HIPSPARSELT_SPLIT_K_MODE_ONE_KERNEL = 0,  /**< the default */
  HIPSPARSELT_SPLIT_K_MODE_TWO_KERNELS = 1, /**< a hint */
  HIPSPARSELT_INVALID_MODE = 1000,          /**< for code ported from cuSPARSELt */
  HIPSPARSELT_HEURISTIC = 1001,             /**< likewise */
  HIPSPARSELT_DATAPARALLEL = 1002,          /**< likewise */
  HIPSPARSELT_SPLITK = 1003,                /**< likewise */
  HIPSPARSELT_STREAMK = 1004                /**< likewise */
} hipsparseLtSplitKMode_t;

#ifdef __cplusplus
extern "C" {
#endif

/* The library */

/** Optional: does the one-time set-up for the current device now, and loads all its kernels. */
HIPSPARSELT_EXPORT void hipsparseLtInitialize(void);

/** Chooses the backend and reads the logging variables. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtInit(hipsparseLtHandle_t* handle);

/** Ends a handle. NULL is accepted. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtDestroy(const hipsparseLtHandle_t* handle);

/** Writes major * 100000 + minor * 100 + patch. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtGetVersion(const hipsparseLtHandle_t* handle, int* version);

/** Writes one part of the version. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtGetProperty(hipLibraryPropertyType propertyType, int* value);

/** Writes the commit that the library was built from, as a string of at most 64 bytes. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtGetGitRevision(hipsparseLtHandle_t handle, char* rev);

/** Names the current device's architecture, such as "gfx942", "sm_90" or "cpu". The caller frees the string. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtGetArchName(char** archName);

/** The name of a status's constant. The string lives as long as the process. */
HIPSPARSELT_EXPORT const char* hipsparseLtGetErrorName(hipsparseStatus_t status);

/** What a status means. The string lives as long as the process. */
HIPSPARSELT_EXPORT const char* hipsparseLtGetErrorString(hipsparseStatus_t status);

/* Matrices */

/** Describes a dense matrix as it is stored, before any transposition. A pointer need not have the alignment. If that
 * is not a multiple of 16, plans report the workspace that keeps a misaligned A or B fast. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtDenseDescriptorInit(const hipsparseLtHandle_t* handle,
                                                                    hipsparseLtMatDescriptor_t* matDescr, int64_t rows,
                                                                    int64_t cols, int64_t ld, uint32_t alignment,
                                                                    hipDataType valueType, hipsparseOrder_t order);

/** Describes a 2:4 matrix as it is stored before compression. K must be a multiple of 4. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtStructuredDescriptorInit(
    const hipsparseLtHandle_t* handle, hipsparseLtMatDescriptor_t* matDescr, int64_t rows, int64_t cols, int64_t ld,
    uint32_t alignment, hipDataType valueType, hipsparseOrder_t order, hipsparseLtSparsity_t sparsity);

/** Ends a matrix descriptor. Plans that were made from it stay valid. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtMatDescriptorDestroy(const hipsparseLtMatDescriptor_t* matDescr);

/** Sets a matrix's attribute. dataSize is the size of the attribute's type. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtMatDescSetAttribute(const hipsparseLtHandle_t* handle,
                                                                    hipsparseLtMatDescriptor_t* matDescr,
                                                                    hipsparseLtMatDescAttribute_t matAttribute,
                                                                    const void* data, size_t dataSize);

/** Reads a matrix's attribute. dataSize is at least the size of the attribute's type. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtMatDescGetAttribute(const hipsparseLtHandle_t* handle,
                                                                    const hipsparseLtMatDescriptor_t* matDescr,
                                                                    hipsparseLtMatDescAttribute_t matAttribute,
                                                                    void* data, size_t dataSize);

/* Products */

/** Describes a product. Exactly one of A and B is structured. The descriptor needs no destroying. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtMatmulDescriptorInit(
    const hipsparseLtHandle_t* handle, hipsparseLtMatmulDescriptor_t* matmulDescr, hipsparseOperation_t opA,
    hipsparseOperation_t opB, const hipsparseLtMatDescriptor_t* matA, const hipsparseLtMatDescriptor_t* matB,
    const hipsparseLtMatDescriptor_t* matC, const hipsparseLtMatDescriptor_t* matD,
    hipsparseLtComputetype_t computeType);

/** Sets a part of the epilogue, as hipsparseLtMatDescSetAttribute does for a matrix. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtMatmulDescSetAttribute(const hipsparseLtHandle_t* handle,
                                                                       hipsparseLtMatmulDescriptor_t* matmulDescr,
                                                                       hipsparseLtMatmulDescAttribute_t matmulAttribute,
                                                                       const void* data, size_t dataSize);

/** Reads a part of the epilogue, as hipsparseLtMatDescGetAttribute does for a matrix. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtMatmulDescGetAttribute(const hipsparseLtHandle_t* handle,
                                                                       const hipsparseLtMatmulDescriptor_t* matmulDescr,
                                                                       hipsparseLtMatmulDescAttribute_t matmulAttribute,
                                                                       void* data, size_t dataSize);

/** Numbers the current device's configurations for a product, and selects configuration 0. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtMatmulAlgSelectionInit(const hipsparseLtHandle_t* handle,
                                                                       hipsparseLtMatmulAlgSelection_t* algSelection,
                                                                       const hipsparseLtMatmulDescriptor_t* matmulDescr,
                                                                       hipsparseLtMatmulAlg_t alg);

/** Ends a selection, after the last product of the plans that refer to it. */
HIPSPARSELT_EXPORT hipsparseStatus_t
hipsparseLtMatmulAlgSelectionDestroy(const hipsparseLtMatmulAlgSelection_t* algSelection);

/** Sets a selection's attribute, from an int. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtMatmulAlgSetAttribute(const hipsparseLtHandle_t* handle,
                                                                      hipsparseLtMatmulAlgSelection_t* algSelection,
                                                                      hipsparseLtMatmulAlgAttribute_t attribute,
                                                                      const void* data, size_t dataSize);

/** Reads a selection's attribute, into an int. */
HIPSPARSELT_EXPORT hipsparseStatus_t
hipsparseLtMatmulAlgGetAttribute(const hipsparseLtHandle_t* handle, const hipsparseLtMatmulAlgSelection_t* algSelection,
                                 hipsparseLtMatmulAlgAttribute_t attribute, void* data, size_t dataSize);

/** Fixes the matrices and the epilogue. Later changes to the selection still take effect. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtMatmulPlanInit(const hipsparseLtHandle_t* handle,
                                                               hipsparseLtMatmulPlan_t* plan,
                                                               const hipsparseLtMatmulDescriptor_t* matmulDescr,
                                                               const hipsparseLtMatmulAlgSelection_t* algSelection);

/** May be called while the plan's work is still queued. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtMatmulPlanDestroy(const hipsparseLtMatmulPlan_t* plan);

/** The bytes of device memory that the selection's current configuration can use.
 *
 * The plan records the size: no later call uses more until it is queried again, and none is used before the first
 * query.
 */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtMatmulGetWorkspace(const hipsparseLtHandle_t* handle,
                                                                   const hipsparseLtMatmulPlan_t* plan,
                                                                   size_t* workspaceSize);

/** Queues the product on streams[0], or on the default stream if numStreams is 0.
 *
 * The structured operand's pointer is its compressed buffer. alpha and beta are host floats for every type, unless
 * vector scaling is on. C is not read when beta is 0. D may be the same matrix as C or the gate; any other overlap of D
 * or the workspace with an operand is INVALID_VALUE. With a NULL workspace, a kernel that needs none runs. If D is
 * empty, the call does nothing and ignores the pointers.
 */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtMatmul(const hipsparseLtHandle_t* handle,
                                                       const hipsparseLtMatmulPlan_t* plan, const void* alpha,
                                                       const void* d_A, const void* d_B, const void* beta,
                                                       const void* d_C, void* d_D, void* workspace,
                                                       hipStream_t* streams, int32_t numStreams);

/** Times the likely kernels and writes the fastest to the plan's selection: ALG_CONFIG_ID alone reproduces it.
 *
 * It waits for the device, so it is refused under graph capture. D ends as after one hipsparseLtMatmul.
 */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtMatmulSearch(const hipsparseLtHandle_t* handle,
                                                             hipsparseLtMatmulPlan_t* plan, const void* alpha,
                                                             const void* d_A, const void* d_B, const void* beta,
                                                             const void* d_C, void* d_D, void* workspace,
                                                             hipStream_t* streams, int32_t numStreams);

/* Pruning and compression */

/** Zeroes elements of the structured matrix until it is 2:4. d_out equals d_in, or does not overlap it. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtSpMMAPrune(const hipsparseLtHandle_t* handle,
                                                           const hipsparseLtMatmulDescriptor_t* matmulDescr,
                                                           const void* d_in, void* d_out,
                                                           hipsparseLtPruneAlg_t pruneAlg, hipStream_t stream);

/** As hipsparseLtSpMMAPrune, from the structured matrix alone. isSparseA and op say which dimension is K. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtSpMMAPrune2(const hipsparseLtHandle_t* handle,
                                                            const hipsparseLtMatDescriptor_t* sparseMatDescr,
                                                            int isSparseA, hipsparseOperation_t op, const void* d_in,
                                                            void* d_out, hipsparseLtPruneAlg_t pruneAlg,
                                                            hipStream_t stream);

/** Writes 0 to the device int d_valid if the matrix is 2:4, and 1 if it is not. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtSpMMAPruneCheck(const hipsparseLtHandle_t* handle,
                                                                const hipsparseLtMatmulDescriptor_t* matmulDescr,
                                                                const void* d_in, int* d_valid, hipStream_t stream);

/** As hipsparseLtSpMMAPruneCheck, from the structured matrix alone. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtSpMMAPruneCheck2(const hipsparseLtHandle_t* handle,
                                                                 const hipsparseLtMatDescriptor_t* sparseMatDescr,
                                                                 int isSparseA, hipsparseOperation_t op,
                                                                 const void* d_in, int* d_valid, hipStream_t stream);

/** The bytes of the compressed matrix, and of the scratch buffer that compressing needs (always 0). */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtSpMMACompressedSize(const hipsparseLtHandle_t* handle,
                                                                    const hipsparseLtMatmulPlan_t* plan,
                                                                    size_t* compressedSize, size_t* compressBufferSize);

/** As hipsparseLtSpMMACompressedSize, from the structured matrix alone. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtSpMMACompressedSize2(const hipsparseLtHandle_t* handle,
                                                                     const hipsparseLtMatDescriptor_t* sparseMatDescr,
                                                                     size_t* compressedSize,
                                                                     size_t* compressBufferSize);

/** Compresses the structured matrix, keeping the two largest magnitudes of each group. d_compressBuffer is unused. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtSpMMACompress(const hipsparseLtHandle_t* handle,
                                                              const hipsparseLtMatmulPlan_t* plan, const void* d_dense,
                                                              void* d_compressed, void* d_compressBuffer,
                                                              hipStream_t stream);

/** As hipsparseLtSpMMACompress, from the structured matrix alone. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtSpMMACompress2(const hipsparseLtHandle_t* handle,
                                                               const hipsparseLtMatDescriptor_t* sparseMatDescr,
                                                               int isSparseA, hipsparseOperation_t op,
                                                               const void* d_dense, void* d_compressed,
                                                               void* d_compressBuffer, hipStream_t stream);

#ifdef __cplusplus
}
#endif

#endif /* HIPSPARSELT_HEADER_ */
