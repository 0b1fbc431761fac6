// The descriptors, selection and plan of one problem. A call that the library refuses throws Refusal.
#pragma once

#include <cstddef>

#include "common/library.hpp"
#include "common/problem.hpp"
#include "common/runtime.hpp"

namespace clients {

// The pointers of one call. C may be D.
struct Arguments {
  const void* alpha = nullptr;
  const void* beta = nullptr;
  const void* compressed = nullptr;
  const void* dense = nullptr;
  const void* c = nullptr;
  void* d = nullptr;
  void* workspace = nullptr;
};

// The pointers that are attributes of the descriptor.
struct Attachments {
  const void* bias = nullptr;
  const void* gate = nullptr;
  PerMatrix<const void*> scales{};
};

hipsparseOperation_t operation(bool transposed);
hipsparseOrder_t order(bool row_order);
void describe_matrix(const Library& library, hipsparseLtMatDescriptor_t* matrix, const Layout& layout, bool sparse,
                     uint32_t alignment = 16);

struct Plan {
  Plan(const Library& of_library, const Problem& problem, const Attachments& attachments = {});
  Plan(const Plan&) = delete;  // the library's objects refer to each other
  Plan& operator=(const Plan&) = delete;
  ~Plan();

  void set(hipsparseLtMatmulAlgAttribute_t attribute, int value);
  [[nodiscard]] int get(hipsparseLtMatmulAlgAttribute_t attribute) const;
  // cuSPARSELt sees a changed selection only after this.
  void plan_again();
  // For this library alone.
  [[nodiscard]] hipsparseLtExtPlanInfo_t info() const;
  // Ids 1 to this are one for each accepting kernel. Later ids repeat them with other splits.
  [[nodiscard]] int count_kernels();

  [[nodiscard]] size_t workspace_bytes() const;
  [[nodiscard]] size_t compressed_bytes() const;
  [[nodiscard]] size_t compress_scratch_bytes() const;

  // With `by_descriptor`, these three and the two sizes above use the ...2 functions of this library.
  void prune(const void* in, void* out, hipsparseLtPruneAlg_t rule, Stream stream = nullptr) const;
  void check(const void* in, void* invalid, Stream stream = nullptr) const;
  void compress(const void* in, void* compressed, Stream stream = nullptr, void* scratch = nullptr) const;

  void multiply(const Arguments& arguments, Stream stream = nullptr) const;
  void search(const Arguments& arguments, Stream stream = nullptr);

  [[nodiscard]] const hipsparseLtMatDescriptor_t* sparse() const { return sparse_b ? &b : &a; }

  const Library& library;
  bool sparse_b;
  hipsparseOperation_t sparse_operation;
  bool by_descriptor = false;
  hipsparseLtMatDescriptor_t a;
  hipsparseLtMatDescriptor_t b;
  hipsparseLtMatDescriptor_t c;
  hipsparseLtMatDescriptor_t d;
  hipsparseLtMatmulDescriptor_t matmul;
  hipsparseLtMatmulAlgSelection_t selection;
  hipsparseLtMatmulPlan_t plan;
};

}  // namespace clients
