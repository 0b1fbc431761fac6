// The owners of hipsparselt.hpp.
#include <hipsparselt/hipsparselt.hpp>

#include <type_traits>

#include "harness.hpp"

namespace clients {
namespace {

namespace hsl = hipsparselt;

static_assert(std::is_nothrow_move_constructible_v<hsl::Plan> && std::is_nothrow_move_assignable_v<hsl::Plan> &&
              !std::is_copy_constructible_v<hsl::Plan>);

// Every owner that the plan depends on is gone when this returns.
hsl::Plan create_plan(const Problem& problem) {
  return hsl::Plan(hsl::Matmul::describe_linear(hsl::Handle(), HIP_R_16F, problem.m, problem.k, 64));
}

void expect_correct_result(const hsl::Plan& plan, Trial& trial) {
  const Buffer compressed(plan.get_compressed_size(), Type::i8);
  const Buffer workspace(plan.get_workspace_size(), Type::i8);
  plan.compress(trial.weights.data(), compressed.data());
  trial.d.poison();
  plan.run(hsl::Arguments(trial.problem.n, compressed.data(), trial.dense.data(), trial.d.data(), workspace.data()));
  EXPECT_TRUE(trial.verify());
}

TEST(smoke_cpp_owners, PlansOutliveTheirDependenciesAndSurviveMoves) {
  Trial trial(small_problem());
  std::vector<hsl::Plan> plans;
  plans.push_back(create_plan(trial.problem));
  const hipsparseLtMatmulPlan_t* address = plans.front().get();
  while (plans.size() < 9) plans.push_back(create_plan(trial.problem));
  EXPECT_EQ(plans.front().get(), address);
  plans.erase(plans.begin() + 1);
  for (const hsl::Plan& plan : plans) expect_correct_result(plan, trial);
}

TEST(smoke_cpp_owners, AttributesReachThePlanAndASearchReachesTheSelection) {
  Problem problem = small_problem();
  problem.activation = {Activation::Kind::relu};
  Trial trial(problem);
  hsl::Matmul matmul = hsl::Matmul::describe_linear(hsl::Handle(), HIP_R_16F, problem.m, problem.k, problem.n);
  matmul.set_attribute(HIPSPARSELT_MATMUL_ACTIVATION_RELU, 1);
  EXPECT_EQ(matmul.get_attribute<int>(HIPSPARSELT_MATMUL_ACTIVATION_RELU), 1);
  std::vector<hsl::Selection> selections;
  selections.emplace_back(matmul).set_attribute(HIPSPARSELT_MATMUL_SEARCH_ITERATIONS, 1);
  hsl::Plan plan(matmul, selections.front());
  while (selections.size() < 9) selections.emplace_back(matmul);
  selections.front().set_attribute(HIPSPARSELT_MATMUL_SPLIT_K, 99);
  plan.search(&problem.alpha, trial.compressed.data(), trial.dense.data(), &problem.beta, trial.d.data(),
              trial.d.data());
  EXPECT_TRUE(trial.verify());
  EXPECT_NE(selections.front().get_attribute(HIPSPARSELT_MATMUL_SPLIT_K), 99);
  selections.clear();
  expect_correct_result(plan, trial);
}

TEST(smoke_cpp_owners, AFailureThrowsItsStatusAndMessage) {
  hsl::Plan plan = create_plan(small_problem());
  const hsl::Arguments too_many_tokens(65, nullptr, nullptr, nullptr);
  try {
    plan.run(too_many_tokens);
    ADD_FAILURE() << "expected an exception";
  } catch (const hsl::Error& error) {
    EXPECT_EQ(error.get_status(), kInvalid);
    EXPECT_STREQ(error.what(), "hipsparseLtExtMatmul: tokenCount is 65; expected 0 to 64, the plan's N");
  }
  EXPECT_THROW(hsl::Handle("no such backend"), hsl::Error);
  const hsl::Plan moved = std::move(plan);
  EXPECT_THROW(plan.run(too_many_tokens), hsl::Error);  // NOLINT(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
}

}  // namespace
}  // namespace clients
