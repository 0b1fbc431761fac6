// The product through its default configuration: types, layouts, batches and epilogues.
#include "harness.hpp"

namespace clients {
namespace {

TEST_EACH_INPUT(smoke_matmul, LinearLayer) { EXPECT_TRUE(is_right(linear_layer(input, 64, 16, 128))); }

TEST_EACH_INPUT(quick_matmul, EveryOutputType) {
  for (const Outputs& outputs : outputs_for(input)) {
    Problem problem = linear_layer(input, 40, 24, 64);
    set_outputs(problem, outputs);
    EXPECT_TRUE(is_right(problem));
    problem.alpha = 0.25;
    problem.beta = 3;
    EXPECT_TRUE(is_right(problem));
  }
}

TEST_EACH_INPUT(quick_matmul, TransposesAndSparseSides) {
  for (unsigned layout = 0; layout < 16; ++layout) {
    Problem problem = linear_layer(input, 48, 32, 96);
    set_layout(problem, layout);
    EXPECT_TRUE(is_right(problem, layout));
  }
}

TEST_EACH_INPUT(pre_checkin_matmul, EveryLayout) {
  for (unsigned layout = 0; layout < kLayoutCount; ++layout) {
    Problem problem = linear_layer(input, 75, 37, 136);
    set_layout(problem, layout);
    problem.beta = 1;
    problem.bias_type = problem.default_bias_type();
    EXPECT_TRUE(is_right(problem, layout));
  }
}

TEST_EACH_INPUT(quick_matmul, OddLeadingDimensionsAndMisalignedPointers) {
  for (unsigned layout = 0; layout < 16; ++layout) {
    Problem problem = linear_layer(input, 35, 19, 72);
    set_layout(problem, layout);
    set_epilogue(problem, layout % kEpilogueCount);
    problem.batches = 2;
    make_awkward(problem);
    EXPECT_TRUE(is_right(problem, layout, {.misaligned = true, .guarded = layout % 3 != 0}));
  }
}

// The plan counted on aligned pointers, so each configuration has to fall back within the workspace that it reported.
TEST_EACH_INPUT(pre_checkin_matmul, MisalignedPointersInEveryConfiguration) {
  Trial trial(linear_layer(input, 128, 32, 1024), 1, {.misaligned = true});
  const int kernel_count = trial.plan.count_kernels();
  for (int id = 0; id <= kernel_count; ++id) {
    trial.configure(id, 1 + id % 2);
    EXPECT_TRUE(trial.run());
  }
}

TEST_EACH_INPUT(quick_matmul, MisalignedPointersThatWereDeclared) {
  for (unsigned layout = 0; layout < 16; ++layout) {
    Problem problem = linear_layer(input, 80, 48, 160);
    set_layout(problem, layout);
    problem.alignment = info(input).bytes;
    EXPECT_TRUE(is_right(problem, layout, {.misaligned = true, .skew = static_cast<int>(1 + 2 * layout)}));
  }
}

TEST_EACH_INPUT(quick_matmul, OneMisalignedPointerAtATime) {
  Problem problem = linear_layer(input, 64, 32, 128);
  set_epilogue(problem, 1);
  for (const auto buffer : {&Workload::dense, &Workload::c, &Workload::d}) {
    Trial trial(problem);
    const Type type = buffer == &Workload::dense ? input : problem.d_type;
    (trial.*buffer).move_to(type, {.misaligned = true});
    EXPECT_TRUE(trial.run());
  }
  Trial trial(problem);
  trial.compressed.move_to(input, {.misaligned = true});
  EXPECT_TRUE(trial.run()) << "compressed bytes must not depend on their address";
}

TEST_EACH_INPUT(quick_matmul, BatchesAndBroadcast) {
  for (unsigned variant = 0; variant < 8; ++variant) {
    Problem problem = linear_layer(input, 24, 40, 64);
    problem.batches = 3;
    problem.a.broadcast = (variant & 1) != 0;
    problem.b.broadcast = (variant & 2) != 0;
    problem.sparse_b = (variant & 4) != 0;
    problem.c.broadcast = variant % 3 == 0;
    problem.gate.broadcast = variant % 3 == 1;
    problem.a.batch_gap = problem.d.batch_gap = 128;
    set_epilogue(problem, variant % 2 == 0 ? 11 : 1);
    EXPECT_TRUE(is_right(problem, variant));
  }
}

TEST(pre_checkin_matmul, MoreBatchesThanAGridDimensionHolds) {
  if (device().is_emulated()) GTEST_SKIP() << "too many blocks to emulate";
  Problem problem = linear_layer(Type::bf16, 3, 2, 8);
  problem.batches = 66000;
  EXPECT_TRUE(is_right(problem));
}

TEST_EACH_INPUT(quick_matmul, Epilogues) {
  for (unsigned epilogue = 0; epilogue < kEpilogueCount; ++epilogue) {
    Problem problem = linear_layer(input, 33, 18, 32);
    set_epilogue(problem, epilogue);
    EXPECT_TRUE(is_right(problem, epilogue));
  }
}

// Vectors follow the rows of D, whichever operand is sparse and whatever the order.
TEST_EACH_INPUT(pre_checkin_matmul, EveryEpilogueOutputAndSide) {
  for (const Outputs& outputs : outputs_for(input)) {
    for (unsigned variant = 0; variant < 4 * kEpilogueCount; ++variant) {
      Problem problem = linear_layer(input, 40, 27, 32);
      problem.batches = 2;
      set_outputs(problem, outputs);
      set_layout(problem, variant % 4 * 4);
      set_epilogue(problem, variant / 4);
      const auto distribution = variant % 3 == 0 ? Distribution::gaussian : Distribution::small_integers;
      EXPECT_TRUE(is_right(problem, masked_operands(problem, distribution, variant)));
    }
  }
}

TEST_EACH_INPUT(pre_checkin_matmul, GaussianDataLosesLittleMoreThanOneRounding) {
  for (const int64_t n : {1, 16, 100}) {
    Problem problem = rounded_for_backend(linear_layer(input, 200, n, 2048));
    set_outputs(problem, input == Type::i8 ? Outputs{Type::i32, Type::i32} : Outputs{Type::f32, Type::f32});
    Trial trial(problem, masked_operands(problem, Distribution::gaussian, n));
    EXPECT_TRUE(trial.run());
    // Thirty-two steps of a 13-bit sum, a truncation to TF32, or a random walk of a thousand truncations to f32.
    EXPECT_LE(trial.verdict.relative_error,
              is_fp8(input) ? 32 * 0x1p-13 : (input == Type::f32 ? 0x1p-10 : 64 * 0x1p-23));
  }
}

TEST_EACH_INPUT(pre_checkin_matmul, AnyNumberOfTokens) {
  for (const int64_t n : {1, 2, 3, 4, 5, 7, 8, 9, 15, 17, 31, 33, 63, 65, 127, 129, 257, 520}) {
    EXPECT_TRUE(is_right(linear_layer(input, 136, n, 256), n));
  }
}

TEST_EACH_INPUT(quick_matmul, CMayBeD) {
  Problem problem = linear_layer(input, 72, 24, 512);
  problem.beta = 1;
  Trial trial(problem);
  for (const int split : {1, 2}) {
    trial.configure(split - 1, split);
    trial.d.write(trial.host.c.bytes());
    Arguments arguments = trial.arguments();
    arguments.c = arguments.d;
    trial.plan.multiply(arguments);
    EXPECT_TRUE(trial.verify());
  }
}

TEST_EACH_INPUT(quick_matmul, CompressesUnprunedWeightsAsStripDoes) {
  const Problem problem = linear_layer(input, 48, 16, 128);
  Operands operands = masked_operands(problem, Distribution::small_integers, 1);
  operands.a =
      fill_shared_pairs(Matrix::random(problem.a_layout(), Distribution::small_integers, 2), problem.a_lines());
  EXPECT_TRUE(is_right(problem, operands));
}

TEST(smoke_matmul, RunsOnTheDefaultStreamOrTheFirstGiven) {
  Trial trial(linear_layer(Type::f16, 32, 32, 64));
  const Arguments with = trial.arguments();
  const auto multiply = [&](Stream* streams, int count) {
    trial.d.poison();
    return hipsparseLtMatmul(handle(), &trial.plan.plan, with.alpha, with.compressed, with.dense, with.beta, with.c,
                             with.d, with.workspace, streams, count);
  };
  ASSERT_EQ(multiply(nullptr, 0), kOk);
  EXPECT_TRUE(trial.verify());
  const OwnedStream first = runtime().create_stream();
  const OwnedStream second = runtime().create_stream();
  std::array streams = {first.get(), second.get()};
  ASSERT_EQ(multiply(streams.data(), 2), kOk);
  EXPECT_TRUE(trial.verify(first.get()));
}

}  // namespace
}  // namespace clients
