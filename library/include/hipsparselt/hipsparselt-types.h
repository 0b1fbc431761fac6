/* The types that the interface borrows from HIP and hipSPARSE. Valid C99 and C++.
 *
 * They come from the first of these that applies. The binary interface is the same with all of them.
 *   This file alone  if HIPSPARSELT_STANDALONE is defined.
 *   HIP              if it is installed and its platform macro is defined, or CUDA is not on the include path.
 *   CUDA             if it is on the include path.
 *   This file alone  otherwise.
 */
#ifndef HIPSPARSELT_TYPES_H
#define HIPSPARSELT_TYPES_H

#include <stddef.h>
#include <stdint.h>

/* With a fixed base, any number that a caller passes is a legal value of the enum. */
#ifdef __cplusplus
#define HIPSPARSELT_INT_BASE : int
#else
#define HIPSPARSELT_INT_BASE
#endif

#ifndef HIPSPARSELT_STANDALONE
#if defined(__HIP_PLATFORM_AMD__) || defined(__HIP_PLATFORM_HCC__) || defined(__HIP__)
#if __has_include(<hip/hip_runtime_api.h>)
#define HIPSPARSELT_TYPES_FROM_HIP
#endif
#elif __has_include(<cuda_runtime_api.h>)
#define HIPSPARSELT_TYPES_FROM_CUDA
#if defined(__HIP_PLATFORM_NVIDIA__) && __has_include(<hip/nvidia_detail/nvidia_hip_runtime_api.h>)
#include <hip/hip_version.h>
/* HIP 5 does not compile with today's CUDA, so it is used only where the program has included it. */
#if HIP_VERSION_MAJOR >= 6 || defined(HIP_INCLUDE_HIP_HIP_RUNTIME_API_H)
#define HIPSPARSELT_TYPES_FROM_HIP
#endif
#endif
#elif !defined(__HIP_PLATFORM_NVIDIA__) && __has_include(<hip/hip_runtime_api.h>)
#define __HIP_PLATFORM_AMD__ 1
#define HIPSPARSELT_TYPES_FROM_HIP
#endif
#endif

#if defined(HIPSPARSELT_TYPES_FROM_HIP) || defined(HIPSPARSELT_TYPES_FROM_CUDA)
#include "hipsparselt-vendor.h"
#else

typedef struct ihipStream_t* hipStream_t;

typedef enum HIPSPARSELT_INT_BASE {
  HIP_R_32F = 0,
  HIP_R_64F = 1,
  HIP_R_16F = 2,
  HIP_R_8I = 3,
  HIP_R_8U = 8,
  HIP_R_32I = 10,
  HIP_R_32U = 12,
  HIP_R_16BF = 14,
  HIP_R_8F_E4M3 = 28,
  HIP_R_8F_E5M2 = 29,
  HIP_R_8F_E4M3_FNUZ = 1000,
  HIP_R_8F_E5M2_FNUZ = 1001
} hipDataType;

typedef enum HIPSPARSELT_INT_BASE {
  HIP_LIBRARY_MAJOR_VERSION = 0,
  HIP_LIBRARY_MINOR_VERSION = 1,
  HIP_LIBRARY_PATCH_LEVEL = 2
} hipLibraryPropertyType;

#endif

#ifndef HIPSPARSELT_TYPES_FROM_HIPSPARSE

typedef enum HIPSPARSELT_INT_BASE {
  HIPSPARSE_STATUS_SUCCESS = 0,
  HIPSPARSE_STATUS_NOT_INITIALIZED = 1,
  HIPSPARSE_STATUS_ALLOC_FAILED = 2,
  HIPSPARSE_STATUS_INVALID_VALUE = 3,
  HIPSPARSE_STATUS_ARCH_MISMATCH = 4,
  HIPSPARSE_STATUS_MAPPING_ERROR = 5,
  HIPSPARSE_STATUS_EXECUTION_FAILED = 6,
  HIPSPARSE_STATUS_INTERNAL_ERROR = 7,
  HIPSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED = 8,
  HIPSPARSE_STATUS_ZERO_PIVOT = 9,
  HIPSPARSE_STATUS_NOT_SUPPORTED = 10,
  HIPSPARSE_STATUS_INSUFFICIENT_RESOURCES = 11
} hipsparseStatus_t;

typedef enum HIPSPARSELT_INT_BASE {
  HIPSPARSE_OPERATION_NON_TRANSPOSE = 0,
  HIPSPARSE_OPERATION_TRANSPOSE = 1,
  HIPSPARSE_OPERATION_CONJUGATE_TRANSPOSE = 2
} hipsparseOperation_t;

typedef enum HIPSPARSELT_INT_BASE {
  HIPSPARSE_ORDER_COLUMN = 1,
  HIPSPARSE_ORDER_COL = 1,
  HIPSPARSE_ORDER_ROW = 2
} hipsparseOrder_t;

#endif

/* ROCm 6's names for the data types, which are accepted wherever a hipDataType is. 8F and 8BF are the FNUZ types. */
/** @cond */
#ifdef __cplusplus
extern "C++" {
/* Only argument-dependent lookup finds these overloads, so the C functions' addresses stay unambiguous. They are
 * templates because the handle and the descriptor are declared later. */
namespace hipsparselt_rocm6 {

enum hipsparseLtDatatype_t : int {
  HIPSPARSELT_R_16F = 150,
  HIPSPARSELT_R_32F = 151,
  HIPSPARSELT_R_8I = 160,
  HIPSPARSELT_R_16BF = 168,
  HIPSPARSELT_R_8F = 170,
  HIPSPARSELT_R_8BF = 171
};

template <class HandlePointer, class DescriptorPointer>
hipsparseStatus_t hipsparseLtDenseDescriptorInit(const HandlePointer& handle, const DescriptorPointer& matDescr,
                                                 int64_t rows, int64_t cols, int64_t ld, uint32_t alignment,
                                                 hipsparseLtDatatype_t valueType, hipsparseOrder_t order) {
  return hipsparseLtDenseDescriptorInit(handle, matDescr, rows, cols, ld, alignment,
                                        static_cast<hipDataType>(valueType), order);
}

template <class HandlePointer, class DescriptorPointer, class Sparsity>
hipsparseStatus_t hipsparseLtStructuredDescriptorInit(const HandlePointer& handle, const DescriptorPointer& matDescr,
                                                      int64_t rows, int64_t cols, int64_t ld, uint32_t alignment,
                                                      hipsparseLtDatatype_t valueType, hipsparseOrder_t order,
                                                      Sparsity sparsity) {
  return hipsparseLtStructuredDescriptorInit(handle, matDescr, rows, cols, ld, alignment,
                                             static_cast<hipDataType>(valueType), order, sparsity);
}

} /* namespace hipsparselt_rocm6 */

using hipsparselt_rocm6::HIPSPARSELT_R_16BF;
using hipsparselt_rocm6::HIPSPARSELT_R_16F;
using hipsparselt_rocm6::HIPSPARSELT_R_32F;
using hipsparselt_rocm6::HIPSPARSELT_R_8BF;
using hipsparselt_rocm6::HIPSPARSELT_R_8F;
using hipsparselt_rocm6::HIPSPARSELT_R_8I;
using hipsparselt_rocm6::hipsparseLtDatatype_t;
}
#else
/* Not an enum: C compilers warn of a conversion between two enum types. */
typedef int hipsparseLtDatatype_t;
#define HIPSPARSELT_R_16F 150
#define HIPSPARSELT_R_32F 151
#define HIPSPARSELT_R_8I 160
#define HIPSPARSELT_R_16BF 168
#define HIPSPARSELT_R_8F 170
#define HIPSPARSELT_R_8BF 171
#endif
/** @endcond */

#endif /* HIPSPARSELT_TYPES_H */
