#include "api/matmul_overlap.hpp"

#include "api/regions.hpp"
#include "core/overlap.hpp"

namespace hipsparselt::api {

void require_disjoint_operands(const Plan& plan, const Product& product, size_t workspace_bytes) {
  const Problem& problem = product.problem;
  const Epilogue& epilogue = product.epilogue;
  const Extents output_extents{problem.batches, problem.sparse.rows, problem.columns};
  const Region d{{epilogue.d, epilogue.d_type, epilogue.d_strides, output_extents}, "D"};
  const Region workspace{view_array(product.workspace, static_cast<int64_t>(workspace_bytes)), "the workspace"};
  // Every matmul passes through here, so each range is computed once, and only intersecting ones get the exact test.
  const AddressRange d_range(d.view);
  const AddressRange workspace_range(workspace.view);
  if (workspace_range.intersects(d_range)) require_disjoint(workspace, d);

  const auto check_input = [&](const Region& input, bool may_be_d = false) HSL_INLINE_LAMBDA {
    const AddressRange range(input.view);
    if (range.intersects(d_range) && !(may_be_d && is_same_memory(d.view, input.view))) require_disjoint(d, input);
    if (range.intersects(workspace_range)) require_disjoint(workspace, input);
  };
  const auto check_operand = [&](const Operand& operand, const char* name, bool may_be_d = false) HSL_INLINE_LAMBDA {
    if (operand.data == nullptr) return;
    check_input({{operand.data, operand.type, operand.strides, output_extents}, name}, may_be_d);
  };
  check_input(
      {view_array(product.sparse, plan.compressed_bytes), plan.sparse_b ? "the compressed B" : "the compressed A"});
  const Extents dense_extents{problem.batches, problem.sparse.depth, problem.columns};
  check_input({{product.dense, problem.dense_type, problem.dense, dense_extents}, plan.sparse_b ? "A" : "B"});
  check_operand(epilogue.c, "C", /*may_be_d=*/true);
  check_operand(epilogue.gate, "the gate", /*may_be_d=*/true);
  check_operand(epilogue.bias, "the bias");
  check_operand(epilogue.sum_scales[Epilogue::kAlphaVector].operand(), "the alpha vector");
  check_operand(epilogue.sum_scales[Epilogue::kSparseScale].operand(), plan.sparse_b ? "B's scale" : "A's scale");
  check_operand(epilogue.sum_scales[Epilogue::kDenseScale].operand(), plan.sparse_b ? "A's scale" : "B's scale");
  check_operand(epilogue.beta_vector.operand(), "the beta vector");
  if (epilogue.c.data != nullptr) check_operand(Scale{epilogue.c_scale}.operand(), "C's scale");
  check_operand(Scale{epilogue.d_scale}.operand(), "D's scale");
}

}  // namespace hipsparselt::api
