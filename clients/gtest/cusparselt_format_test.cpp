// A handle that reads and writes cuSPARSELt's compressed bytes, as the preload library's does.
#include "common/cusparselt_format.hpp"

#include <array>

#include "harness.hpp"

namespace clients {
namespace {

struct FormatLibrary : Library {
  FormatLibrary() {
    require(hipsparseLtExtInitWithFormat(&handle, HIPSPARSELT_EXT_FORMAT_CUSPARSELT), "InitWithFormat");
  }
};

bool has_cusparselt_format(Type input) {
  return input != Type::f32 && (device().is_cpu() || device().format == HIPSPARSELT_EXT_FORMAT_HOPPER);
}

// The reference compression needs exactly two non-zeros in each group.
Operands make_operands(const Problem& problem) {
  Operands operands = masked_operands(problem, Distribution::small_integers, 1);
  constexpr std::array kMasks = {0b0011, 0b0101, 0b0110, 0b1001, 0b1010, 0b1100};
  for (int64_t offset = 0; offset < problem.m * problem.k; ++offset) {
    const bool is_kept = (kMasks[hash(offset / 4) % kMasks.size()] >> offset % 4 & 1) != 0;
    operands.a.set(offset, is_kept ? std::array{-2, -1, 1, 2}[hash(offset) % 4] : 0);
  }
  return operands;
}

void check_shape(Type input, int64_t m, int64_t n, int64_t k, bool runs_every_kernel) {
  Problem problem = linear_layer(input, m, n, k);
  problem.a.ld_multiple = 1;
  // The epilogue keeps a scale for each token where the metadata was.
  if (runs_every_kernel) problem.scales[kB] = Scaling::vector;
  SCOPED_TRACE(describe(problem));
  const FormatLibrary library;
  const Workload workload(problem, make_operands(problem));
  Plan plan(library, problem, workload.attachments());
  const Buffer compressed(plan.compressed_bytes(), input);
  plan.compress(workload.weights.data(), compressed.data());
  runtime().synchronize(nullptr);
  const Bytes expected = compress_like_cusparselt(workload.host.a.bytes().data(), m, k, info(input).bytes);
  Bytes actual = compressed.read();
  actual.resize(expected.size());
  ASSERT_TRUE(actual == expected);
  ASSERT_TRUE(compressed.guards_are_intact());

  for (int id = 0; id < (runs_every_kernel ? plan.get(HIPSPARSELT_MATMUL_ALG_CONFIG_MAX_ID) : 1); ++id) {
    plan.set(HIPSPARSELT_MATMUL_ALG_CONFIG_ID, id);
    const Buffer workspace(plan.workspace_bytes(), Type::i8);
    workload.d.poison();
    plan.multiply(workload.arguments(compressed.data(), workspace.data()));
    runtime().synchronize(nullptr);
    const Verdict result = workload.judge_sample(std::max(m, n));
    ASSERT_EQ(result.wrong, 0) << plan.info().kernel.name << ": " << result.example;
  }
}

TEST_EACH_INPUT(quick_cusparselt_format, BytesAndResultsMatchTheReference) {
  if (!has_cusparselt_format(input)) GTEST_SKIP() << "this backend has no such layout for the type";
  for (const auto& [m, k] : {std::pair{16, 16}, {32, 32}, {96, 160}, {48, 80}, {128, 256}, {67, 1100}, {1, 4}}) {
    check_shape(input, m, 9, k, false);
  }
}

TEST_EACH_INPUT(pre_checkin_cusparselt_format, EveryKernelReadsIt) {
  if (!has_cusparselt_format(input)) GTEST_SKIP() << "this backend has no such layout for the type";
  for (const int64_t k : {1312, 1344}) check_shape(input, 288, 40, k, true);
}

}  // namespace
}  // namespace clients
