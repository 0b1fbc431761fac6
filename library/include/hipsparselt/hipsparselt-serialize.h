/* Compressed weights in a self-describing container, for files and networks. Valid C99 and C++. */
#ifndef HIPSPARSELT_SERIALIZE_H
#define HIPSPARSELT_SERIALIZE_H

#include "hipsparselt.h"

#ifdef __cplusplus
extern "C" {
#endif

/** The bytes at the start of a serialized buffer that hipsparseLtExtGetSerializedInfo reads. */
#define HIPSPARSELT_EXT_SERIALIZED_HEADER_SIZE 64

/** The matrix in a serialized buffer, as the structured A of a matmul with HIPSPARSE_OPERATION_NON_TRANSPOSE. */
typedef struct {
  int version; /**< of the container */
  hipDataType valueType;
  int64_t rows;           /**< M of a structured A, or N of a structured B */
  int64_t cols;           /**< K */
  int batchCount;         /**< the distinct matrices: 1 if the batch stride was 0 */
  hipsparseOrder_t order; /**< HIPSPARSE_ORDER_ROW if K is contiguous, and otherwise HIPSPARSE_ORDER_COL */
  size_t serializedSize;  /**< the bytes of the whole container, header included */
  int64_t reserved[4];    /**< 0; for the fields of later versions */
} hipsparseLtExtSerializedInfo_t;

/** The bytes that hipsparseLtExtSerialize writes. They are the same on every backend. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtExtGetSerializedSize(const hipsparseLtHandle_t* handle,
                                                                     const hipsparseLtMatDescriptor_t* sparseMatDescr,
                                                                     int isSparseA, hipsparseOperation_t op,
                                                                     size_t* serializedSize);

/** Writes d_compressed to host memory, in the plain format with its type, shape, orientation and checksum.
 *
 * The first four arguments are those that compressed the matrix. serialized has room for serializedSize bytes, at any
 * alignment. The call may allocate, and waits for the stream, so it is NOT_SUPPORTED during graph capture.
 */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtExtSerialize(const hipsparseLtHandle_t* handle,
                                                             const hipsparseLtMatDescriptor_t* sparseMatDescr,
                                                             int isSparseA, hipsparseOperation_t op,
                                                             const void* d_compressed, void* serialized,
                                                             size_t serializedSize, hipStream_t stream);

/** Verifies and reads the header alone, so serializedSize may be as small as HIPSPARSELT_EXT_SERIALIZED_HEADER_SIZE.
 * It needs no handle and no GPU. */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtExtGetSerializedInfo(const void* serialized, size_t serializedSize,
                                                                     hipsparseLtExtSerializedInfo_t* info);

/** Verifies a serialized buffer in host memory, and writes its matrix to d_compressed in the backend's format.
 *
 * The first four arguments describe the result. Its rows, K, batch count and type must be those of the buffer, except
 * that OCP and FNUZ FP8 convert to each other. Its orientation may differ. A buffer that is truncated, corrupt or of
 * another matrix is INVALID_VALUE, and one of a later version is NOT_SUPPORTED. A rejected call writes nothing.
 *
 * The host float scaleFactor receives the factor by which the caller must multiply the matrix's scale: 2 from OCP to
 * FNUZ, 0.5 or 1 from FNUZ to OCP, and otherwise 1. It may be NULL unless the call converts FP8.
 *
 * If roundedCount is NULL, a conversion that would change a value is NOT_SUPPORTED. Otherwise the smallest FNUZ values
 * may be rounded to nearest even, and the host int64_t receives how many were. An infinity never converts to FNUZ.
 *
 * The call may allocate, and waits for the stream, so it is NOT_SUPPORTED during graph capture.
 */
HIPSPARSELT_EXPORT hipsparseStatus_t hipsparseLtExtDeserialize(const hipsparseLtHandle_t* handle,
                                                               const hipsparseLtMatDescriptor_t* sparseMatDescr,
                                                               int isSparseA, hipsparseOperation_t op,
                                                               const void* serialized, size_t serializedSize,
                                                               void* d_compressed, float* scaleFactor,
                                                               int64_t* roundedCount, hipStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
