// Batches whose stride is below ld, as in a [token][head][feature] tensor.
#include "weights_cases.hpp"

namespace clients {
namespace {

Problem make_interleaved_problem(Type input, unsigned layout) {
  Problem problem = linear_layer(input, 40, 24, 64);
  problem.batches = 3;
  set_layout(problem, layout);
  if (layout % 3 == 1) make_awkward(problem);
  for (Storage* storage : {&problem.a, &problem.b, &problem.c, &problem.d, &problem.gate}) storage->interleaved = true;
  return problem;
}

TEST_EACH_INPUT(quick_interleaved, Matmul) {
  SKIP_ON_CUSPARSELT("it takes no interleaved batches");
  for (unsigned layout = 0; layout < 16; ++layout) {
    Problem problem = make_interleaved_problem(input, layout);
    set_epilogue(problem, (layout + 1) % kEpilogueCount);
    EXPECT_TRUE(is_right(problem, layout));
  }
}

TEST_EACH_INPUT(quick_interleaved, WeightCallsAgree) {
  SKIP_ON_CUSPARSELT("it takes no interleaved batches");
  for (const unsigned layout : {0, 1, 8, 10}) {
    const Problem problem = make_interleaved_problem(input, layout);
    const Layout dense = problem.sparse_layout();
    const Weights weights(problem, Matrix::random(dense, Distribution::small_integers, layout));
    const Weights pruned(problem, weights.pruned(HIPSPARSELT_PRUNE_SPMMA_TILE, layout % 2 == 0));
    EXPECT_EQ(weights.check(), 1);
    EXPECT_EQ(pruned.check(), 0);

    const Buffer compressed = weights.room();
    const Buffer transposed = weights.room();
    const Buffer fused(dense);
    const Buffer decompressed(dense);
    weights.structured.prune_and_compress(weights.buffer.data(), compressed.data(), transposed.data(), fused.data());
    weights.structured.decompress(compressed.data(), dense, decompressed.data());
    EXPECT_TRUE(fused.read() == pruned.host.bytes());
    EXPECT_TRUE(decompressed.read() == pruned.host.bytes());
    EXPECT_TRUE(compressed.read() == pruned.compressed());
  }
}

TEST(smoke_interleaved, OnlyDisjointBatchesAreAccepted) {
  struct TestCase {
    int64_t ld;
    int64_t stride;
    int batches;
    hipsparseStatus_t expected;
  };
  // Each batch is 4 columns of 8 elements.
  for (const auto& [ld, stride, batches, expected] : std::vector<TestCase>{{24, 8, 3, kOk},
                                                                           {24, 8, 4, kInvalid},
                                                                           {24, 7, 2, kInvalid},
                                                                           {24, 17, 2, kInvalid},
                                                                           {24, 32, 3, kOk},
                                                                           {24, 80, 9, kOk},
                                                                           {24, 79, 2, kInvalid},
                                                                           {8, 8, 1, kOk},
                                                                           {8, 8, 2, kInvalid},
                                                                           {8, 2, 1, kInvalid},
                                                                           {8, 8, 0, kOk},
                                                                           {int64_t{1} << 34, 8, INT32_MAX, kOk}}) {
    for (const bool sets_stride_first : {false, true}) {
      hipsparseLtMatDescriptor_t matrix;
      describe_matrix(ours(), &matrix, {Type::f16, 8, 4, false, ld, 0, 1}, false);
      const auto set = [&](hipsparseLtMatDescAttribute_t attribute, auto value) {
        require(hipsparseLtMatDescSetAttribute(handle(), &matrix, attribute, &value, sizeof value), "SetAttribute");
      };
      // The default stride would overflow with that many batches.
      if (batches == INT32_MAX && !sets_stride_first) continue;
      const hipsparseStatus_t status = status_of([&] {
        if (sets_stride_first) set(HIPSPARSELT_MAT_BATCH_STRIDE, stride);
        set(HIPSPARSELT_MAT_NUM_BATCHES, batches);
        set(HIPSPARSELT_MAT_BATCH_STRIDE, stride);
      });
      EXPECT_EQ(status, expected) << "ld " << ld << ", stride " << stride << ", " << batches << " batches";
    }
  }
}

}  // namespace
}  // namespace clients
