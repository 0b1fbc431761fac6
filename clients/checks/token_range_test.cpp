// Kernel selection for a changing token count, through the C interface, on scripted devices.
#include <gtest/gtest.h>

#include "checks/planned.hpp"

namespace hipsparselt::scripted {
namespace {

constexpr Pair kSplit{0, 2};
constexpr Pair kUnsplit{1, 1};

// The model chooses kSplit, which needs a workspace, for up to 16 tokens.
ScriptedDevice& use_splitting_device() {
  return use_device(
      {{.modelled = {3, 1}, .workspace_per_extra_split = 100, .needs_alignment = true, .max_split_columns = 16},
       {{2}, {1}}});
}

TEST(TokenRange, OneWorkspaceSizeCoversTheKernelOfEachRange) {
  const ScriptedDevice& device = use_splitting_device();
  Planned product;
  product.plan_all_token_counts();
  EXPECT_EQ(product.workspace(), 100);
  for (int token_count = 1; token_count <= kEdge; ++token_count) {
    EXPECT_EQ(product.multiply_tokens(device, token_count), token_count <= 16 ? kSplit : kUnsplit) << token_count;
    EXPECT_EQ(device.launches.back().product.problem.columns, token_count);
  }
}

TEST(TokenRange, APlainPlanStaysWithinItsReportedWorkspace) {
  const ScriptedDevice& device = use_splitting_device();
  Planned product;
  EXPECT_EQ(product.workspace(), 0);
  EXPECT_EQ(product.multiply_tokens(device, 5), kUnsplit);
}

TEST(TokenRange, ACallWithoutWorkspaceOrAlignmentChoosesAgain) {
  const ScriptedDevice& device = use_splitting_device();
  Planned product;
  product.plan_all_token_counts();
  EXPECT_EQ(product.multiply_tokens(device, 5, {.workspace = nullptr}), kUnsplit);
  EXPECT_EQ(product.multiply_tokens(device, 5, {.b = memory[1] + 2}), kUnsplit);
  EXPECT_THROW(product.multiply_tokens(device, 5, {.workspace = memory[3]}), std::runtime_error);
}

TEST(TokenRange, AKernelThatRejectsASmallerTokenCountIsReplaced) {
  const ScriptedDevice& device =
      use_device({{.modelled = {1}, .min_columns = 12}, {.modelled = {2}, .min_columns = 3}});
  Planned product;
  product.plan_all_token_counts();
  EXPECT_EQ(product.multiply_tokens(device, 12), Pair(0, 1));
  EXPECT_EQ(product.multiply_tokens(device, 11), Pair(1, 1));
  EXPECT_THROW(product.multiply_tokens(device, 2), std::runtime_error);
}

TEST(TokenRange, TheSelectionGovernsOnlyThePlansOwnRange) {
  const ScriptedDevice& device = use_splitting_device();
  Planned product;
  product.plan_all_token_counts();
  product.select(1, 1);
  EXPECT_EQ(product.multiply_tokens(device, 49), Pair(0, 1));
  EXPECT_EQ(product.multiply_tokens(device, 48), kUnsplit);
}

TEST(TokenRange, ANewTokenCountCostsTwoEstimatesAndNoAllocation) {
  const ScriptedDevice& device = use_device(std::vector<Row>(20, {{2, 1, 3}}));
  Planned product;
  product.plan_all_token_counts();
  device.launches.reserve(kEdge);
  const size_t allocation_count = heap_allocations();
  for (int token_count = 1; token_count <= kEdge; ++token_count) {
    device.estimates = 0;
    product.multiply_tokens(device, token_count);
    ASSERT_LE(device.estimates, 2) << token_count;
  }
  EXPECT_EQ(heap_allocations(), allocation_count);
}

TEST(TokenRange, APlainPlanEstimatesOnlyItsOwnTokenCount) {
  const ScriptedDevice& device = use_device(std::vector<Row>(20, {{2, 1, 3}}));
  const Planned product;
  EXPECT_EQ(device.estimates, 20 * 3);
}

}  // namespace
}  // namespace hipsparselt::scripted
