#include "compat/translated.hpp"

#include <cstring>

#include "compat/own_library.hpp"
#include "compat/routing.hpp"
#include "hipsparselt/hipsparselt-ext.h"

namespace hipsparselt::compat {
namespace {

using Handle = const hipsparseLtHandle_t*;
using Matrix = const hipsparseLtMatDescriptor_t*;
using Attribute = hipsparseLtMatmulDescAttribute_t;

constexpr auto kSuccess = HIPSPARSE_STATUS_SUCCESS;

// A number without a twin becomes one that our library refuses, and logs.
template <class Enum>
Enum ours(Enum theirs) {
  return cusparselt::to_ours(theirs).value_or(static_cast<Enum>(-1));
}

hipsparseStatus_t initialize_handle(hipsparseLtHandle_t* handle) {
  return get_own_library().ExtInitWithFormat(handle, HIPSPARSELT_EXT_FORMAT_CUSPARSELT);
}

// The release that the program is linked to, as cusparseLtGetProperty says.
hipsparseStatus_t get_version(Handle handle, int* version) {
  const hipsparseStatus_t status = get_own_library().GetVersion(handle, version);
  if (status == kSuccess) *version = nvidias_calls() != nullptr ? nvidias_calls()->version() : HIPSPARSELT_VERSION;
  return status;
}

hipsparseStatus_t describe_product(Handle handle, hipsparseLtMatmulDescriptor_t* product, hipsparseOperation_t op_a,
                                   hipsparseOperation_t op_b, Matrix a, Matrix b, Matrix c, Matrix d,
                                   hipsparseLtComputetype_t compute) {
  const hipsparseStatus_t status =
      get_own_library().MatmulDescriptorInit(handle, product, op_a, op_b, a, b, c, d, ours(compute));
  if (status != kSuccess) return status;
  const int on = 1;
  return get_own_library().MatmulDescSetAttribute(handle, product, HIPSPARSELT_EXT_MATMUL_CUSPARSELT_CONVENTIONS, &on,
                                                  sizeof on);
}

hipsparseStatus_t set_on_product(Handle handle, hipsparseLtMatmulDescriptor_t* product, Attribute theirs,
                                 const void* data, size_t size) {
  return get_own_library().MatmulDescSetAttribute(handle, product, ours(theirs), data, size);
}

hipsparseStatus_t get_from_product(Handle handle, const hipsparseLtMatmulDescriptor_t* product, Attribute theirs,
                                   void* data, size_t size) {
  return get_own_library().MatmulDescGetAttribute(handle, product, ours(theirs), data, size);
}

hipsparseStatus_t set_on_selection(Handle handle, hipsparseLtMatmulAlgSelection_t* selection,
                                   hipsparseLtMatmulAlgAttribute_t attribute, const void* data, size_t size) {
  hipsparseLtSplitKMode_t mode{};
  if (attribute == HIPSPARSELT_MATMUL_SPLIT_K_MODE && data != nullptr && size == sizeof mode) {
    std::memcpy(&mode, data, sizeof mode);
    mode = cusparselt::to_ours(mode).value_or(HIPSPARSELT_INVALID_MODE);
    data = &mode;
  }
  return get_own_library().MatmulAlgSetAttribute(handle, selection, attribute, data, size);
}

hipsparseStatus_t get_from_selection(Handle handle, const hipsparseLtMatmulAlgSelection_t* selection,
                                     hipsparseLtMatmulAlgAttribute_t attribute, void* data, size_t size) {
  const hipsparseStatus_t status = get_own_library().MatmulAlgGetAttribute(handle, selection, attribute, data, size);
  if (status == kSuccess && attribute == HIPSPARSELT_MATMUL_SPLIT_K_MODE) {
    hipsparseLtSplitKMode_t mode{};
    std::memcpy(&mode, data, sizeof mode);
    mode = *cusparselt::to_theirs(mode);
    std::memcpy(data, &mode, sizeof mode);
  }
  return status;
}

}  // namespace

hipsparseStatus_t get_property(hipLibraryPropertyType property, int* value) {
  constexpr int kParts[] = {HIPSPARSELT_VER_MAJOR, HIPSPARSELT_VER_MINOR, HIPSPARSELT_VER_PATCH};
  if (value == nullptr || property < 0 || property >= std::ssize(kParts)) return HIPSPARSE_STATUS_INVALID_VALUE;
  *value = kParts[property];
  return kSuccess;
}

cusparselt::Calls translated_calls() {
  cusparselt::Calls calls = static_cast<const cusparselt::Calls&>(get_own_library());
  if (calls.Init == nullptr) return calls;
  calls.Init = initialize_handle;
  calls.GetVersion = get_version;
  calls.MatmulDescriptorInit = describe_product;
  calls.MatmulDescSetAttribute = set_on_product;
  calls.MatmulDescGetAttribute = get_from_product;
  calls.MatmulAlgSetAttribute = set_on_selection;
  calls.MatmulAlgGetAttribute = get_from_selection;
  return calls;
}

}  // namespace hipsparselt::compat
