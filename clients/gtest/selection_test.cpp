// Configurations, the workspace, the search and determinism.
#include <set>

#include "harness.hpp"

namespace clients {
namespace {

constexpr auto kId = HIPSPARSELT_MATMUL_ALG_CONFIG_ID;
constexpr auto kCount = HIPSPARSELT_MATMUL_ALG_CONFIG_MAX_ID;

// Few tiles and a long K, which invites a split.
Problem deep_problem(Type input) { return linear_layer(input, 64, 8, 2048); }

TEST_EACH_INPUT(smoke_selection, ConfigurationsNameDistinctPairs) {
  std::set<std::string> rows;
  for (const auto& kernel : kernels_for(input)) {
    EXPECT_TRUE(rows.insert(kernel.name).second) << kernel.name;
    EXPECT_TRUE(kernel.tileRows > 0 && kernel.tileColumns > 0 && kernel.tileDepth > 0) << kernel.name;
  }
  Plan plan(ours(), deep_problem(input));
  EXPECT_TRUE(rows.contains(plan.info().kernel.name));
  EXPECT_GT(plan.info().modelledSeconds, 0);
  ASSERT_TRUE(plan.get(kCount) >= 2 && plan.get(kCount) < 100);
  // An id without a pair for this problem runs the model's choice.
  const auto get_pair = [&] { return std::pair(std::string(plan.info().kernel.name), plan.info().splitK); };
  const auto model_choice = get_pair();
  std::set<std::pair<std::string, int>> pairs;
  for (int id = 1; id < plan.get(kCount); ++id) {
    plan.set(kId, id);
    EXPECT_TRUE(rows.contains(get_pair().first));
    EXPECT_TRUE(pairs.insert(get_pair()).second || get_pair() == model_choice) << "id " << id;
    EXPECT_EQ(plan.get(HIPSPARSELT_MATMUL_SPLIT_K), get_pair().second);
  }
  EXPECT_TRUE(pairs.contains(model_choice));
}

// PyTorch stores one id with the weights, and sets it at every token count.
TEST_EACH_INPUT(smoke_selection, AnIdStaysValidAtOtherTokenCounts) {
  SKIP_ON_CUSPARSELT("the ids are cuSPARSELt's");
  const int count = Plan(ours(), deep_problem(input)).get(kCount);
  for (const int64_t token_count : {0, 256, 65536}) {
    Problem problem = deep_problem(input);
    problem.n = token_count;
    EXPECT_GE(Plan(ours(), problem).get(kCount), count) << token_count << " tokens";
  }
}

TEST_EACH_INPUT(quick_selection, ASplitSetAfterTheWorkspaceQueryStaysWithinIt) {
  Trial trial(deep_problem(input));
  const size_t reported = trial.workspace.size();
  trial.workspace = Buffer(reported + (1 << 16), Type::i8);
  const Bytes excess = trial.workspace.read(reported, 1 << 16);
  trial.plan.set(HIPSPARSELT_MATMUL_SPLIT_K, 16);
  EXPECT_TRUE(trial.run());
  EXPECT_TRUE(trial.workspace.read(reported, 1 << 16) == excess);
}

TEST_EACH_INPUT(quick_selection, TheWorkspaceIsOptional) {
  Trial trial(deep_problem(input));
  trial.workspace = {};
  EXPECT_TRUE(trial.run());
  trial.configure(trial.plan.get(kCount) - 1, 4);
  trial.workspace = {};
  EXPECT_TRUE(trial.run());
}

// The second and third runs find what the first left in the workspace, and then zeros.
TEST_EACH_INPUT(pre_checkin_selection, TheSameInputsGiveTheSameBits) {
  const Problem problem = rounded_for_backend(linear_layer(input, 136, 24, 1536));
  Trial trial(problem, masked_operands(problem, Distribution::gaussian, 1));
  const int count = trial.plan.get(kCount);
  for (int id = 0; id < count; id += 1 + count / 8) {
    if (id > 0) trial.configure(id, 5);
    ASSERT_TRUE(trial.run());
    const Bytes first = trial.verified;
    for (int repeat = 0; repeat < 2; ++repeat) {
      ASSERT_TRUE(trial.run());
      EXPECT_TRUE(trial.verified == first) << trial.plan.info().kernel.name;
      trial.workspace.write(Bytes(trial.workspace.size(), 0));
    }
  }
}

// Hopper's GELU pairs columns, and an odd one's partner must not be what the kernel before left in shared memory.
TEST(pre_checkin_selection, OneTokensGeluDoesNotDependOnTheProductBefore) {
  Problem problem = linear_layer(Type::bf16, 1024, 1, 256);
  problem.c_type = problem.d_type = Type::f32;
  problem.alpha = 0.0625;
  problem.activation = {Activation::Kind::gelu, 1, 0};
  Trial trial(problem, masked_operands(problem, Distribution::gaussian, 1));
  ASSERT_TRUE(trial.run());
  const Bytes first = trial.verified;
  problem.n = 16;
  for (const unsigned seed : {2, 3}) {
    ASSERT_TRUE(Trial(problem, masked_operands(problem, Distribution::gaussian, seed)).run());
    ASSERT_TRUE(trial.run());
    EXPECT_TRUE(trial.verified == first);
  }
}

void search(Trial& trial, const Arguments& arguments) {
  trial.plan.set(HIPSPARSELT_MATMUL_SEARCH_ITERATIONS, 1);
  trial.plan.search(arguments);
}

TEST_EACH_INPUT(pre_checkin_search, LeavesOneProductAndAWorkingWinner) {
  Trial trial(linear_layer(input, 64, 8, 512));
  const size_t reported = trial.plan.workspace_bytes();
  search(trial, trial.arguments());
  EXPECT_TRUE(trial.verify());
  EXPECT_LT(trial.plan.get(kId), trial.plan.get(kCount));
  EXPECT_LE(trial.plan.workspace_bytes(), reported);
  EXPECT_TRUE(trial.run());
}

TEST(quick_search, AddsCOnceWhenCIsD) {
  for (const bool sparse_b : {false, true}) {
    Problem problem = linear_layer(Type::f16, 30, 20, 64);
    problem.sparse_b = sparse_b;
    problem.batches = 2;
    problem.beta = 1;
    Trial trial(problem);
    trial.d.write(trial.host.c.bytes());
    Arguments arguments = trial.arguments();
    arguments.c = arguments.d;
    search(trial, arguments);
    EXPECT_TRUE(trial.verify());
  }
}

TEST(pre_checkin_search, WorksWithoutAWorkspace) {
  Trial trial(linear_layer(Type::bf16, 64, 8, 1024));
  trial.workspace = {};
  search(trial, trial.arguments());
  EXPECT_TRUE(trial.verify());
  EXPECT_TRUE(trial.run());
}

TEST(pre_checkin_search, TakesAnEpilogueAndMisalignedPointers) {
  Problem problem = linear_layer(Type::bf16, 33, 9, 264);
  set_epilogue(problem, 11);
  make_awkward(problem);
  Trial trial(problem, 1, {.misaligned = true});
  search(trial, trial.arguments());
  EXPECT_TRUE(trial.verify());
}

// PyTorch keeps only the winner's id, and sets it on a new plan for every later product.
TEST(pre_checkin_search, TheIdAloneReproducesTheWinner) {
  Trial trial(linear_layer(Type::f16, 64, 8, 1024));
  search(trial, trial.arguments());
  Plan again(ours(), trial.problem);
  again.set(kId, trial.plan.get(kId));
  EXPECT_STREQ(again.info().kernel.name, trial.plan.info().kernel.name);
  EXPECT_EQ(again.info().splitK, trial.plan.info().splitK);
}

}  // namespace
}  // namespace clients
