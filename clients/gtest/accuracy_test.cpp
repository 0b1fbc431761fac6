// The precision of sums and activations, and the reference's ability to detect a loss of it.
#include <algorithm>
#include <vector>

#include "harness.hpp"

namespace clients {
namespace {

Type get_fp8_type() { return std::ranges::count(input_types(), Type::e4m3) > 0 ? Type::e4m3 : Type::e4m3_fnuz; }

// Every sum is K / 2 times weight times activation.
Operands make_constant_operands(const Problem& problem, double weight, double activation) {
  Operands operands = masked_operands(problem, Distribution::positive, 1);
  for (int64_t k = 0; k < problem.k; ++k) {
    for (int64_t row = 0; row < problem.m; ++row) {
      operands.a.set(problem.a_lines().offset(0, row, k), (k + row) % 2 == 0 ? weight : 0);
    }
    for (int64_t token = 0; token < problem.n; ++token)
      operands.b.set(problem.b_lines().offset(0, token, k), activation);
  }
  return operands;
}

Matrix compute_output(Trial& trial) {
  EXPECT_TRUE(trial.run());
  return {trial.problem.d_layout(), trial.d.read()};
}

TEST(quick_accuracy, TheReferenceRejectsSumsThatAreTooSmall) {
  SKIP_ON_CUSPARSELT("its FP8 sums are not accurate");
  for (const Distribution distribution : {Distribution::gaussian, Distribution::positive}) {
    for (const auto& [k, factor] : {std::pair{4864, 0.85}, {14336, 0.0}, {14336, 0.99}}) {
      const Problem problem = linear_layer(get_fp8_type(), 16, 8, k);
      Trial trial(problem, masked_operands(problem, distribution, 1));
      Matrix d = compute_output(trial);
      for (int64_t offset = 0; offset < d.layout().span(); ++offset) d.set(offset, factor * d.value(offset));
      EXPECT_GT(judge(problem, trial.host, Sample::all(d.layout()), d).wrong, 0) << "K " << k << ", factor " << factor;
    }
  }
}

TEST(pre_checkin_accuracy, Fp8SumsOfOneSignAreAccurateAtAnyK) {
  SKIP_WITHOUT_GPU("only Hopper's instruction loses precision");
  SKIP_ON_CUSPARSELT("its FP8 sums are not accurate");
  for (const int64_t k : {512, 65536, 131072, 1 << 20}) {
    const Problem problem = linear_layer(get_fp8_type(), 8, 8, k);
    // Of all pairs of constants, the second loses most to the instruction's truncation.
    for (Operands operands :
         {masked_operands(problem, Distribution::positive, 1), make_constant_operands(problem, 1.625, 1.875)}) {
      Trial trial(problem, std::move(operands));
      for (int id = 0; id < trial.plan.get(HIPSPARSELT_MATMUL_ALG_CONFIG_MAX_ID); ++id) {
        trial.configure(id);
        ASSERT_TRUE(trial.run());
        ASSERT_LE(trial.verdict.relative_error, 0.005);
      }
    }
  }
}

TEST(pre_checkin_accuracy, AnInfiniteFp8SumStaysInfinite) {
  SKIP_WITHOUT_GPU("only Hopper promotes its accumulators");
  SKIP_ON_CUSPARSELT("an infinite sum becomes NaN");
  const Problem problem = linear_layer(Type::e5m2, 8, 8, 4096);
  Operands operands = make_constant_operands(problem, 1, 1);
  operands.a.set(problem.a_lines().offset(0, 0, 0), kInfinity);
  operands.a.set(problem.a_lines().offset(0, 1, 1), -kInfinity);
  Trial trial(problem, std::move(operands));
  for (int id = 0; id < trial.plan.get(HIPSPARSELT_MATMUL_ALG_CONFIG_MAX_ID); ++id) {
    trial.configure(id);
    ASSERT_TRUE(trial.run());
  }
}

TEST(quick_accuracy, AnI32OutputAddsCExactlyAndSaturates) {
  SKIP_ON_CUSPARSELT("it adds in f32");
  const std::vector<double> addends = {0x1p24 + 1, -0x1p30 - 1, 0x1p31 - 1, -0x1p31, -1, 0x7f800001, -0x7fffff};
  for (const bool row_order : {false, true}) {
    for (const double weight : {127, -127}) {
      Problem problem = linear_layer(Type::i8, 21, 3, 4096);
      problem.beta = 1;
      problem.set_output_order(row_order);
      Operands operands = make_constant_operands(problem, weight, 127);
      for (int64_t i = 0; i < problem.m * problem.n; ++i) {
        operands.c.set(problem.c_layout().offset(0, i % problem.m, i / problem.m), addends[i % addends.size()]);
      }
      Trial trial(problem, std::move(operands));
      for (const int split : {1, 2}) {
        trial.configure(0, split);
        EXPECT_EQ(compute_output(trial).at(0, 0, 0), 2048 * weight * 127 + addends[0]);
      }
    }
  }
}

TEST(quick_accuracy, GeluIntoI32TruncatesAsUpstreamDoes) {
  SKIP_ON_CUSPARSELT("it has no GELU for an i32 D");
  const std::vector<double> expected = {0, 0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11};
  Problem problem = linear_layer(Type::i8, std::ssize(expected), 1, 8);
  problem.activation = {Activation::Kind::gelu, 1};
  Operands operands = make_constant_operands(problem, 0, 1);
  for (int64_t row = 0; row < problem.m; ++row) {
    operands.a.set(problem.a_lines().offset(0, row, 0), static_cast<double>(row));
  }
  Trial trial(problem, std::move(operands));
  const Matrix d = compute_output(trial);
  for (int64_t row = 0; row < problem.m; ++row) EXPECT_EQ(d.at(0, row, 0), expected[row]) << "sum " << row;
}

TEST(quick_accuracy, ATokensActivationDoesNotDependOnItsNeighbours) {
  SKIP_ON_CUSPARSELT("it has no such activation for bf16");
  for (const Activation::Kind kind : {Activation::Kind::gelu, Activation::Kind::silu}) {
    for (const bool row_order : {false, true}) {
      Problem problem = linear_layer(Type::bf16, 64, 16, 64);
      set_outputs(problem, {Type::f32, Type::f32});
      problem.set_output_order(row_order);
      problem.alpha = 0.0731F;
      problem.activation = {kind, 1};
      Operands operands = masked_operands(problem, Distribution::small_integers, 1);
      Trial original(problem, operands);
      for (int64_t token = 1; token < problem.n; token += 2) {
        for (int64_t k = 0; k < problem.k; ++k) operands.b.set(problem.b_lines().offset(0, token, k), 1);
      }
      Trial changed(problem, std::move(operands));
      const Matrix expected = compute_output(original);
      const Matrix actual = compute_output(changed);
      for (int64_t token = 0; token < problem.n; token += 2) {
        for (int64_t row = 0; row < problem.m; ++row) ASSERT_EQ(actual.at(0, row, token), expected.at(0, row, token));
      }
    }
  }
}

}  // namespace
}  // namespace clients
