// What each object copies, what it refers to, and in which order they may go.
#include <cstring>

#include "harness.hpp"

namespace clients {
namespace {

void set_flag(hipsparseLtMatmulDescriptor_t* matmul, hipsparseLtMatmulDescAttribute_t flag, int value) {
  ASSERT_EQ(hipsparseLtMatmulDescSetAttribute(handle(), matmul, flag, &value, sizeof value), kOk);
}

void set_batches(Plan& plan, int batches) {
  for (auto* matrix : {&plan.a, &plan.b, &plan.c, &plan.d}) {
    ASSERT_EQ(hipsparseLtMatDescSetAttribute(handle(), matrix, HIPSPARSELT_MAT_NUM_BATCHES, &batches, sizeof batches),
              kOk);
  }
}

TEST(smoke_lifetimes, CopiesAreIndependent) {
  Plan plan(ours(), small_problem());
  const hipsparseLtMatDescriptor_t matrix = plan.a;
  const hipsparseLtMatmulDescriptor_t matmul = plan.matmul;
  const hipsparseLtMatmulAlgSelection_t selection = plan.selection;
  set_batches(plan, 4);
  set_flag(&plan.matmul, HIPSPARSELT_MATMUL_ACTIVATION_RELU, 1);
  plan.set(HIPSPARSELT_MATMUL_SEARCH_ITERATIONS, 2);
  ASSERT_EQ(hipsparseLtMatDescriptorDestroy(&plan.a), kOk);
  std::array values = {-1, -1, -1};
  EXPECT_EQ(hipsparseLtMatDescGetAttribute(handle(), &matrix, HIPSPARSELT_MAT_NUM_BATCHES, values.data(), 4), kOk);
  EXPECT_EQ(hipsparseLtMatmulDescGetAttribute(handle(), &matmul, HIPSPARSELT_MATMUL_ACTIVATION_RELU, &values[1], 4),
            kOk);
  EXPECT_EQ(hipsparseLtMatmulAlgGetAttribute(handle(), &selection, HIPSPARSELT_MATMUL_SEARCH_ITERATIONS, &values[2], 4),
            kOk);
  EXPECT_EQ(values, (std::array{1, 0, 10}));
}

TEST(smoke_lifetimes, PlanningSeesChangesMadeAfterTheSelection) {
  Problem problem = small_problem();
  problem.batches = 3;
  problem.alpha_vector = true;
  Trial trial(problem);
  Plan& plan = trial.plan;
  set_batches(plan, 1);
  set_flag(&plan.matmul, HIPSPARSELT_MATMUL_ALPHA_VECTOR_SCALING, 0);
  ASSERT_EQ(hipsparseLtMatmulAlgSelectionInit(handle(), &plan.selection, &plan.matmul, HIPSPARSELT_MATMUL_ALG_DEFAULT),
            kOk);
  set_batches(plan, 3);
  set_flag(&plan.matmul, HIPSPARSELT_MATMUL_ALPHA_VECTOR_SCALING, 1);
  plan.plan_again();
  EXPECT_TRUE(trial.run());
}

TEST(smoke_lifetimes, APlanKeepsWhatItWasMadeFrom) {
  Trial trial(small_problem());
  set_batches(trial.plan, 7);
  set_flag(&trial.plan.matmul, HIPSPARSELT_MATMUL_ACTIVATION_ABS, 1);
  EXPECT_TRUE(trial.run());
  for (auto* matrix : {&trial.plan.a, &trial.plan.b, &trial.plan.c, &trial.plan.d}) {
    EXPECT_EQ(hipsparseLtMatDescriptorDestroy(matrix), kOk);
    *matrix = {};
  }
  trial.plan.matmul = {};
  trial.compressed.poison();
  trial.plan.compress(trial.weights.data(), trial.compressed.data());
  EXPECT_TRUE(trial.run());
}

TEST(smoke_lifetimes, DestroyingClearsTheObjectAndFollowsNoReference) {
  Plan plan(ours(), small_problem());
  int batches = 0;
  EXPECT_EQ(hipsparseLtMatDescriptorDestroy(nullptr), kInvalid);
  for (int twice = 0; twice < 2; ++twice) EXPECT_EQ(hipsparseLtMatDescriptorDestroy(&plan.a), kOk);
  EXPECT_EQ(hipsparseLtMatDescGetAttribute(handle(), &plan.a, HIPSPARSELT_MAT_NUM_BATCHES, &batches, 4), kInvalid);
  EXPECT_EQ(hipsparseLtMatmulPlanInit(handle(), &plan.plan, &plan.matmul, &plan.selection), kInvalid);
  EXPECT_EQ(hipsparseLtMatmulAlgSelectionDestroy(&plan.selection), kOk);
  EXPECT_EQ(hipsparseLtMatmulAlgSelectionDestroy(&plan.selection), kInvalid);
  EXPECT_EQ(hipsparseLtMatmulPlanDestroy(&plan.plan), kOk);
  EXPECT_EQ(hipsparseLtMatmulPlanDestroy(&plan.plan), kInvalid);
}

TEST(smoke_lifetimes, ThePlanAndTheScalarsMayGoWhileTheProductIsQueued) {
  Problem problem = linear_layer(Type::bf16, 128, 32, 256);
  problem.alpha = 2;
  Trial trial(problem);
  const OwnedStream stream = runtime().create_stream();
  float alpha = problem.alpha;
  Arguments arguments = trial.arguments();
  arguments.alpha = &alpha;
  Plan(ours(), problem).multiply(arguments, stream.get());
  *static_cast<volatile float*>(&alpha) = 0;
  EXPECT_TRUE(trial.verify(stream.get()));
}

TEST(smoke_lifetimes, CallsLeaveTheirConstInputsUntouched) {
  Trial trial(small_problem());
  Plan& plan = trial.plan;
  const hipsparseLtMatDescriptor_t before = plan.a;
  plan.by_descriptor = true;
  plan.prune(trial.weights.data(), trial.weights.data(), HIPSPARSELT_PRUNE_SPMMA_STRIP);
  plan.compress(trial.weights.data(), trial.compressed.data());
  EXPECT_TRUE(trial.run());
  EXPECT_EQ(std::memcmp(before.data, plan.a.data, sizeof before.data), 0);
}

// Programs built against releases up to ROCm 7 have larger structs with no alignment.
TEST(smoke_lifetimes, ObjectsNeedNoAlignmentAndStayWithin512Bytes) {
  constexpr uint8_t kUntouched = 0x77;
  constexpr size_t kOldSize = 11024;
  Trial trial(small_problem());
  Bytes memory(1 + 3 * kOldSize, kUntouched);
  auto* own = reinterpret_cast<hipsparseLtHandle_t*>(&memory[1]);
  auto* selection = reinterpret_cast<hipsparseLtMatmulAlgSelection_t*>(&memory[1 + kOldSize]);
  auto* plan = reinterpret_cast<hipsparseLtMatmulPlan_t*>(&memory[1 + 2 * kOldSize]);
  const Arguments with = trial.arguments();
  ASSERT_EQ(hipsparseLtInit(own), kOk);
  ASSERT_EQ(hipsparseLtMatmulAlgSelectionInit(own, selection, &trial.plan.matmul, HIPSPARSELT_MATMUL_ALG_DEFAULT), kOk);
  ASSERT_EQ(hipsparseLtMatmulPlanInit(own, plan, &trial.plan.matmul, selection), kOk);
  ASSERT_EQ(hipsparseLtMatmul(own, plan, with.alpha, with.compressed, with.dense, with.beta, with.c, with.d,
                              with.workspace, nullptr, 0),
            kOk);
  EXPECT_TRUE(trial.verify());
  for (size_t i = 1; i < memory.size(); ++i) ASSERT_TRUE((i - 1) % kOldSize < 512 || memory[i] == kUntouched) << i;
}

}  // namespace
}  // namespace clients
