// The functions that libcusparseLt-preload.so exports under cuSPARSELt's names.
#include "compat/own_library.hpp"
#include "compat/routing.hpp"
#include "compat/translated.hpp"

using hipsparselt::compat::get_own_library;
using hipsparselt::compat::nvidias_calls;
using hipsparselt::compat::serving_calls;
using hipsparselt::cusparselt::Calls;

using Status = hipsparseStatus_t;
using Operation = hipsparseOperation_t;
using Handle = const hipsparseLtHandle_t*;
using Matrix = hipsparseLtMatDescriptor_t;
using Product = hipsparseLtMatmulDescriptor_t;
using Selection = hipsparseLtMatmulAlgSelection_t;
using Plan = hipsparseLtMatmulPlan_t;

namespace {

// The function is null if neither library could be opened.
template <class Function, class... Arguments>
Status forward_call(Function* Calls::* member, Arguments... arguments) {
  Function* function = serving_calls().*member;
  return function != nullptr ? function(arguments...) : HIPSPARSE_STATUS_NOT_INITIALIZED;
}

template <class Function>
const char* describe_status(Function* Calls::* member, Status status) {
  const Calls* nvidia = nvidias_calls();
  Function* function = nvidia != nullptr && nvidia->*member != nullptr ? nvidia->*member : get_own_library().*member;
  return function != nullptr ? function(status) : "neither libhipsparselt.so.0 nor libcusparseLt.so.0 was found";
}

}  // namespace

extern "C" {

// These three need no handle, and must not start CUDA in a process that may yet fork.

Status cusparseLtGetProperty(hipLibraryPropertyType property, int* value) {
  const Calls* nvidia = nvidias_calls();
  return nvidia != nullptr && nvidia->GetProperty != nullptr ? nvidia->GetProperty(property, value)
                                                             : hipsparselt::compat::get_property(property, value);
}

const char* cusparseLtGetErrorName(Status status) { return describe_status(&Calls::GetErrorName, status); }

const char* cusparseLtGetErrorString(Status status) { return describe_status(&Calls::GetErrorString, status); }

// Up to release 0.3 there was a fifth parameter. It travels in a register, so it can be passed on either way.
Status cusparseLtMatmulPlanInit(Handle handle, Plan* plan, const Product* product, const Selection* selection,
                                size_t workspace_bytes) {
  using WithWorkspace = Status(Handle, Plan*, const Product*, const Selection*, size_t);
  auto* function = reinterpret_cast<void*>(serving_calls().MatmulPlanInit);
  if (function == nullptr) return HIPSPARSE_STATUS_NOT_INITIALIZED;
  return reinterpret_cast<WithWorkspace*>(function)(handle, plan, product, selection, workspace_bytes);
}

// Before release 0.8 a selection needed no destroying.
Status cusparseLtMatmulAlgSelectionDestroy(const Selection* selection) {
  auto* const destroy = serving_calls().MatmulAlgSelectionDestroy;
  return destroy != nullptr ? destroy(selection) : HIPSPARSE_STATUS_SUCCESS;
}

// NVIDIA's own search calls this by name. So its handles arrive here when a part of the program has reached it with
// dlsym.
Status cusparseLtMatmul(Handle handle, const Plan* plan, const void* alpha, const void* a, const void* b,
                        const void* beta, const void* c, void* d, void* workspace, hipStream_t* streams,
                        int32_t stream_count) {
  const Status status =
      forward_call(&Calls::Matmul, handle, plan, alpha, a, b, beta, c, d, workspace, streams, stream_count);
  int version = 0;
  const bool is_foreign = status == HIPSPARSE_STATUS_INVALID_VALUE && nvidias_calls() != nullptr &&
                          serving_calls().GetVersion(handle, &version) != HIPSPARSE_STATUS_SUCCESS;
  return is_foreign ? nvidias_calls()->Matmul(handle, plan, alpha, a, b, beta, c, d, workspace, streams, stream_count)
                    : status;
}

Status cusparseLtInit(hipsparseLtHandle_t* handle) { return forward_call(&Calls::Init, handle); }

Status cusparseLtDestroy(Handle handle) { return forward_call(&Calls::Destroy, handle); }

Status cusparseLtGetVersion(Handle handle, int* version) { return forward_call(&Calls::GetVersion, handle, version); }

Status cusparseLtDenseDescriptorInit(Handle handle, Matrix* matrix, int64_t rows, int64_t columns, int64_t ld,
                                     uint32_t alignment, hipDataType type, hipsparseOrder_t order) {
  return forward_call(&Calls::DenseDescriptorInit, handle, matrix, rows, columns, ld, alignment, type, order);
}

Status cusparseLtStructuredDescriptorInit(Handle handle, Matrix* matrix, int64_t rows, int64_t columns, int64_t ld,
                                          uint32_t alignment, hipDataType type, hipsparseOrder_t order,
                                          hipsparseLtSparsity_t sparsity) {
  return forward_call(&Calls::StructuredDescriptorInit, handle, matrix, rows, columns, ld, alignment, type, order,
                      sparsity);
}

Status cusparseLtMatDescriptorDestroy(const Matrix* matrix) {
  return forward_call(&Calls::MatDescriptorDestroy, matrix);
}

Status cusparseLtMatDescSetAttribute(Handle handle, Matrix* matrix, hipsparseLtMatDescAttribute_t attribute,
                                     const void* data, size_t size) {
  return forward_call(&Calls::MatDescSetAttribute, handle, matrix, attribute, data, size);
}

Status cusparseLtMatDescGetAttribute(Handle handle, const Matrix* matrix, hipsparseLtMatDescAttribute_t attribute,
                                     void* data, size_t size) {
  return forward_call(&Calls::MatDescGetAttribute, handle, matrix, attribute, data, size);
}

Status cusparseLtMatmulDescriptorInit(Handle handle, Product* product, Operation op_a, Operation op_b, const Matrix* a,
                                      const Matrix* b, const Matrix* c, const Matrix* d,
                                      hipsparseLtComputetype_t compute) {
  return forward_call(&Calls::MatmulDescriptorInit, handle, product, op_a, op_b, a, b, c, d, compute);
}

Status cusparseLtMatmulDescSetAttribute(Handle handle, Product* product, hipsparseLtMatmulDescAttribute_t attribute,
                                        const void* data, size_t size) {
  return forward_call(&Calls::MatmulDescSetAttribute, handle, product, attribute, data, size);
}

Status cusparseLtMatmulDescGetAttribute(Handle handle, const Product* product,
                                        hipsparseLtMatmulDescAttribute_t attribute, void* data, size_t size) {
  return forward_call(&Calls::MatmulDescGetAttribute, handle, product, attribute, data, size);
}

Status cusparseLtMatmulAlgSelectionInit(Handle handle, Selection* selection, const Product* product,
                                        hipsparseLtMatmulAlg_t algorithm) {
  return forward_call(&Calls::MatmulAlgSelectionInit, handle, selection, product, algorithm);
}

Status cusparseLtMatmulAlgSetAttribute(Handle handle, Selection* selection, hipsparseLtMatmulAlgAttribute_t attribute,
                                       const void* data, size_t size) {
  return forward_call(&Calls::MatmulAlgSetAttribute, handle, selection, attribute, data, size);
}

Status cusparseLtMatmulAlgGetAttribute(Handle handle, const Selection* selection,
                                       hipsparseLtMatmulAlgAttribute_t attribute, void* data, size_t size) {
  return forward_call(&Calls::MatmulAlgGetAttribute, handle, selection, attribute, data, size);
}

Status cusparseLtMatmulPlanDestroy(const Plan* plan) { return forward_call(&Calls::MatmulPlanDestroy, plan); }

Status cusparseLtMatmulGetWorkspace(Handle handle, const Plan* plan, size_t* bytes) {
  return forward_call(&Calls::MatmulGetWorkspace, handle, plan, bytes);
}

Status cusparseLtMatmulSearch(Handle handle, Plan* plan, const void* alpha, const void* a, const void* b,
                              const void* beta, const void* c, void* d, void* workspace, hipStream_t* streams,
                              int32_t stream_count) {
  return forward_call(&Calls::MatmulSearch, handle, plan, alpha, a, b, beta, c, d, workspace, streams, stream_count);
}

Status cusparseLtSpMMAPrune(Handle handle, const Product* product, const void* in, void* out,
                            hipsparseLtPruneAlg_t rule, hipStream_t stream) {
  return forward_call(&Calls::SpMMAPrune, handle, product, in, out, rule, stream);
}

Status cusparseLtSpMMAPrune2(Handle handle, const Matrix* matrix, int is_a, Operation op, const void* in, void* out,
                             hipsparseLtPruneAlg_t rule, hipStream_t stream) {
  return forward_call(&Calls::SpMMAPrune2, handle, matrix, is_a, op, in, out, rule, stream);
}

Status cusparseLtSpMMAPruneCheck(Handle handle, const Product* product, const void* in, int* invalid,
                                 hipStream_t stream) {
  return forward_call(&Calls::SpMMAPruneCheck, handle, product, in, invalid, stream);
}

Status cusparseLtSpMMAPruneCheck2(Handle handle, const Matrix* matrix, int is_a, Operation op, const void* in,
                                  int* invalid, hipStream_t stream) {
  return forward_call(&Calls::SpMMAPruneCheck2, handle, matrix, is_a, op, in, invalid, stream);
}

Status cusparseLtSpMMACompressedSize(Handle handle, const Plan* plan, size_t* bytes, size_t* scratch_bytes) {
  return forward_call(&Calls::SpMMACompressedSize, handle, plan, bytes, scratch_bytes);
}

Status cusparseLtSpMMACompressedSize2(Handle handle, const Matrix* matrix, size_t* bytes, size_t* scratch_bytes) {
  return forward_call(&Calls::SpMMACompressedSize2, handle, matrix, bytes, scratch_bytes);
}

Status cusparseLtSpMMACompress(Handle handle, const Plan* plan, const void* in, void* out, void* scratch,
                               hipStream_t stream) {
  return forward_call(&Calls::SpMMACompress, handle, plan, in, out, scratch, stream);
}

Status cusparseLtSpMMACompress2(Handle handle, const Matrix* matrix, int is_a, Operation op, const void* in, void* out,
                                void* scratch, hipStream_t stream) {
  return forward_call(&Calls::SpMMACompress2, handle, matrix, is_a, op, in, out, scratch, stream);
}

}  // extern "C"
