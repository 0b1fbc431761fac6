// Zero tokens, rows or batches succeed and do nothing, with NULL for every empty tensor.
#include "common/structured.hpp"
#include "harness.hpp"

namespace clients {
namespace {

// Leading dimensions are tight, so they are 0 wherever the contiguous extent is.
std::vector<Problem> make_empty_problems() {
  std::vector<Problem> problems;
  for (unsigned layout = 0; layout < 16; ++layout) {
    for (const auto [m, n, k, batches] :
         {std::array{0, 32, 64, 1}, {32, 0, 64, 1}, {0, 0, 64, 2}, {32, 32, 64, 0}, {0, 0, 0, 1}, {32, 0, 0, 1}}) {
      Problem problem = linear_layer(Type::f16, m, n, k);
      problem.batches = batches;
      set_layout(problem, layout);
      problems.push_back(problem);
    }
  }
  return problems;
}

// The value that `call` leaves in a device int.
int get_flag_after(const std::function<void(uint8_t*)>& call) {
  const Buffer flag(sizeof(int), Type::i32);
  call(flag.data());
  return read_int(flag);
}

TEST(smoke_empty, PlanMatmulAndSearch) {
  const Buffer d(256, Type::f16);
  const Bytes before = d.read();
  for (Problem problem : make_empty_problems()) {
    problem.alpha_vector = true;
    problem.alignment = 2;
    SCOPED_TRACE(describe(problem));
    Plan plan(ours(), problem);
    for (const int id : {0, plan.get(HIPSPARSELT_MATMUL_ALG_CONFIG_MAX_ID) - 1}) {
      plan.set(HIPSPARSELT_MATMUL_ALG_CONFIG_ID, id);
      plan.plan_again();
      EXPECT_EQ(plan.get(HIPSPARSELT_MATMUL_SPLIT_K), 1);
      EXPECT_EQ(plan.workspace_bytes(), 0U);
      EXPECT_STREQ(plan.info().kernel.name, "none");
      plan.multiply({});
      plan.search({});
      plan.multiply({.d = d.data()});
      EXPECT_EQ(plan.get(HIPSPARSELT_MATMUL_ALG_CONFIG_ID), id);
    }
  }
  EXPECT_TRUE(d.read() == before);
}

TEST(smoke_empty, APlanOfZeroTokensStillCompresses) {
  Trial trial(small_problem());
  Problem problem = trial.problem;
  problem.n = 0;
  const Plan plan(ours(), problem);
  ASSERT_EQ(plan.compressed_bytes(), trial.compressed.size());
  trial.compressed.poison();
  plan.compress(trial.weights.data(), trial.compressed.data());
  EXPECT_TRUE(trial.run());
}

TEST(smoke_empty, WeightCalls) {
  for (const Problem& problem : make_empty_problems()) {
    if (problem.sparse_layout().span() != 0) continue;
    SCOPED_TRACE(describe(problem));
    Plan plan(ours(), problem);
    for (const bool by_descriptor : {false, true}) {
      plan.by_descriptor = by_descriptor;
      EXPECT_EQ(plan.compressed_bytes(), 0U);
      plan.prune(nullptr, nullptr, HIPSPARSELT_PRUNE_SPMMA_TILE);
      plan.compress(nullptr, nullptr);
      EXPECT_EQ(get_flag_after([&](void* flag) { plan.check(nullptr, flag); }), 0);
      EXPECT_EQ(status_of([&] { plan.check(nullptr, nullptr); }), kInvalid);
    }
    const Structured matrix(problem);
    EXPECT_EQ(matrix.plain_bytes(), 0U);
    matrix.decompress(nullptr, matrix.layout, nullptr);
    matrix.export_plain(nullptr, nullptr);
    matrix.prune_and_compress(nullptr, nullptr, nullptr, nullptr);
    EXPECT_EQ(get_flag_after([&](void* flag) { matrix.import_plain(nullptr, nullptr, flag); }), 0);
  }
}

TEST(smoke_empty, CsrAndCoo) {
  SKIP_ON_CUSPARSELT("its format is private");
  for (const Problem& problem : make_empty_problems()) {
    if (problem.sparse_layout().span() != 0 || problem.batches > 1) continue;
    SCOPED_TRACE(describe(problem));
    const Structured matrix(problem);
    EXPECT_EQ(matrix.entries_scratch_bytes(), 0U);
    for (const int base : {0, 1}) {
      EntryBuffers list(matrix.layout.rows, 0, base, problem.input);
      EXPECT_EQ(get_flag_after([&](void* nnz) { matrix.count_entries(nullptr, 0, list, nnz); }), 0);
      const Matrix offsets({Type::i32, matrix.layout.rows + 1, 1, false, matrix.layout.rows + 1}, list.offsets.read());
      for (int64_t row = 0; row <= matrix.layout.rows; ++row) ASSERT_EQ(offsets.value(row), base);
      matrix.list_entries(nullptr, 0, list);
      for (const bool as_csr : {false, true}) {
        EXPECT_EQ(
            get_flag_after([&](void* faults) { matrix.compress_entries(list, as_csr, nullptr, nullptr, faults); }), 0);
      }
      list.offsets = {};
      EXPECT_EQ(get_flag_after([&](void* nnz) { matrix.count_entries(nullptr, 0, list, nnz); }), 0);
    }
    const EntryBuffers one_entry(matrix.layout.rows, 1, 0, problem.input);
    const Buffer faults(sizeof(int), Type::i32);
    EXPECT_EQ(status_of([&] { matrix.compress_entries(one_entry, true, nullptr, nullptr, faults.data()); }), kInvalid);
  }
}

}  // namespace
}  // namespace clients
