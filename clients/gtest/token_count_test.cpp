// hipsparseLtExtMatmul: one plan for any token count, with the epilogue's pointers in the call.
#include "harness.hpp"

namespace clients {
namespace {

using CallArguments = hipsparseLtExtMatmulArguments_t;

CallArguments get_call_arguments(Trial& trial) {
  const Arguments common = trial.arguments();
  const Attachments attachments = trial.attachments();
  const auto get_scale = [&](MatrixIndex matrix) { return static_cast<const float*>(attachments.scales[matrix]); };
  return {.structSize = sizeof(CallArguments),
          .tokenCount = trial.problem.tokens(),
          .a = trial.problem.sparse_b ? common.dense : common.compressed,
          .b = trial.problem.sparse_b ? common.compressed : common.dense,
          .c = common.c,
          .d = common.d,
          .alpha = common.alpha,
          .beta = common.beta,
          .bias = attachments.bias,
          .aScale = get_scale(kA),
          .bScale = get_scale(kB),
          .cScale = get_scale(kC),
          .dScale = get_scale(kD),
          .gate = attachments.gate,
          .workspace = common.workspace,
          .stream = nullptr};
}

// Runs the trial's operands through a plan that has none of their pointers, and up to `max_token_count` tokens. The
// tokens are the outermost dimension, so both problems have the same leading dimensions.
void expect_correct_under_larger_plan(const Problem& problem, int64_t max_token_count, bool is_plain_plan) {
  refusal_of([&] {
    Trial trial(problem);
    Problem largest = trial.problem;
    largest.tokens() = max_token_count;
    largest.bias_stride = 0;
    Plan plan(ours(), largest);
    if (!is_plain_plan) {
      require(hipsparseLtExtMatmulPlanInit(handle(), &plan.plan, &plan.matmul, &plan.selection), "ExtMatmulPlanInit");
    }
    trial.workspace = Buffer(plan.workspace_bytes(), Type::i8);
    const CallArguments arguments = get_call_arguments(trial);
    require(hipsparseLtExtMatmul(handle(), &plan.plan, &arguments), "ExtMatmul");
    EXPECT_TRUE(trial.verify());
  });
}

Problem create_layer(Type input, int64_t token_count, bool sparse_b) {
  Problem problem = sparse_b ? linear_layer(input, token_count, 64, 256) : linear_layer(input, 64, token_count, 256);
  problem.sparse_b = sparse_b;
  problem.set_output_order(sparse_b);
  return problem;
}

TEST_EACH_INPUT(quick_token_count, APlanRunsFewerTokens) {
  for (const bool sparse_b : {false, true}) {
    for (const int token_count : {1, 3, 16, 17, 70, 129, 160}) {
      expect_correct_under_larger_plan(create_layer(input, token_count, sparse_b), 160, token_count == 17);
    }
  }
}

TEST(quick_token_count, TheCallSuppliesTheEpiloguesPointers) {
  for (unsigned epilogue = 0; epilogue < kEpilogueCount; ++epilogue) {
    for (const bool sparse_b : {false, true}) {
      Problem problem = create_layer(Type::f16, 21, sparse_b);
      set_epilogue(problem, epilogue);
      expect_correct_under_larger_plan(problem, 96, /*is_plain_plan=*/false);
    }
  }
}

TEST(quick_token_count, EveryLayoutKeepsThePlansStridesAndWritesOnlyTheCallsTokens) {
  for (unsigned layout = 0; layout < kLayoutCount; layout += 3) {
    Problem problem = linear_layer(Type::f16, 48, 48, 64);
    problem.batches = 2;
    set_layout(problem, layout);
    refusal_of([&] {
      Trial trial(problem);
      ASSERT_TRUE(trial.run());
      const Layout d_layout = trial.problem.d_layout();
      const Sample all = Sample::all(d_layout);
      const Bytes complete = trial.d.gather(d_layout, all).bytes();
      trial.d.poison();
      const Bytes poison = trial.d.read(0, 2);
      CallArguments arguments = get_call_arguments(trial);
      arguments.tokenCount = device().passes_through() ? 16 : 13;
      require(hipsparseLtExtMatmul(handle(), &trial.plan.plan, &arguments), "ExtMatmul");
      runtime().synchronize(nullptr);
      const Bytes partial = trial.d.gather(d_layout, all).bytes();
      int64_t written_count = 0;
      for (size_t i = 0; i < partial.size(); i += 2) {
        if (partial[i] == poison[0] && partial[i + 1] == poison[1]) continue;
        ASSERT_TRUE(partial[i] == complete[i] && partial[i + 1] == complete[i + 1]) << describe(problem);
        ++written_count;
      }
      EXPECT_EQ(written_count, 2 * 48 * arguments.tokenCount) << describe(problem);
    });
  }
}

TEST(smoke_token_count, NullMeansThePlansPointerOrTheDefault) {
  Problem problem = small_problem();
  problem.bias_type = problem.default_bias_type();
  Trial trial(problem);
  CallArguments arguments = get_call_arguments(trial);
  arguments.alpha = arguments.beta = arguments.c = arguments.bias = nullptr;
  ASSERT_EQ(hipsparseLtExtMatmul(handle(), &trial.plan.plan, &arguments), kOk);
  EXPECT_TRUE(trial.verify());
  arguments = {};
  arguments.structSize = sizeof arguments;
  EXPECT_EQ(hipsparseLtExtMatmul(handle(), &trial.plan.plan, &arguments), kOk) << "0 tokens need no pointers";
}

TEST(smoke_token_count, InvalidArgumentsAreNamed) {
  Trial trial(small_problem());
  const int no_scale = HIPSPARSELT_MATMUL_SCALE_NONE;
  ASSERT_EQ(hipsparseLtMatmulDescSetAttribute(handle(), &trial.plan.matmul, HIPSPARSELT_MATMUL_A_SCALE_MODE, &no_scale,
                                              sizeof no_scale),
            kOk);
  trial.plan.plan_again();
  const float one = 1;
  const std::pair<std::function<void(CallArguments&)>, const char*> cases[] = {
      {[](auto& call) { call.structSize = 0; }, "structSize is 0; expected"},
      {[](auto& call) { call.structSize = SIZE_MAX; }, "structSize is"},
      {[](auto& call) { call.tokenCount = -1; }, "tokenCount is -1; expected 0 to 16"},
      {[](auto& call) { call.tokenCount = 17; }, "tokenCount is 17; expected 0 to 16"},
      {[](auto& call) { call.tokenCount += int64_t{1} << 32; }, "tokenCount is 4294967312"},
      {[](auto& call) { call.gate = call.b; }, "gate is not NULL; expected a plan with a GATE_RESIDUAL_DESC"},
      {[&](auto& call) { call.aScale = &one; }, "aScale is not NULL; expected a plan with a scale mode"},
      {[](auto& call) { call.bias = call.d; }, "D overlaps the bias"},
      {[&](auto& call) { call.bias = trial.dense.data() + 1; }, "bias is not aligned"},
      {[&](auto& call) {
         call.beta = &one;
         call.c = nullptr;
       },
       "C is NULL"}};
  for (const auto& [change, message] : cases) {
    CallArguments arguments = get_call_arguments(trial);
    change(arguments);
    EXPECT_EQ(hipsparseLtExtMatmul(handle(), &trial.plan.plan, &arguments), kInvalid) << message;
    EXPECT_PRED_FORMAT2(testing::IsSubstring, message, hipsparseLtExtGetLastErrorString());
  }
  EXPECT_EQ(hipsparseLtExtMatmul(handle(), &trial.plan.plan, nullptr), kInvalid);
}

TEST(smoke_token_count, OnlyTheCallsTokensCountAsOverlap) {
  Trial trial(linear_layer(Type::f16, 32, 64, 64));
  CallArguments arguments = get_call_arguments(trial);
  arguments.d = trial.dense.data() + trial.dense.size() / 2;
  arguments.tokenCount = 32;
  EXPECT_EQ(hipsparseLtExtMatmul(handle(), &trial.plan.plan, &arguments), kOk);
  arguments.tokenCount = 48;
  EXPECT_EQ(hipsparseLtExtMatmul(handle(), &trial.plan.plan, &arguments), kInvalid);
  runtime().synchronize(nullptr);
}

TEST(smoke_token_count, ALaterReleasesStructWorksIfItsNewMembersAreZero) {
  Trial trial(small_problem());
  struct {
    CallArguments known;
    const void* unknown;
  } later{get_call_arguments(trial), nullptr};
  later.known.structSize = sizeof later;
  EXPECT_EQ(hipsparseLtExtMatmul(handle(), &trial.plan.plan, &later.known), kOk);
  EXPECT_TRUE(trial.verify());
  later.unknown = &later;
  EXPECT_EQ(hipsparseLtExtMatmul(handle(), &trial.plan.plan, &later.known), kUnsupported);
}

}  // namespace
}  // namespace clients
