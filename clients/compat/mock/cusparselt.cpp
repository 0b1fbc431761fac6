// A stand-in for NVIDIA's library. It has the preload library's exports over the CPU backend, with the limits and
// habits that release 0.8.0 shows on an H100, and it counts its objects.
//
// MOCK_CUSPARSELT_MINOR is the release that it claims to be: 8 unless set. With MOCK_CUSPARSELT_REAL_FORMAT it has
// that release's compressed bytes, for a matrix with K contiguous; otherwise they are the plain format's. The
// value "changed" keeps the size and reorders the metadata.
#include <hipsparselt/hipsparselt-ext.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string_view>

#include "common/cusparselt_format.hpp"
#include "compat/mock/counters.hpp"
#include "compat/routing.hpp"
#include "compat/translated.hpp"

MockCounters mock_counters;

namespace hipsparselt::compat {
namespace {

using Status = hipsparseStatus_t;
using Handle = const hipsparseLtHandle_t*;
using Matrix = hipsparseLtMatDescriptor_t;
using Product = hipsparseLtMatmulDescriptor_t;
using Selection = hipsparseLtMatmulAlgSelection_t;
using Plan = hipsparseLtMatmulPlan_t;

constexpr Status kOk = HIPSPARSE_STATUS_SUCCESS;
constexpr size_t kScratchBytes = 512;
constexpr size_t kWorkspaceBytes = 1343;

int minor_release() {
  const char* minor = std::getenv("MOCK_CUSPARSELT_MINOR");
  return minor != nullptr ? static_cast<int>(std::strtol(minor, nullptr, 10)) : 8;
}

// Older releases own more of each struct.
Status initialised(Status status, void* object) {
  const size_t size = minor_release() == 6 ? 13072 : (minor_release() == 7 ? 1024 : 512);
  if (status == kOk) std::memset(static_cast<char*>(object) + 512, 0xee, size - 512);
  return status;
}

Status counted(Status status, std::atomic<int>& counter, int change) {
  if (status == kOk) counter += change;
  return status;
}

int get_element_size(hipDataType type) {
  return type == HIP_R_32F || type == HIP_R_32I ? 4 : (type == HIP_R_16F || type == HIP_R_16BF ? 2 : 1);
}

bool has_multiples(hipDataType type, int bytes, std::initializer_list<int64_t> sizes) {
  const int element_bytes = get_element_size(type);
  for (const int64_t size : sizes) {
    if (size * element_bytes % bytes != 0) return false;
  }
  return true;
}

// A plan refers to its product's descriptor, as cuSPARSELt's may.
const Product*& product_of(const Plan* plan) {
  static std::mutex mutex;
  static std::map<const Plan*, const Product*> products;
  const std::lock_guard lock(mutex);
  return products[plan];
}

void add_limits(cusparselt::Calls& calls) {
  calls.DenseDescriptorInit = [](Handle handle, Matrix* matrix, int64_t rows, int64_t columns, int64_t ld,
                                 uint32_t alignment, hipDataType type, hipsparseOrder_t order) {
    if (!has_multiples(type, 16, {rows, columns, ld})) return HIPSPARSE_STATUS_NOT_SUPPORTED;
    return initialised(hipsparseLtDenseDescriptorInit(handle, matrix, rows, columns, ld, alignment, type, order),
                       matrix);
  };
  calls.StructuredDescriptorInit = [](Handle handle, Matrix* matrix, int64_t rows, int64_t columns, int64_t ld,
                                      uint32_t alignment, hipDataType type, hipsparseOrder_t order,
                                      hipsparseLtSparsity_t sparsity) {
    if (!has_multiples(type, 32, {rows, columns, ld})) return HIPSPARSE_STATUS_NOT_SUPPORTED;
    return initialised(
        hipsparseLtStructuredDescriptorInit(handle, matrix, rows, columns, ld, alignment, type, order, sparsity),
        matrix);
  };
  calls.SpMMACompressedSize = [](Handle handle, const Plan* plan, size_t* bytes, size_t* scratch_bytes) {
    const Status status = hipsparseLtSpMMACompressedSize(handle, plan, bytes, scratch_bytes);
    *scratch_bytes = kScratchBytes;
    return status;
  };
  calls.SpMMACompress = [](Handle handle, const Plan* plan, const void* in, void* out, void* scratch,
                           hipStream_t stream) {
    int unpruned = 0;
    hipsparseLtSpMMAPruneCheck(handle, product_of(plan), in, &unpruned, stream);
    if (unpruned != 0) return HIPSPARSE_STATUS_INTERNAL_ERROR;  // where the real one keeps the wrong values
    std::memset(scratch, 0xee, kScratchBytes);
    return hipsparseLtSpMMACompress(handle, plan, in, out, nullptr, stream);
  };
  calls.MatmulGetWorkspace = [](Handle, const Plan*, size_t* bytes) {
    *bytes = kWorkspaceBytes;
    return kOk;
  };
  calls.Matmul = [](Handle handle, const Plan* plan, const void* alpha, const void* a, const void* b, const void* beta,
                    const void* c, void* d, void* workspace, hipStream_t* streams, int32_t count) {
    if (workspace == nullptr || reinterpret_cast<uintptr_t>(workspace) % 16 != 0)
      return HIPSPARSE_STATUS_INTERNAL_ERROR;
    std::memset(workspace, 0xee, kWorkspaceBytes);
    return hipsparseLtMatmul(handle, plan, alpha, a, b, beta, c, d, nullptr, streams, count);
  };
}

// For the matrix that was described last on this thread.
void add_real_format(cusparselt::Calls& calls) {
  static const auto describe = calls.StructuredDescriptorInit;
  thread_local int64_t row_count = 0;
  thread_local int64_t k = 0;
  thread_local int element_size = 0;
  calls.StructuredDescriptorInit = [](Handle handle, Matrix* matrix, int64_t rows, int64_t columns, int64_t ld,
                                      uint32_t alignment, hipDataType type, hipsparseOrder_t order,
                                      hipsparseLtSparsity_t sparsity) {
    row_count = rows;
    k = columns;
    element_size = get_element_size(type);
    return describe(handle, matrix, rows, columns, ld, alignment, type, order, sparsity);
  };
  calls.SpMMACompressedSize2 = [](Handle, const Matrix*, size_t* bytes, size_t* scratch_bytes) {
    const clients::Bytes zeros(row_count * k * element_size);
    *bytes = std::max(clients::compress_like_cusparselt(zeros.data(), row_count, k, element_size).size(),
                      clients::compress_like_cusparselt(zeros.data(), k, row_count, element_size).size());
    *scratch_bytes = kScratchBytes;
    return kOk;
  };
  calls.SpMMACompress2 = [](Handle, const Matrix*, int, hipsparseOperation_t, const void* in, void* out, void*,
                            hipStream_t) {
    clients::Bytes bytes = clients::compress_like_cusparselt(in, row_count, k, element_size);
    if (std::string_view(std::getenv("MOCK_CUSPARSELT_REAL_FORMAT")) == "changed") {
      std::reverse(bytes.begin() + row_count * k * element_size / 2, bytes.end());
    }
    std::memcpy(out, bytes.data(), bytes.size());
    return kOk;
  };
}

void add_counting(cusparselt::Calls& calls) {
  calls.MatmulAlgSelectionInit = [](Handle handle, Selection* selection, const Product* product,
                                    hipsparseLtMatmulAlg_t algorithm) {
    return counted(initialised(hipsparseLtMatmulAlgSelectionInit(handle, selection, product, algorithm), selection),
                   mock_counters.live_selections, 1);
  };
  calls.MatmulAlgSelectionDestroy = [](const Selection* selection) {
    return counted(hipsparseLtMatmulAlgSelectionDestroy(selection), mock_counters.live_selections, -1);
  };
  calls.MatmulPlanInit = [](Handle handle, Plan* plan, const Product* product, const Selection* selection) {
    product_of(plan) = product;
    ++mock_counters.plans_made;
    return counted(initialised(hipsparseLtMatmulPlanInit(handle, plan, product, selection), plan),
                   mock_counters.live_plans, 1);
  };
  calls.MatmulPlanDestroy = [](const Plan* plan) {
    return counted(hipsparseLtMatmulPlanDestroy(plan), mock_counters.live_plans, -1);
  };
}

}  // namespace

const cusparselt::Calls& serving_calls() {
  static const cusparselt::Calls all = [] {
    cusparselt::Calls calls = translated_calls();
    calls.Init = [](hipsparseLtHandle_t* handle) {
      return initialised(hipsparseLtExtInitWithBackend(handle, "cpu"), handle);
    };
    calls.GetProperty = [](hipLibraryPropertyType property, int* value) {
      *value = property == HIP_LIBRARY_MINOR_VERSION ? minor_release() : 0;
      return kOk;
    };
    add_limits(calls);
    add_counting(calls);
    if (std::getenv("MOCK_CUSPARSELT_REAL_FORMAT") != nullptr) add_real_format(calls);
    return calls;
  }();
  return all;
}

const cusparselt::Calls* nvidias_calls() { return &serving_calls(); }

}  // namespace hipsparselt::compat
