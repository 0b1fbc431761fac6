// A product on a scripted device, through the C interface.
#pragma once

#include <stdexcept>
#include <utility>

#include "checks/scripted_device.hpp"
#include "hipsparselt/hipsparselt-ext.h"

namespace hipsparselt::scripted {

// A row and its split, or a configuration and its split.
using Pair = std::pair<int, int>;

inline constexpr int kEdge = 64;
inline constexpr size_t kMatrixBytes = size_t{kEdge} * kEdge * 2;
inline constexpr size_t kCompressedBytes = kMatrixBytes * 9 / 16;

inline constexpr int kUnsetSplit = -1;

inline void ok(hipsparseStatus_t status) {
  if (status != HIPSPARSE_STATUS_SUCCESS) throw std::runtime_error(hipsparseLtGetErrorName(status));
}

alignas(256) inline char memory[5][2 * kMatrixBytes];

struct Pointers {
  const void* a = memory[0];
  const void* b = memory[1];
  const void* c = memory[2];
  void* d = memory[3];
  void* workspace = memory[4];
  hipStream_t stream = nullptr;
};

// A product of a square sparse matrix, planned on the current device.
struct Planned {
  explicit Planned(int columns = kEdge, uint32_t alignment = 16, hipDataType input = HIP_R_16F) {
    constexpr auto kPlain = HIPSPARSE_OPERATION_NON_TRANSPOSE;
    ok(hipsparseLtInit(&handle));
    ok(hipsparseLtStructuredDescriptorInit(&handle, &sparse, kEdge, kEdge, kEdge, 16, input, HIPSPARSE_ORDER_ROW,
                                           HIPSPARSELT_SPARSITY_50_PERCENT));
    ok(hipsparseLtDenseDescriptorInit(&handle, &dense, kEdge, columns, kEdge, alignment, input, HIPSPARSE_ORDER_COL));
    ok(hipsparseLtMatmulDescriptorInit(&handle, &matmul, kPlain, kPlain, &sparse, &dense, &dense, &dense,
                                       HIPSPARSELT_COMPUTE_32F));
    ok(hipsparseLtMatmulAlgSelectionInit(&handle, &selection, &matmul, HIPSPARSELT_MATMUL_ALG_DEFAULT));
    plan_again();
  }

  // Also queries the workspace, without which a plan uses none.
  void plan_again() {
    ok(hipsparseLtMatmulPlanInit(&handle, &plan, &matmul, &selection));
    (void)workspace();
  }
  void plan_all_token_counts() {
    ok(hipsparseLtExtMatmulPlanInit(&handle, &plan, &matmul, &selection));
    (void)workspace();
  }
  void enable_fast_accumulation() {
    const int on = 1;
    ok(hipsparseLtMatmulDescSetAttribute(&handle, &matmul, HIPSPARSELT_EXT_MATMUL_FAST_ACCUM, &on, sizeof on));
    plan_again();
  }
  void set(hipsparseLtMatmulAlgAttribute_t attribute, int value) {
    ok(hipsparseLtMatmulAlgSetAttribute(&handle, &selection, attribute, &value, sizeof value));
  }

  void select(int id, int split) {
    set(HIPSPARSELT_MATMUL_ALG_CONFIG_ID, id);
    set(HIPSPARSELT_MATMUL_SPLIT_K, split);
  }
  [[nodiscard]] int get(hipsparseLtMatmulAlgAttribute_t attribute) const {
    int value = 0;
    ok(hipsparseLtMatmulAlgGetAttribute(&handle, &selection, attribute, &value, sizeof value));
    return value;
  }
  [[nodiscard]] Pair selected() const {
    return {get(HIPSPARSELT_MATMUL_ALG_CONFIG_ID), get(HIPSPARSELT_MATMUL_SPLIT_K)};
  }
  [[nodiscard]] size_t workspace() const {
    size_t bytes = 0;
    ok(hipsparseLtMatmulGetWorkspace(&handle, &plan, &bytes));
    return bytes;
  }

  template <class Function>
  hipsparseStatus_t call(Function function, const Pointers& at = {}) {
    const float one = 1;
    hipStream_t stream = at.stream;
    return function(&handle, &plan, &one, at.a, at.b, &one, at.c, at.d, at.workspace, &stream, 1);
  }
  // What runs.
  Pair multiply(const ScriptedDevice& device, const Pointers& at = {}) {
    ok(call(hipsparseLtMatmul, at));
    return {device.launches.back().row, device.launches.back().split};
  }
  Pair multiply_tokens(const ScriptedDevice& device, int token_count, const Pointers& at = {}) {
    hipsparseLtExtMatmulArguments_t arguments{};
    arguments.structSize = sizeof arguments;
    arguments.tokenCount = token_count;
    arguments.a = at.a;
    arguments.b = at.b;
    arguments.d = at.d;
    arguments.workspace = at.workspace;
    arguments.stream = at.stream;
    ok(hipsparseLtExtMatmul(&handle, &plan, &arguments));
    return {device.launches.back().row, device.launches.back().split};
  }
  // What is selected afterwards.
  Pair search(const Pointers& at = {}) {
    ok(call(hipsparseLtMatmulSearch, at));
    return selected();
  }

  hipsparseLtHandle_t handle;
  hipsparseLtMatDescriptor_t sparse;
  hipsparseLtMatDescriptor_t dense;
  hipsparseLtMatmulDescriptor_t matmul;
  hipsparseLtMatmulAlgSelection_t selection;
  hipsparseLtMatmulPlan_t plan;
};

}  // namespace hipsparselt::scripted
