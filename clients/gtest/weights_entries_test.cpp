// Compressing from CSR and COO, and decompressing to CSR.
#include <algorithm>

#include "weights_cases.hpp"

namespace clients {
namespace {

// A list holds one matrix, so a case keeps only its first. It is pruned.
Weights first_of(const Weights& weights) {
  Problem problem = weights.problem;
  problem.batches = 1;
  const Matrix pruned = strip_pruned(weights.host, weights.lines);
  return {problem, relaid(pruned, problem.sparse_layout()), weights.placement};
}

void swap_entries(Entries& entries, size_t i, size_t j) {
  const size_t bytes = entries.values.size() / entries.columns.size();
  std::swap(entries.rows[i], entries.rows[j]);
  std::swap(entries.columns[i], entries.columns[j]);
  for (size_t byte = 0; byte < bytes; ++byte)
    std::swap(entries.values[i * bytes + byte], entries.values[j * bytes + byte]);
}

// CSR can be shuffled only within its rows.
Entries shuffled(Entries entries, bool as_csr) {
  for (size_t i = 0; i < entries.columns.size(); ++i) {
    const size_t first = as_csr ? entries.offsets[entries.rows[i] - entries.base] - entries.base : 0;
    swap_entries(entries, i, first + hash(i) % (i - first + 1));
  }
  return entries;
}

struct Compressed {
  Bytes bytes;
  int faults;
};

Compressed compressed_from(const Weights& weights, const Entries& entries, bool as_csr) {
  const Structured matrix(weights.problem);
  const EntryBuffers list(entries, weights.problem.input, weights.placement);
  const Buffer out = weights.room();
  const Buffer scratch(matrix.entries_scratch_bytes(), Type::i32, weights.placement);
  const Buffer faults(sizeof(int), Type::i32);
  matrix.compress_entries(list, as_csr, out.data(), scratch.data(), faults.data());
  EXPECT_TRUE(out.guards_are_intact() && scratch.guards_are_intact()) << "it wrote outside its buffers";
  return {out.read(), read_int(faults)};
}

// A list with room for `capacity` entries, after the first step.
struct CountedList {
  CountedList(const Weights& weights, float threshold, int base, int capacity)
      : matrix(weights.problem),
        compressed(weights.room()),
        list(matrix.layout.rows, capacity, base, weights.problem.input, weights.placement) {
    compressed.write(weights.compressed());
    const Buffer count(sizeof(int), Type::i32);
    matrix.count_entries(compressed.data(), threshold, list, count.data());
    EXPECT_EQ(read_int(count), list.read().offsets.back() - base);
  }

  // Runs the second step.
  [[nodiscard]] bool is_rejected(float threshold) const {
    const bool rejected = is_list_rejected(matrix, compressed.data(), threshold, list);
    EXPECT_TRUE(list.offsets.guards_are_intact() && list.columns.guards_are_intact() &&
                list.values.guards_are_intact());
    return rejected;
  }

  Structured matrix;
  Buffer compressed;
  EntryBuffers list;
};

void expect_listed(const Weights& weights, float threshold, int base) {
  const Entries expected = entries_of(weights.host, threshold, base);
  const CountedList counted(weights, threshold, base, expected.offsets.back() - base);
  EXPECT_FALSE(counted.is_rejected(threshold)) << "threshold " << threshold;
  EXPECT_TRUE(counted.list.read().is_same_csr(expected)) << "threshold " << threshold;
}

void expect_compress_entries(Weights& of_case) {
  const Weights weights = first_of(of_case);
  const Bytes expected = weights.compressed();
  ASSERT_TRUE(compare_compressed(weights.host, weights.lines, device().compressed_format(), expected).equal);
  for (const bool as_csr : {true, false}) {
    // A negative threshold lists the zeros too.
    const bool other_way = as_csr == weights.problem.sparse_b;
    const Entries entries = entries_of(weights.host, as_csr == weights.placement.guarded ? 0 : -1, other_way ? 1 : 0);
    const Compressed result = compressed_from(weights, shuffled(entries, as_csr), as_csr);
    EXPECT_EQ(result.faults, 0) << "CSR: " << as_csr;
    EXPECT_TRUE(result.bytes == expected) << "CSR: " << as_csr;
  }
}

void expect_list_entries(Weights& of_case) {
  expect_listed(first_of(of_case), of_case.by_descriptor ? 1 : 0, of_case.placement.guarded ? 0 : 1);
}

const Generator add_tests([] {
  add_weights_tests("compress_entries", expect_compress_entries);
  add_weights_tests("list_entries", expect_list_entries);
});

// Row 1 of four holds `columns`. The sparsity runs along the rows, which have 16 columns.
struct SmallList {
  SmallList(Type input, const std::vector<int>& columns, int base) : weights(zeros(input)) {
    const int end = static_cast<int>(columns.size()) + base;
    entries = {base,
               {base, base, end, end, end},
               std::vector(columns.size(), 1 + base),
               columns,
               Bytes(columns.size() * info(input).bytes, 0x11)};
    for (int& column : entries.columns) column += column == INT32_MAX ? 0 : base;
  }

  static Weights zeros(Type input) {
    Problem problem = linear_layer(input, 4, 8, 16);
    problem.transpose_a = false;
    problem.a = {};
    return {problem, Matrix(problem.a_layout(), Bytes(problem.a_layout().bytes()))};
  }

  [[nodiscard]] int faults(bool as_csr) const { return compressed_from(weights, entries, as_csr).faults; }

  Weights weights;
  Entries entries;
};

TEST_EACH_INPUT(quick_compress_entries, EachFaultIsNamed) {
  constexpr int kRange = HIPSPARSELT_EXT_FAULT_INDEX_OUT_OF_RANGE;
  constexpr int kDuplicate = HIPSPARSELT_EXT_FAULT_DUPLICATE;
  constexpr int kTooMany = HIPSPARSELT_EXT_FAULT_TOO_MANY_IN_GROUP;
  const std::vector<std::pair<std::vector<int>, int>> cases = {{{15, 0, 3, 4}, 0},
                                                               {{16}, kRange},
                                                               {{-1}, kRange},
                                                               {{INT32_MAX}, kRange},
                                                               {{INT32_MIN}, kRange},
                                                               {{5, 9, 5}, kDuplicate},
                                                               {{8, 11, 0, 9}, kTooMany},
                                                               {{12, 13, 14, 15}, kTooMany},
                                                               {{6, 7}, keeps_one_of_two(input) ? kTooMany : 0},
                                                               {{0, 1, 2, 2, 99}, kRange | kDuplicate | kTooMany}};
  for (size_t i = 0; i < cases.size(); ++i) {
    for (const int base : {0, 1}) {
      EXPECT_EQ(SmallList(input, cases[i].first, base).faults(i % 2 == static_cast<size_t>(base)), cases[i].second)
          << "case " << i;
    }
  }
  SmallList zero_twice(input, {2, 2}, 0);
  std::ranges::fill(zero_twice.entries.values, 0);
  EXPECT_EQ(zero_twice.faults(true), kDuplicate);
}

TEST(quick_compress_entries, BadRowsAreNamed) {
  for (const int row : {0, 5, INT32_MIN, INT32_MAX}) {
    SmallList list(Type::f16, {1, 4}, 1);
    list.entries.rows[1] = row;
    EXPECT_EQ(list.faults(false), HIPSPARSELT_EXT_FAULT_INDEX_OUT_OF_RANGE) << row;
  }
  for (const auto& offsets : std::vector<std::vector<int>>{
           {1, 1, 2, 2, 2}, {0, 2, 1, 2, 2}, {0, 0, 1, 1, 1}, {0, 0, 2, 2, 3}, {0, INT32_MAX, INT32_MIN, 2, 2}}) {
    SmallList list(Type::f16, {1, 4}, 0);
    list.entries.offsets = offsets;
    EXPECT_EQ(list.faults(true), HIPSPARSELT_EXT_FAULT_ROW_OFFSETS) << testing::PrintToString(offsets);
  }
}

TEST(quick_compress_entries, AFaultyListLeavesValidMetadata) {
  const SmallList list(Type::f16, {0, 1, 2, 4, 5, 6, 7}, 0);
  const Structured matrix(list.weights.problem);
  const Buffer compressed = list.weights.room();
  compressed.write(compressed_from(list.weights, list.entries, true).bytes);
  const Buffer plain(matrix.plain_bytes(), Type::f16);
  const Buffer invalid(sizeof(int), Type::i32);
  matrix.export_plain(compressed.data(), plain.data());
  matrix.import_plain(plain.data(), compressed.data(), invalid.data());
  EXPECT_EQ(read_int(invalid), 0);
}

TEST_EACH_INPUT(quick_compress_entries, AnEmptyListIsAMatrixOfZeros) {
  const SmallList list(input, {}, 1);
  for (const bool as_csr : {true, false}) {
    const Compressed result = compressed_from(list.weights, list.entries, as_csr);
    EXPECT_EQ(result.faults, 0);
    EXPECT_TRUE(result.bytes == list.weights.compressed());
  }
  expect_listed(list.weights, 0, 1);
}

// Bit patterns of all kinds, NaN and subnormals included, against thresholds on, between and beyond their values.
TEST_EACH_INPUT(quick_list_entries, ThresholdsAreExact) {
  Problem problem = linear_layer(input, 8, 8, 1024);
  problem.transpose_a = false;
  problem.a = {.row_order = true};
  Matrix matrix(problem.a_layout());
  for (int64_t i = 0; i < matrix.layout().span(); ++i) {
    matrix.set_bits(i, i % 2 == 0 ? static_cast<uint32_t>(hash(i)) & (2 * sign_bit(input) - 1) : 0);
  }
  matrix.set(0, -2);
  matrix.set(2, kInfinity);
  const Weights weights(problem, matrix);
  for (const double threshold : {0.0, 0x1p-140, 0x1.fffffep0, 2.0, 127.0, 128.0, 0x1p127, kInfinity}) {
    expect_listed(weights, static_cast<float>(threshold), 0);
  }
}

TEST(pre_checkin_list_entries, LongRowsAndManyRows) {
  for (const bool transpose : {false, true}) {
    Problem problem = linear_layer(Type::i8, 2, 8, 4200);
    problem.transpose_a = transpose;
    const Matrix matrix = Matrix::random(problem.a_layout(), Distribution::small_integers, 1);
    expect_listed(Weights(problem, strip_pruned(matrix, problem.a_lines())), 1, 1);
  }
}

// Rows 1 and 2 of four hold a 2 in their first column, and `row` holds a 1 in its last.
Weights make_three_entries(Type input, int64_t row) {
  Weights weights = SmallList::zeros(input);
  weights.host.set(weights.lines.offset(0, 1, 0), 2);
  weights.host.set(weights.lines.offset(0, 2, 0), 2);
  weights.host.set(weights.lines.offset(0, row, 15), 1);
  weights.buffer.write(weights.host.bytes());
  return weights;
}

// The row that differs comes before, with and after the first entry, and may have no room of its own.
TEST_EACH_INPUT(quick_list_entries, AnotherThresholdIsReported) {
  for (int row = 0; row < 4; ++row) {
    SCOPED_TRACE(row);
    const Weights weights = make_three_entries(input, row);
    const int base = row % 2;
    EXPECT_TRUE(CountedList(weights, 1, base, 2).is_rejected(0));
    EXPECT_TRUE(CountedList(weights, 0, base, 3).is_rejected(1));
    EXPECT_TRUE(CountedList(weights, 2, base, 1).is_rejected(1)) << "the offsets describe an empty list";
    EXPECT_FALSE(CountedList(weights, 1, base, 2).is_rejected(1.5)) << "both thresholds select the same entries";
  }
}

TEST(quick_list_entries, TooSmallAnNnzIsReported) {
  const Weights weights = make_three_entries(Type::f16, 3);
  for (const int nnz : {1, 2, 3, 4}) EXPECT_EQ(CountedList(weights, 0, 0, nnz).is_rejected(0), nnz < 3) << nnz;
  // A GPU has no element to write the marker to.
  EXPECT_EQ(CountedList(weights, 0, 0, 0).is_rejected(0), device().is_cpu());
  EXPECT_EQ(CountedList(weights, 2, 0, 0).is_rejected(0), device().is_cpu());
}

TEST(quick_list_entries, AnotherIndexBaseIsReported) {
  for (const int base : {0, 1}) {
    CountedList counted(make_three_entries(Type::f16, 3), 0, base, 4);
    counted.list.base = 1 - base;
    EXPECT_TRUE(counted.is_rejected(0)) << base;
  }
}

TEST(quick_entries, BadArgumentsAreRefused) {
  SKIP_ON_CUSPARSELT("it has none of these calls");
  const SmallList small(Type::f16, {1}, 0);
  const Structured matrix(small.weights.problem);
  EntryBuffers list(small.entries, Type::f16);
  const Buffer memory(4096, Type::i32);
  uint8_t* const room = memory.data();
  const auto compress = [&](void* scratch) {
    return status_of([&] { matrix.compress_entries(list, true, room, scratch, room + 4000); });
  };
  const auto count = [&](const Structured& of, float threshold) {
    return status_of([&] { of.count_entries(room, threshold, list, room + 4000); });
  };
  EXPECT_EQ(compress(nullptr), kInvalid);
  EXPECT_EQ(compress(room + 2050), kInvalid);
  EXPECT_EQ(compress(room + 4), kInvalid) << "the scratch lies in the target";
  EXPECT_EQ(status_of([&] { matrix.compress_entries(list, false, list.values.data(), room, room + 4000); }), kInvalid);
  EXPECT_EQ(status_of([&] { matrix.list_entries(list.values.data(), 0, list); }), kInvalid);
  EXPECT_EQ(count(matrix, -1), kInvalid);
  EXPECT_EQ(count(matrix, static_cast<float>(kNan)), kInvalid);
  EXPECT_EQ(count(Structured(linear_layer(Type::i8, 65536, 8, 65536)), 0), kUnsupported);
  Problem batched = small.weights.problem;
  batched.batches = 2;
  EXPECT_EQ(count(Structured(batched), 0), kUnsupported);
  list.count = -1;
  EXPECT_EQ(compress(room + 2048), kInvalid);
  list.count = 1;
  list.base = 2;
  EXPECT_EQ(compress(room + 2048), kInvalid);
}

}  // namespace
}  // namespace clients
