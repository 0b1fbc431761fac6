// The table of types: what it holds and lacks, mixed FP8 pairs, the granularity of K, and the precision of f32.
#include <algorithm>
#include <string_view>

#include "harness.hpp"

namespace clients {
namespace {

bool is_listed(Type a, Type b, Type c, Type d) {
  if (b != a && b != partner_of(a)) return false;
  if (is_fp8(a) && is_fp8(d) && info(c).bytes == 2) return is_fnuz(d) == is_fnuz(a);
  return std::ranges::any_of(outputs_for(a), [&](const Outputs& outputs) { return outputs.c == c && outputs.d == d; });
}

TEST(smoke_types, TheTableHoldsWhatItListsAndNothingElse) {
  const std::vector<Type> inputs = input_types();
  std::vector<Type> types = inputs;
  types.push_back(Type::i32);
  const auto matrix = [](Type type, bool sparse) {
    hipsparseLtMatDescriptor_t made;
    require(sparse ? hipsparseLtStructuredDescriptorInit(handle(), &made, 16, 16, 16, 16, data_type(type), order(false),
                                                         HIPSPARSELT_SPARSITY_50_PERCENT)
                   : hipsparseLtDenseDescriptorInit(handle(), &made, 16, 16, 16, 16, data_type(type), order(false)),
            "DescriptorInit");
    return made;
  };
  const size_t count = types.size();
  for (size_t i = 0; i < count * count * count * count; ++i) {
    const std::array of = {types[i % count], types[i / count % count], types[i / count / count % count],
                           types[i / count / count / count]};
    const std::array matrices = {matrix(of[kA], true), matrix(of[kB], false), matrix(of[kC], false),
                                 matrix(of[kD], false)};
    hipsparseLtMatmulDescriptor_t matmul;
    const hipsparseStatus_t status = hipsparseLtMatmulDescriptorInit(
        handle(), &matmul, operation(true), operation(false), &matrices[kA], &matrices[kB], &matrices[kC],
        &matrices[kD], of[kA] == Type::i8 ? HIPSPARSELT_COMPUTE_32I : HIPSPARSELT_COMPUTE_32F);
    const bool listed = of[kA] != Type::i32 && is_listed(of[kA], of[kB], of[kC], of[kD]);
    EXPECT_EQ(status, listed ? kOk : kUnsupported)
        << info(of[kA]).name << ' ' << info(of[kB]).name << ' ' << info(of[kC]).name << ' ' << info(of[kD]).name;
  }
}

TEST_EACH_INPUT(smoke_types, Tf32IsAComputeTypeForF32Alone) {
  Plan plan(ours(), small_problem(input));
  for (const auto compute : {HIPSPARSELT_COMPUTE_TF32, HIPSPARSELT_COMPUTE_TF32_FAST}) {
    EXPECT_EQ(hipsparseLtMatmulDescriptorInit(handle(), &plan.matmul, operation(true), operation(false), &plan.a,
                                              &plan.b, &plan.c, &plan.d, compute),
              input == Type::f32 ? kOk : kUnsupported);
  }
}

void test_mixed_pair_with_every_output(Type input) {
  unsigned turn = 0;
  for (const Outputs& outputs : outputs_for(input)) {
    for (const unsigned sparse_side : {0, 8}) {
      Problem problem = linear_layer(input, 40, 24, 136);
      problem.mixed_fp8 = true;
      set_outputs(problem, outputs);
      set_layout(problem, sparse_side + ++turn / 2 % 8);
      set_epilogue(problem, turn % kEpilogueCount);
      const auto distribution = turn % 3 == 0 ? Distribution::gaussian : Distribution::small_integers;
      EXPECT_TRUE(is_right(problem, masked_operands(problem, distribution, turn)));
    }
  }
}

// Deep enough for every kernel's main loop.
void test_both_pairs_in_every_configuration(Type input) {
  for (const bool mixed : {false, true}) {
    for (unsigned layout = 0; layout < 4; ++layout) {
      Problem problem = linear_layer(input, 24, 16, 1024 + 32);
      problem.mixed_fp8 = mixed;
      set_layout(problem, layout);
      Trial trial(problem, layout);
      for (int id = 1, kernel_count = trial.plan.count_kernels(); id <= kernel_count; ++id) {
        trial.configure(id);
        EXPECT_TRUE(trial.run());
      }
    }
  }
}

const Generator add_mixed_tests([] {
  for (const Type input : input_types()) {
    if (!is_fp8(input)) continue;
    const std::string name = info(input).name;
    add_test("quick_types", "MixedPairWithEveryOutput_" + name, [=] { test_mixed_pair_with_every_output(input); });
    add_test("pre_checkin_types", "BothPairsInEveryConfiguration_" + name,
             [=] { test_both_pairs_in_every_configuration(input); });
  }
});

// A row's last metadata byte is half padding. No guard zone follows the operands, so an overrun leaves its allocation.
TEST_EACH_INPUT(quick_types, KIsAnyMultipleOfFour) {
  SKIP_ON_CUSPARSELT("it requires K to be a multiple of 8, 16 or 32");
  // The deepest runs every kernel's main loop before the remainder.
  for (const int64_t k : {4, 68, 1024 + 12}) {
    for (unsigned layout = 0; layout < 4; ++layout) {
      Problem problem = linear_layer(input, 19, 5, k);
      problem.a.ld_multiple = problem.b.ld_multiple = 1;
      problem.batches = k == 68 ? 2 : 1;
      set_layout(problem, layout);
      Trial trial(problem, layout, {.guarded = false});
      for (int id = 1, kernel_count = trial.plan.count_kernels(); id <= kernel_count; ++id) {
        trial.configure(id);
        EXPECT_TRUE(trial.run());
      }
    }
  }
}

// Each sum has one term, so D shows the precision of single products, over the whole range of exponents.
TEST(quick_types, F32ProductsKeepTheirBackendsPrecision) {
  const std::string_view backend = device().backend;
  const double tolerance = backend == "cpu" ? 0x1p-24 : (backend == "amd" ? 0x1p-12 : 0x1p-9);
  for (unsigned layout = 0; layout < 4; ++layout) {
    Problem problem = linear_layer(Type::f32, 64, 24, 48);
    set_layout(problem, layout);
    Operands operands = masked_operands(problem, Distribution::gaussian, layout);
    const Matrix weights = Matrix::random(problem.a_layout(), Distribution::gaussian, layout);
    for (int64_t i = 0; i < problem.m; ++i) {
      for (int64_t k = 0; k < problem.k; ++k) {
        const int64_t at = problem.a_lines().offset(0, i, k);
        operands.a.set(at, k == i % problem.k ? std::ldexp(weights.value(at), static_cast<int>(3 * i - 90)) : 0);
      }
    }
    Trial trial(problem, operands);
    ASSERT_TRUE(trial.run());
    const Matrix d(problem.d_layout(), trial.d.read());
    double worst = 0;
    for (int64_t i = 0; i < problem.m; ++i) {
      for (int64_t j = 0; j < problem.n; ++j) {
        const double exact = operands.a.value(problem.a_lines().offset(0, i, i % problem.k)) *
                             operands.b.value(problem.b_lines().offset(0, j, i % problem.k));
        worst = std::max(worst, std::abs(d.at(0, i, j) / exact - 1));
      }
    }
    EXPECT_LE(worst, tolerance) << describe(problem);
  }
}

}  // namespace
}  // namespace clients
