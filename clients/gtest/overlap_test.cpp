// An output that shares a byte with another argument is rejected, and disjoint slices of one tensor are not.
#include "core/overlap.hpp"

#include <random>

#include "weights_cases.hpp"

namespace clients {
namespace {

using hipsparselt::TensorView;

std::vector<int64_t> list_byte_offsets(const TensorView& view) {
  std::vector<int64_t> offsets;
  const int bytes = hipsparselt::bytes_of(view.type);
  for (int64_t batch = 0; batch < view.extents.batches; ++batch) {
    for (int64_t row = 0; row < view.extents.rows; ++row) {
      for (int64_t byte = 0; byte < view.extents.columns * bytes; ++byte) {
        offsets.push_back(view.strides.offset(batch, row, byte / bytes) * bytes + byte % bytes);
      }
    }
  }
  return offsets;
}

TEST(smoke_overlap, TheSolverAgreesWithEnumeration) {
  std::mt19937 generator(1);
  const auto draw = [&](int64_t limit) { return static_cast<int64_t>(generator() % limit); };
  const auto draw_view = [&] {
    using enum hipsparselt::Type;
    const int64_t max_stride = int64_t{8} << draw(8);
    return TensorView{nullptr,
                      std::array{i8, f16, f32}[draw(3)],
                      {draw(max_stride), draw(4) == 0 ? draw(max_stride) : 1, draw(max_stride)},
                      {1 + draw(4), 1 + draw(12), 1 + draw(3)}};
  };
  std::array<int, 2> outcome_counts{};
  for (int iteration = 0; iteration < 2000; ++iteration) {
    const TensorView a = draw_view();
    const TensorView b = draw_view();
    const std::vector<int64_t> a_offsets = list_byte_offsets(a);
    const std::vector<int64_t> b_offsets = list_byte_offsets(b);
    std::vector<uint8_t> is_in_a(a.get_span_bytes());
    for (const int64_t offset : a_offsets) is_in_a[offset] = 1;
    for (int sample = 0; sample < 10; ++sample) {
      const int64_t shift = draw(a.get_span_bytes() + b.get_span_bytes() + 1) - b.get_span_bytes();
      const bool expected = std::ranges::any_of(b_offsets, [&](int64_t offset) {
        return offset + shift >= 0 && offset + shift < std::ssize(is_in_a) && is_in_a[offset + shift] != 0;
      });
      ASSERT_EQ(hipsparselt::overlaps_at_offset(a, b, shift), expected) << "iteration " << iteration;
      ++outcome_counts[expected];
    }
  }
  EXPECT_GT(std::min(outcome_counts[0], outcome_counts[1]), 4000);
}

TEST(smoke_overlap, TheSolverDoesNotEnumerateLongAxes) {
  constexpr int64_t kStride = int64_t{1} << 31;
  // Row i of one is at i * kStride, and of the other at offset + i * (kStride + 1).
  const TensorView a{nullptr, hipsparselt::Type::i8, {.row = kStride}, {.rows = kStride / 2}};
  const TensorView b{nullptr, hipsparselt::Type::i8, {.row = kStride + 1}, {.rows = kStride / 2}};
  EXPECT_FALSE(hipsparselt::overlaps_at_offset(a, b, kStride / 2));
  EXPECT_TRUE(hipsparselt::overlaps_at_offset(a, b, kStride / 2 + 2));
}

// Each input is moved next to D in one buffer, and then one word into it.
TEST(smoke_overlap, DAgainstEveryInput) {
  SKIP_ON_CUSPARSELT("it lacks most of this epilogue");
  for (const bool sparse_b : {false, true}) {
    Problem problem = linear_layer(Type::f16, 32, 16, 64);
    problem.sparse_b = sparse_b;
    problem.batches = 2;
    problem.alpha_vector = problem.beta_vector = problem.scales_per_batch = true;
    problem.scales = {Scaling::vector, Scaling::vector, Scaling::scalar, Scaling::scalar};
    problem.bias_type = problem.gate_type = Type::f16;
    problem.bias_stride = 48;
    Trial trial(problem);
    const size_t d_bytes = trial.d.size();
    Arguments arguments;
    Attachments attachments;
    // The size query also covers the other orientation, so the end of the compressed matrix is tested on its own.
    const std::vector<std::pair<const void**, const Buffer*>> inputs = {{&arguments.compressed, &trial.compressed},
                                                                        {&arguments.dense, &trial.dense},
                                                                        {&arguments.c, &trial.c},
                                                                        {&arguments.alpha, &trial.alpha},
                                                                        {&arguments.beta, &trial.beta},
                                                                        {&attachments.bias, &trial.bias},
                                                                        {&attachments.gate, &trial.gate},
                                                                        {&attachments.scales[kA], &trial.scales[kA]},
                                                                        {&attachments.scales[kB], &trial.scales[kB]},
                                                                        {&attachments.scales[kC], &trial.scales[kC]},
                                                                        {&attachments.scales[kD], &trial.scales[kD]}};
    for (size_t index = 0; index < inputs.size(); ++index) {
      const auto [pointer, buffer] = inputs[index];
      const size_t input_bytes = buffer->size();
      Bytes contents(d_bytes);
      const Bytes input = buffer->read();
      contents.insert(contents.end(), input.begin(), input.end());
      contents.resize(2 * d_bytes + input_bytes);
      const Buffer tensor(contents.size(), Type::f16);
      tensor.write(contents);
      const auto multiply_into = [&](size_t d_offset) {
        arguments = trial.arguments();
        attachments = trial.attachments();
        *pointer = tensor.data() + d_bytes;
        arguments.d = tensor.data() + d_offset;
        return status_of([&] { Plan(ours(), problem, attachments).multiply(arguments); });
      };
      SCOPED_TRACE(testing::Message() << "input " << index);
      EXPECT_EQ(multiply_into(2), kInvalid);
      if (buffer != &trial.compressed) {
        EXPECT_EQ(multiply_into(d_bytes + input_bytes - 2), kInvalid);
      }
      EXPECT_TRUE(tensor.read() == contents) << "a rejected call wrote to D";
      for (const size_t d_offset : {size_t{0}, d_bytes + input_bytes}) {
        ASSERT_EQ(multiply_into(d_offset), kOk);
        trial.d.write(tensor.read(d_offset, d_bytes));
        EXPECT_TRUE(trial.verify());
      }
    }
  }
}

TEST(smoke_overlap, DIsCOrTheGateOnlyInTheSameLayout) {
  SKIP_ON_CUSPARSELT("it has no gate");
  const auto multiply_in_place = [](const std::function<void(Problem&)>& change) {
    Problem problem = small_problem();
    problem.batches = 2;
    change(problem);
    const Trial trial(problem);
    const Buffer tensor(4 * trial.d.size(), Type::f16);
    Arguments arguments = trial.arguments();
    arguments.c = arguments.d = tensor.data();
    Plan plan(ours(), problem, {.gate = tensor.data()});
    plan.set(HIPSPARSELT_MATMUL_SEARCH_ITERATIONS, 1);
    const hipsparseStatus_t status = status_of([&] { plan.multiply(arguments); });
    if (status != kOk) {
      EXPECT_EQ(status_of([&] { plan.search(arguments); }), status);
    }
    runtime().synchronize(nullptr);
    return status;
  };
  for (const bool is_gate : {false, true}) {
    const auto with_storage = [&](const Storage& storage, int64_t n = 16, int batches = 2) {
      return multiply_in_place([&](Problem& problem) {
        (is_gate ? problem.gate : problem.c) = storage;
        problem.beta = is_gate ? 0 : 1;
        if (is_gate) problem.gate_type = Type::f16;
        problem.n = n;
        problem.batches = batches;
      });
    };
    EXPECT_EQ(with_storage({}), kOk);
    EXPECT_EQ(with_storage({.ld_padding = 8}), kInvalid);
    EXPECT_EQ(with_storage({.batch_gap = 8}), kInvalid);
    EXPECT_EQ(with_storage({.broadcast = true}), kInvalid);
    EXPECT_EQ(with_storage({.ld_padding = 8}, 1, 1), kOk) << "one column has no use for its ld";
  }
  for (const float beta : {0.0F, 1.0F}) {
    const auto widen_d = [&](Problem& problem) {
      problem.d_type = Type::f32;
      problem.beta = beta;
    };
    EXPECT_EQ(multiply_in_place(widen_d), beta == 0 ? kOk : kInvalid);
  }
}

// B and D are the two halves of each head's features in one [token][head][feature] tensor.
TEST(smoke_overlap, InterleavedSlicesOfOneTensor) {
  SKIP_ON_CUSPARSELT("it takes no interleaved batches");
  constexpr int64_t kFeatureCount = 64;
  Problem problem = linear_layer(Type::f16, kFeatureCount, 16, kFeatureCount);
  problem.batches = 3;
  problem.b = problem.d = {.ld_padding = kFeatureCount, .interleaved = true};
  Trial trial(problem);
  Bytes contents = trial.dense.read();
  contents.resize(contents.size() + 4 * kFeatureCount);
  const Buffer tensor(contents.size(), Type::f16);
  tensor.write(contents);
  Arguments arguments = trial.arguments();
  arguments.dense = tensor.data();
  for (const int64_t d_offset : {kFeatureCount - 1, kFeatureCount + 1, kFeatureCount}) {
    arguments.d = tensor.data() + 2 * d_offset;
    EXPECT_EQ(status_of([&] { trial.plan.multiply(arguments); }), d_offset == kFeatureCount ? kOk : kInvalid);
  }
  const Matrix d(problem.d_layout(), tensor.read(2 * kFeatureCount, trial.d.size()));
  EXPECT_EQ(judge(problem, trial.host, Sample::all(d.layout()), d).wrong, 0);
}

TEST(smoke_overlap, WeightCalls) {
  SKIP_ON_CUSPARSELT("its format is private");
  // Each row is followed by a gap of its own size.
  constexpr int64_t kRowBytes = 128;
  Problem problem = linear_layer(Type::f16, 64, 8, 64);
  problem.a.ld_padding = 64;
  const Structured matrix(problem);
  const Buffer memory(1 << 17, Type::f16);
  uint8_t* dense = memory.data() + (1 << 15);
  uint8_t* last_element = dense + matrix.layout.bytes() - 2;
  uint8_t* first = memory.data() + (2 << 15);
  uint8_t* second = memory.data() + (3 << 15);
  const auto prune_into = [&](void* out) {
    return status_of([&] { matrix.prune(dense, out, HIPSPARSELT_PRUNE_SPMMA_STRIP); });
  };
  EXPECT_EQ(prune_into(dense), kOk);
  EXPECT_EQ(prune_into(dense + kRowBytes), kOk);
  EXPECT_EQ(prune_into(dense + kRowBytes + 2), kInvalid);
  EXPECT_EQ(prune_into(dense + 2 * kRowBytes), kInvalid);
  EXPECT_EQ(status_of([&] { matrix.check(dense, dense + kRowBytes); }), kOk);
  EXPECT_EQ(status_of([&] { matrix.check(dense, last_element - 2); }), kInvalid);

  const std::vector<std::function<void(uint8_t*)>> calls = {
      [&](uint8_t* other) { matrix.compress(dense, other); },
      [&](uint8_t* other) { matrix.decompress(other, matrix.layout, dense); },
      [&](uint8_t* other) { matrix.prune_and_compress(dense, other, second, nullptr); },
      [&](uint8_t* other) { matrix.prune_and_compress(dense, first, other, dense); },
      [&](uint8_t* other) { matrix.prune_and_compress(second, other, first, dense); }};
  const size_t compressed_bytes = matrix.compressed_bytes();
  for (const auto& call : calls) {
    EXPECT_EQ(status_of([&] { call(last_element); }), kInvalid);
    EXPECT_EQ(status_of([&] { call(last_element + 2); }), kOk);
    EXPECT_EQ(status_of([&] { call(dense - compressed_bytes + 2); }), kInvalid);
    EXPECT_EQ(status_of([&] { call(dense - compressed_bytes); }), kOk);
  }
  EXPECT_EQ(status_of([&] { matrix.prune_and_compress(dense, first, second, dense + 2 * kRowBytes); }), kInvalid);
  runtime().synchronize(nullptr);
}

// Hopper's format pads this matrix beyond its plain size, and pads the other orientation further still.
TEST(smoke_overlap, TheCompressedMatrixEndsWithItsLastWrittenByte) {
  SKIP_ON_CUSPARSELT("its format is private");
  const Problem problem = linear_layer(Type::f16, 8, 8, 32);
  const Weights weights(problem, Matrix::random(problem.sparse_layout(), Distribution::small_integers, 1));
  const Bytes over_zeros = weights.compressed(0x00);
  const Bytes over_ones = weights.compressed(0xff);
  const int64_t written_bytes = std::ranges::mismatch(over_zeros, over_ones).in1 - over_zeros.begin();
  const Structured& matrix = weights.structured;
  const Buffer memory(1 << 14, Type::f16);
  matrix.compress(weights.buffer.data(), memory.data());
  const std::vector<std::function<void(uint8_t*)>> calls = {
      [&](uint8_t* other) { matrix.compress(other, memory.data()); },
      [&](uint8_t* other) { matrix.export_plain(memory.data(), other); },
      [&](uint8_t* other) { matrix.import_plain(other, memory.data(), memory.data() + memory.size() - 4); },
      [&](uint8_t* other) {
        Plan(ours(), problem)
            .multiply({&problem.alpha, &problem.beta, memory.data(), weights.buffer.data(), other, other});
      }};
  for (const auto& call : calls) {
    EXPECT_EQ(status_of([&] { call(memory.data() + written_bytes - 2); }), kInvalid);
    EXPECT_EQ(status_of([&] { call(memory.data() + written_bytes); }), kOk);
  }
  runtime().synchronize(nullptr);
}

}  // namespace
}  // namespace clients
