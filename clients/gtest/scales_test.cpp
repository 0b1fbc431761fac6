// The scales of A, B, C and D. The other suites meet them among the epilogues.
#include "harness.hpp"

namespace clients {
namespace {

template <class Value>
void set(Plan& plan, hipsparseLtMatmulDescAttribute_t attribute, const Value& value) {
  require(hipsparseLtMatmulDescSetAttribute(handle(), &plan.matmul, attribute, static_cast<const void*>(&value),
                                            sizeof(Value)),
          "MatmulDescSetAttribute");
}

// Alone, each one has to keep a backend off its paths for a bare sum.
TEST_EACH_INPUT(quick_scales, EachAlone) {
  for (const MatrixIndex matrix : {kA, kB, kC, kD}) {
    for (const bool sparse_b : {false, true}) {
      for (const Scaling scaling : {Scaling::scalar, Scaling::vector}) {
        if (matrix > kB && scaling == Scaling::vector) continue;
        Problem problem = linear_layer(input, 40, 24, 32);
        problem.sparse_b = sparse_b;
        problem.scales[matrix] = scaling;
        problem.beta = matrix == kC ? 1 : 0;
        EXPECT_TRUE(is_right(problem, matrix));
      }
    }
  }
}

// A scale for each channel and each token, a bias and a 16-bit output, in every kernel and with K in parts.
TEST_EACH_INPUT(pre_checkin_scales, AQuantisedLayerInEveryConfiguration) {
  if (info(input).bytes != 1) GTEST_SKIP() << "only for 8-bit inputs";
  for (const unsigned layout : {0, 4, 8, 12}) {
    Problem problem = linear_layer(input, 136, 48, device().is_emulated() ? 128 : 1152);
    set_outputs(problem, {Type::bf16, Type::bf16});
    set_layout(problem, layout);
    problem.scales = {Scaling::vector, Scaling::vector};
    problem.bias_type = Type::bf16;
    Trial trial(problem, layout);
    const int count = device().is_emulated() ? 1 : 1 + trial.plan.count_kernels();
    for (int id = 0; id < count; ++id) {
      trial.configure(id, 1 + id % 2);
      EXPECT_TRUE(trial.run());
    }
  }
}

// So a kernel on the same stream can compute them, and a captured graph sees each new value.
TEST(quick_scales, AreReadWhenTheProductRuns) {
  Problem problem = small_problem(Type::i8);
  problem.scales = {Scaling::scalar, Scaling::vector, Scaling::scalar, Scaling::scalar};
  problem.beta = 1;
  Trial trial(problem);
  ASSERT_TRUE(trial.run());
  for (const MatrixIndex matrix : {kA, kB, kC, kD}) {
    trial.host.scales[matrix].set(0, -3);
    trial.scales[matrix].write(trial.host.scales[matrix].bytes());
    trial.verified.clear();
    EXPECT_TRUE(trial.run());
  }
}

TEST(quick_scales, APointerCountsUnlessTheModeIsNone) {
  Trial trial(small_problem());
  Problem scaled = trial.problem;
  scaled.scales[kB] = Scaling::scalar;
  trial.host.scales = masked_operands(scaled, Distribution::small_integers, 1).scales;
  const Buffer scale(trial.host.scales[kB]);
  const auto run_expecting = [&](Scaling scaling) {
    trial.problem.scales[kB] = scaling;
    trial.verified.clear();
    trial.plan.plan_again();
    return trial.run();
  };
  set(trial.plan, HIPSPARSELT_MATMUL_B_SCALE_POINTER, scale.data());
  EXPECT_TRUE(run_expecting(Scaling::scalar));
  set(trial.plan, HIPSPARSELT_MATMUL_B_SCALE_MODE, HIPSPARSELT_MATMUL_SCALE_NONE);
  EXPECT_TRUE(run_expecting(Scaling::none));
  set(trial.plan, HIPSPARSELT_MATMUL_B_SCALE_MODE, HIPSPARSELT_EXT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
  set<void*>(trial.plan, HIPSPARSELT_MATMUL_B_SCALE_POINTER, nullptr);
  EXPECT_TRUE(run_expecting(Scaling::none));
}

TEST(smoke_scales, PlanningRefusesOverlappingOrMisalignedVectors) {
  Problem problem = small_problem();
  problem.batches = 2;
  problem.scales = {Scaling::vector, Scaling::vector};
  const std::array<float, 2> floats{};
  for (const bool sparse_b : {false, true}) {
    problem.sparse_b = sparse_b;
    const auto status_with = [&](hipsparseLtMatmulDescAttribute_t attribute, auto value) {
      Plan plan(ours(), problem, {.scales = {floats.data(), floats.data()}});
      set(plan, attribute, value);
      return status_of([&] { plan.plan_again(); });
    };
    EXPECT_EQ(status_with(HIPSPARSELT_EXT_MATMUL_A_SCALE_STRIDE, problem.m), kOk);
    EXPECT_EQ(status_with(HIPSPARSELT_EXT_MATMUL_A_SCALE_STRIDE, problem.m - 1), kInvalid);
    EXPECT_EQ(status_with(HIPSPARSELT_EXT_MATMUL_B_SCALE_STRIDE, problem.n), kOk);
    EXPECT_EQ(status_with(HIPSPARSELT_EXT_MATMUL_B_SCALE_STRIDE, problem.n - 1), kInvalid);
    const char* misaligned = reinterpret_cast<const char*>(floats.data()) + 2;
    EXPECT_EQ(status_with(HIPSPARSELT_MATMUL_A_SCALE_POINTER, misaligned), kInvalid);
    EXPECT_EQ(status_with(HIPSPARSELT_MATMUL_D_SCALE_POINTER, misaligned), kInvalid);
  }
}

}  // namespace
}  // namespace clients
