/* Brings in HIP's or CUDA's headers, as hipsparselt-types.h has chosen, and fills in the names that they lack. */
#ifndef HIPSPARSELT_VENDOR_H
#define HIPSPARSELT_VENDOR_H

/* The vendors' headers are not clean under -pedantic. What a system header includes is one too. */
#pragma GCC system_header

#ifdef HIPSPARSELT_TYPES_FROM_HIP
#include <hip/hip_runtime_api.h>
#ifndef HIPSPARSELT_TYPES_FROM_CUDA
#include <hip/library_types.h>
#endif
#if __has_include(<hipsparse/hipsparse.h>)
#include <hipsparse/hipsparse.h>
#define HIPSPARSELT_TYPES_FROM_HIPSPARSE
#if HIP_VERSION_MAJOR < 6
#define HIPSPARSE_ORDER_COL ((hipsparseOrder_t)1)
#endif
#endif
#else
#include <cuda_runtime_api.h>
#include <library_types.h>
typedef cudaStream_t hipStream_t;
typedef cudaDataType hipDataType;
typedef libraryPropertyType hipLibraryPropertyType;
#define HIP_LIBRARY_MAJOR_VERSION MAJOR_VERSION
#define HIP_LIBRARY_MINOR_VERSION MINOR_VERSION
#define HIP_LIBRARY_PATCH_LEVEL PATCH_LEVEL
#define HIP_R_32F CUDA_R_32F
#define HIP_R_64F CUDA_R_64F
#define HIP_R_16F CUDA_R_16F
#endif

/* Programs count on this header for the element types. */
#ifdef __cplusplus
#ifdef HIPSPARSELT_TYPES_FROM_CUDA
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
typedef __nv_bfloat16 hip_bfloat16;
#elif HIP_VERSION_MAJOR < 6 || __has_include(<hip/amd_detail/amd_hip_bf16.h>)
#include <hip/hip_bfloat16.h>
#include <hip/hip_complex.h>
#include <hip/hip_fp16.h>
#if __has_include(<hip/hip_fp8.h>)
#include <hip/hip_fp8.h>
#endif
#endif
#endif

/* HIP 7 for AMD has every name. Where an older one has a name too, the macro stands for the same number. */
#if defined(HIPSPARSELT_TYPES_FROM_CUDA) || HIP_VERSION_MAJOR < 6
#ifndef HIP_R_8I
#define HIP_R_8I ((hipDataType)3)
#endif
#ifndef HIP_R_32I
#define HIP_R_32I ((hipDataType)10)
#endif
#ifndef HIP_R_16BF
#define HIP_R_16BF ((hipDataType)14)
#endif
#ifndef HIP_R_8F_E4M3_FNUZ
#define HIP_R_8F_E4M3_FNUZ ((hipDataType)1000)
#define HIP_R_8F_E5M2_FNUZ ((hipDataType)1001)
#endif
#endif
#if (defined(HIPSPARSELT_TYPES_FROM_CUDA) || HIP_VERSION_MAJOR < 7) && !defined(HIP_R_8F_E4M3)
#define HIP_R_8F_E4M3 ((hipDataType)28)
#define HIP_R_8F_E5M2 ((hipDataType)29)
#endif

#endif /* HIPSPARSELT_VENDOR_H */
