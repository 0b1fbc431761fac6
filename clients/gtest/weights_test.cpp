// Prune, check and compress.
#include "weights_cases.hpp"

namespace clients {
namespace {

void expect_strip(Weights& weights) {
  const Bytes expected = strip_pruned(weights.host, weights.lines).bytes();
  EXPECT_TRUE(weights.pruned(HIPSPARSELT_PRUNE_SPMMA_STRIP, false).bytes() == expected);
  EXPECT_TRUE(weights.pruned(HIPSPARSELT_PRUNE_SPMMA_STRIP, true).bytes() == expected) << "in place";
}

void expect_tile(Weights& weights) {
  const Matrix pruned = weights.pruned(HIPSPARSELT_PRUNE_SPMMA_TILE, false);
  EXPECT_TRUE(is_best_tile_pruning(weights.host, pruned, weights.lines));
  EXPECT_TRUE(weights.pruned(HIPSPARSELT_PRUNE_SPMMA_TILE, true).bytes() == pruned.bytes()) << "in place";
}

void expect_check(Weights& weights) {
  weights.mask();
  EXPECT_EQ(weights.check(), 0);
  const Layout& lines = weights.lines;
  // One bad group: the first, the last, and one between.
  for (const int64_t share : {0, 1, 2}) {
    Matrix spoiled = weights.host;
    const int64_t k = (lines.columns / 4 - 1) * share / 2 * 4;
    for (int i = 0; i < 4; ++i) {
      const int64_t at = lines.offset((lines.batches - 1) * share / 2, (lines.rows - 1) * share / 2, k + i);
      spoiled.set(at, i == share ? 0 : -1);
    }
    weights.buffer.write(spoiled.bytes());
    EXPECT_EQ(weights.check(), 1) << "bad group " << share;
  }
}

void expect_compressed(const Weights& weights) {
  SKIP_ON_CUSPARSELT("its format is private, so only the products show that compress is right");
  const Format format = device().compressed_format();
  const Bytes bytes = weights.compressed();
  EXPECT_EQ(std::ssize(bytes), compressed_size(weights.lines, format));
  const Comparison comparison = compare_compressed(weights.host, weights.lines, format, bytes);
  EXPECT_TRUE(comparison.equal) << "first wrong byte: " << comparison.first_wrong << " of " << bytes.size();
}

void expect_compress(Weights& weights) {
  expect_compressed(weights);
  weights.mask();
  expect_compressed(weights);
}

const Generator add_tests([] {
  add_weights_tests("prune_strip", expect_strip);
  add_weights_tests("prune_tile", expect_tile);
  add_weights_tests("prune_check", expect_check);
  add_weights_tests("compress", expect_compress);
});

// Every bit pattern of a narrow type, NaN and both zeros included, in random company.
TEST_EACH_INPUT(quick_prune, EveryValue) {
  const Problem problem = linear_layer(input, 64, 16, info(input).bytes == 2 ? 1024 : 256);
  Matrix matrix(problem.a_layout());
  for (int64_t i = 0; i < matrix.layout().span(); ++i) {
    uint32_t bits = (info(input).bytes == 2 ? static_cast<uint32_t>(i) * 40503 : static_cast<uint32_t>(hash(i))) &
                    (2 * sign_bit(input) - 1);
    // Which of two NaNs is the larger is not defined, so they all get the same bits.
    if (std::isnan(decode(input, bits))) bits = encode(input, kNan);
    matrix.set_bits(i, bits);
  }
  Weights weights(problem, matrix);
  expect_strip(weights);
  expect_compressed(weights);
  Weights tiled(problem, weights.pruned(HIPSPARSELT_PRUNE_SPMMA_TILE, false));
  EXPECT_EQ(tiled.check(), 0);
}

TEST_EACH_INPUT(quick_prune, NanSurvivesAndCountsAsNonZero) {
  if (input == Type::i8) GTEST_SKIP() << "i8 has no NaN";
  const Problem problem = linear_layer(input, 4, 8, 16);
  Matrix matrix(problem.a_layout());
  for (int64_t i = 0; i < 64; ++i) matrix.set(i, i % 2 == 0 ? info(input).largest : 0);
  matrix.set(19, kNan);
  const Weights weights(problem, matrix);
  EXPECT_EQ(weights.check(), 1);
  for (const auto rule : {HIPSPARSELT_PRUNE_SPMMA_STRIP, HIPSPARSELT_PRUNE_SPMMA_TILE}) {
    EXPECT_TRUE(std::isnan(weights.pruned(rule, false).value(19)));
  }
}

// Each band of four rows has another share of infinities and NaNs, from one in 16 to nearly all. The finite values are
// near 1, and then up to the type's largest, where their sums come closest to outweighing an infinity.
TEST_EACH_INPUT(quick_prune_tile, KeepsNansThenInfinitiesThenTheLargestSum) {
  if (input == Type::i8) GTEST_SKIP() << "i8 has no infinity or NaN";
  // Encoding saturates E5M2, and the other FP8 types have no infinity.
  const uint32_t infinity_bits = input == Type::e5m2 ? 0x7c : encode(input, kInfinity);
  for (const bool row_order : {false, true}) {
    for (const double scale : {2.0, info(input).largest}) {
      Problem problem = linear_layer(input, 32, 8, 256);
      problem.a.row_order = row_order;
      Matrix matrix(problem.a_layout());
      for (int64_t i = 0; i < problem.m * problem.k; ++i) {
        const int64_t row = i / problem.k;
        const int64_t offset = problem.a_lines().offset(0, row, i % problem.k);
        const uint64_t random = hash(i);
        const bool is_negative = (random & 16) != 0;
        matrix.set(offset, (is_negative ? -scale : scale) * (static_cast<double>(random % 16) / 15));
        if (static_cast<int64_t>((random >> 8) % 16) > row / 4 * 2) continue;
        const uint32_t signed_infinity = infinity_bits | (is_negative ? sign_bit(input) : 0);
        matrix.set_bits(offset, (random >> 16) % 3 == 0 ? encode(input, kNan) : signed_infinity);
      }
      SCOPED_TRACE(testing::Message() << "row order " << row_order << ", scale " << scale);
      Weights weights(problem, matrix);
      expect_tile(weights);
      if (device().passes_through()) continue;  // it has no training pass
      const Buffer compressed[] = {weights.room(), weights.room()};
      const Matrix expected = weights.pruned(HIPSPARSELT_PRUNE_SPMMA_TILE, false);
      weights.structured.prune_and_compress(weights.buffer.data(), compressed[0].data(), compressed[1].data(),
                                            weights.buffer.data());
      EXPECT_TRUE(weights.buffer.read() == expected.bytes()) << "the training pass";
    }
  }
}

// The block is all ones but for three elements of its first row. The pruning keeps both 2 x 2 blocks of the diagonal.
TEST(smoke_reference, NoticesAWrongTileBesideInfinityAndNan) {
  const Layout lines{Type::f16, 4, 4, true, 4, 0, 1};
  const auto is_accepted = [&](double kept, double dropped) {
    Matrix matrix(lines);
    Matrix pruned(lines);
    for (int i = 0; i < 16; ++i) {
      matrix.set(i, i < 2 ? kept : (i == 3 ? dropped : 1));
      pruned.set_bits(i, i / 8 == i % 4 / 2 ? matrix.bits(i) : 0);
    }
    return is_best_tile_pruning(matrix, pruned, lines);
  };
  EXPECT_TRUE(is_accepted(kNan, kInfinity));
  EXPECT_TRUE(is_accepted(kInfinity, 65504));
  EXPECT_FALSE(is_accepted(kInfinity, kNan));
  EXPECT_FALSE(is_accepted(65504, kInfinity));
  EXPECT_FALSE(is_accepted(1, kNan));
}

// Two non-zeros in a group of four are too many for f32 if they share a pair.
TEST(quick_prune_check, F32IsOneOfTwo) {
  const Problem problem = linear_layer(Type::f32, 1, 8, 8);
  for (unsigned non_zeros = 0; non_zeros < 16; ++non_zeros) {
    Matrix matrix(problem.a_layout());
    for (int k = 0; k < 8; ++k) matrix.set(k, (non_zeros << 4 >> k & 1) != 0 ? 0x1p-149 : -0.0);
    EXPECT_EQ(Weights(problem, matrix).check(), non_zeros % 4 == 3 || non_zeros / 4 == 3 ? 1 : 0) << non_zeros;
  }
}

// One group of a masked f32 matrix gets the non-zeros of a bit mask. The CPU rejects a shared pair and writes nothing;
// on a GPU the group's two values are NaN.
void expect_f32_group_compressed(Weights& weights, int64_t batch, int64_t row, int64_t k, unsigned non_zeros) {
  SCOPED_TRACE(testing::Message() << "batch " << batch << ", row " << row << ", k " << k << ", mask " << non_zeros);
  const auto set_element = [&](int i, double value) {
    weights.host.set(weights.lines.offset(batch, row, k + i), value);
  };
  const Matrix original = weights.host;
  for (int i = 0; i < 4; ++i) set_element(i, (non_zeros >> i & 1) != 0 ? -0x1p-149 * (i + 1) : -0.0);
  weights.buffer.write(weights.host.bytes());
  if (is_shared_pair(non_zeros) && device().is_cpu()) {
    const Buffer out = weights.room(0x3c);
    EXPECT_EQ(status_of([&] { weights.structured.compress(weights.buffer.data(), out.data()); }), kInvalid);
    EXPECT_EQ(status_of([&] { weights.plan().compress(weights.buffer.data(), out.data()); }), kInvalid);
    EXPECT_TRUE(out.read() == Bytes(out.size(), 0x3c));
  } else {
    for (int i = 0; i < 4 && is_shared_pair(non_zeros); ++i) {
      weights.host.set_bits(weights.lines.offset(batch, row, k + i), i % 2 == 0 ? 0x7fc00000 : 0);
    }
    expect_compressed(weights);
  }
  weights.host = original;
}

TEST(quick_compress, F32RejectsOnlyTheGroupsWithASharedPair) {
  for_each_case(Type::f32, {{9, 76}}, [](Weights& weights) {
    weights.mask();
    const Layout& lines = weights.lines;
    for (unsigned non_zeros = 0; non_zeros < 16; ++non_zeros) expect_f32_group_compressed(weights, 0, 2, 8, non_zeros);
    expect_f32_group_compressed(weights, 0, 0, 0, 0b0011);
    expect_f32_group_compressed(weights, lines.distinct_batches() - 1, lines.rows - 1, lines.columns - 4, 0b1100);
  });
}

// This shows the NaN in cuSPARSELt's private format too.
TEST(quick_compress, F32SharedPairMakesItsOutputRowNan) {
  SKIP_ON_THE_CPU("there compress returns an error");
  if (device().passes_through() && device().is_emulated()) GTEST_SKIP() << "the stand-in driver prunes on the CPU";
  const Problem problem = linear_layer(Type::f32, 16, 8, 32);
  Operands operands = masked_operands(problem, Distribution::small_integers, 1);
  for (int i = 0; i < 4; ++i) operands.a.set(problem.a_lines().offset(0, 5, 12 + i), i < 2 ? 0 : i);
  const Trial trial(problem, operands);
  trial.plan.multiply(trial.arguments());
  const Matrix d(problem.d_layout(), trial.d.read());
  for (int64_t row = 0; row < problem.m; ++row) {
    for (int64_t column = 0; column < problem.n; ++column) EXPECT_EQ(std::isnan(d.at(0, row, column)), row == 5);
  }
}

// Upstream leaves ties open. Here weights that are pruned on a laptop must be those that a GPU would keep.
TEST_EACH_INPUT(quick_prune_tile, TiesFallAlikeInEveryOrientationAndOnTheCpu) {
  Problem problem = linear_layer(input, 32, 8, 64);
  const Matrix along = Matrix::random(problem.a_layout(), Distribution::small_integers, 1);
  hipsparseLtHandle_t cpu;
  ASSERT_EQ(hipsparseLtExtInitWithBackend(&cpu, "cpu"), kOk);
  Bytes bytes = along.bytes();
  Structured(problem, &cpu).prune(bytes.data(), bytes.data(), HIPSPARSELT_PRUNE_SPMMA_TILE);
  hipsparseLtDestroy(&cpu);
  EXPECT_TRUE(Weights(problem, along).pruned(HIPSPARSELT_PRUNE_SPMMA_TILE, false).bytes() == bytes);
  problem.a.row_order = true;
  const Matrix across = Weights(problem, relaid(along, problem.a_layout())).pruned(HIPSPARSELT_PRUNE_SPMMA_TILE, false);
  EXPECT_TRUE(relaid(across, along.layout()).bytes() == bytes);
}

// Weights are saved and hashed, so even their padding must not depend on what the buffer held, or on the plan.
TEST_EACH_INPUT(quick_compress, BytesDependOnTheMatrixAlone) {
  Problem problem = linear_layer(input, 67, 8, 72);
  const Matrix matrix = Matrix::random(problem.a_layout(), Distribution::gaussian, 1);
  const Bytes first = Weights(problem, matrix).compressed(0x00);
  problem.n = 3000;
  set_outputs(problem, outputs_for(input).back());
  Weights planned(problem, matrix);
  planned.by_descriptor = false;
  EXPECT_TRUE(planned.compressed(0xff) == first);
}

TEST_EACH_INPUT(quick_compress, SizeIsUpstreamsForMultiplesOf128) {
  Problem problem = linear_layer(input, 384, 8, 256);
  problem.batches = 3;
  const bool describes_halves = input == Type::f32 && device().compressed_format() == Format::hopper;
  const size_t one_batch = 384 * 256 * info(input).bytes / 2 + 384 * 256 / (describes_halves ? 4 : 8);
  EXPECT_EQ(Plan(ours(), problem).compressed_bytes(), 3 * one_batch);
  EXPECT_EQ(Plan(ours(), problem).compress_scratch_bytes(), 0U);
  problem.a.broadcast = true;
  EXPECT_EQ(Plan(ours(), problem).compressed_bytes(), one_batch);
}

}  // namespace
}  // namespace clients
