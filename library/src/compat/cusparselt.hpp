// cuSPARSELt's binary interface, from release 0.6 on, in terms of ours. Its calls have our signatures under another
// prefix, and three of its enums have other numbers. The backend, the preload library and the clients all translate
// here.
#pragma once

#include <dlfcn.h>

#include <cstdio>
#include <optional>
#include <span>

#include "hipsparselt/hipsparselt.h"

namespace hipsparselt::cusparselt {

inline constexpr const char* kSoname = "libcusparseLt.so.0";
// Counted as in CUSPARSELT_VERSION. Earlier releases have other enums, and later ones only append to them.
inline constexpr int kOldestVersion = 600;

// The size of each of the caller's structs in that release.
constexpr size_t get_struct_size(int version) { return version < 700 ? 13072 : (version < 800 ? 1024 : 512); }

// MatmulAlgSelectionDestroy is from release 0.8 on, and the two GetError functions are from 0.7 on.
// clang-format off
#define HSL_CUSPARSELT_FUNCTIONS(X)                                                                                    \
  X(Init) X(Destroy) X(GetVersion) X(GetProperty) X(GetErrorName) X(GetErrorString)                                    \
  X(DenseDescriptorInit) X(StructuredDescriptorInit) X(MatDescriptorDestroy) X(MatDescSetAttribute)                    \
  X(MatDescGetAttribute) X(MatmulDescriptorInit) X(MatmulDescSetAttribute) X(MatmulDescGetAttribute)                   \
  X(MatmulAlgSelectionInit) X(MatmulAlgSelectionDestroy) X(MatmulAlgSetAttribute) X(MatmulAlgGetAttribute)             \
  X(MatmulPlanInit) X(MatmulPlanDestroy) X(MatmulGetWorkspace) X(Matmul) X(MatmulSearch)                               \
  X(SpMMAPrune) X(SpMMAPrune2) X(SpMMAPruneCheck) X(SpMMAPruneCheck2) X(SpMMACompressedSize) X(SpMMACompressedSize2)   \
  X(SpMMACompress) X(SpMMACompress2)
// clang-format on

// One library's functions. A member is null if the library lacks it.
class Calls {
 public:
  // NOLINTBEGIN(bugprone-macro-parentheses): the argument is a member's name
#define HSL_DECLARE(name) decltype(&hipsparseLt##name) name = nullptr;
#define HSL_LINK(name) name = hipsparseLt##name;
#define HSL_FIND(name) name = reinterpret_cast<decltype(name)>(find_symbol(library, prefix, #name));
  // NOLINTEND(bugprone-macro-parentheses)
  HSL_CUSPARSELT_FUNCTIONS(HSL_DECLARE)

  // Ours, for a program that is linked to them.
  Calls() { HSL_CUSPARSELT_FUNCTIONS(HSL_LINK) }
  // `library` is from dlopen, or null. Asking the library itself finds NVIDIA's calls even behind the preload library.
  explicit Calls(void* library, const char* prefix = "cusparseLt") { HSL_CUSPARSELT_FUNCTIONS(HSL_FIND) }

  // Counted as in CUSPARSELT_VERSION, or 0 for a release too old to say. It touches no GPU.
  [[nodiscard]] int version() const {
    const auto part = [&](int property) {
      int value = 0;
      if (GetProperty != nullptr) GetProperty(static_cast<hipLibraryPropertyType>(property), &value);
      return value;
    };
    return part(0) * 1'000'000 + part(1) * 100 + part(2);
  }

 private:
  static void* find_symbol(void* library, const char* prefix, const char* name) {
    char symbol[64];
    std::snprintf(symbol, sizeof symbol, "%s%s", prefix, name);
    return library != nullptr ? dlsym(library, symbol) : nullptr;
  }
};

#undef HSL_DECLARE
#undef HSL_LINK
#undef HSL_FIND

// Our constants, each at the place of its cuSPARSELt number.
inline constexpr hipsparseLtComputetype_t kComputeTypes[] = {HIPSPARSELT_COMPUTE_32I, HIPSPARSELT_COMPUTE_16F,
                                                             HIPSPARSELT_COMPUTE_32F};

inline constexpr hipsparseLtMatmulDescAttribute_t kMatmulAttributes[] = {
    HIPSPARSELT_MATMUL_ACTIVATION_RELU,
    HIPSPARSELT_MATMUL_ACTIVATION_RELU_UPPERBOUND,
    HIPSPARSELT_MATMUL_ACTIVATION_RELU_THRESHOLD,
    HIPSPARSELT_MATMUL_ACTIVATION_GELU,
    HIPSPARSELT_MATMUL_ACTIVATION_GELU_SCALING,
    HIPSPARSELT_MATMUL_ALPHA_VECTOR_SCALING,
    HIPSPARSELT_MATMUL_BETA_VECTOR_SCALING,
    HIPSPARSELT_MATMUL_BIAS_STRIDE,
    HIPSPARSELT_MATMUL_BIAS_POINTER,
    HIPSPARSELT_MATMUL_SPARSE_MAT_POINTER,
    HIPSPARSELT_MATMUL_A_SCALE_MODE,
    HIPSPARSELT_MATMUL_B_SCALE_MODE,
    HIPSPARSELT_MATMUL_C_SCALE_MODE,
    HIPSPARSELT_MATMUL_D_SCALE_MODE,
    HIPSPARSELT_MATMUL_D_OUT_SCALE_MODE,
    HIPSPARSELT_MATMUL_A_SCALE_POINTER,
    HIPSPARSELT_MATMUL_B_SCALE_POINTER,
    HIPSPARSELT_MATMUL_C_SCALE_POINTER,
    HIPSPARSELT_MATMUL_D_SCALE_POINTER,
    HIPSPARSELT_MATMUL_D_OUT_SCALE_POINTER,
};

inline constexpr hipsparseLtSplitKMode_t kSplitKModes[] = {
    HIPSPARSELT_INVALID_MODE,
    HIPSPARSELT_SPLIT_K_MODE_ONE_KERNEL,
    HIPSPARSELT_SPLIT_K_MODE_TWO_KERNELS,
    HIPSPARSELT_HEURISTIC,
    HIPSPARSELT_DATAPARALLEL,
    HIPSPARSELT_SPLITK,
    HIPSPARSELT_STREAMK,
};

constexpr auto twins_of(hipsparseLtComputetype_t /*any*/) { return std::span(kComputeTypes); }
constexpr auto twins_of(hipsparseLtMatmulDescAttribute_t /*any*/) { return std::span(kMatmulAttributes); }
constexpr auto twins_of(hipsparseLtSplitKMode_t /*any*/) { return std::span(kSplitKModes); }

// cuSPARSELt's numbers travel in our enum types, as the signatures demand. Nothing comes back where there is no twin.
template <class Enum>
constexpr std::optional<Enum> to_ours(Enum theirs) {
  const auto twins = twins_of(theirs);
  return theirs >= 0 && theirs < std::ssize(twins) ? std::optional(twins[theirs]) : std::nullopt;
}

template <class Enum>
constexpr std::optional<Enum> to_theirs(Enum ours) {
  int number = 0;
  for (const Enum twin : twins_of(ours)) {
    if (twin == ours) return static_cast<Enum>(number);
    ++number;
  }
  return std::nullopt;
}

}  // namespace hipsparselt::cusparselt
