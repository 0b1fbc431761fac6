// What the CPU backend's blocking and threads could get wrong, at sizes that cross the edges of its blocks.
#include <omp.h>
#include <unistd.h>

#include <cstdlib>

#include "common/sparsity.hpp"
#include "harness.hpp"

namespace clients {
namespace {

#define SKIP_UNLESS_CPU() \
  if (!device().is_cpu()) GTEST_SKIP() << "only for the CPU backend"

// Puts the team's size back when it ends.
class TeamSizeGuard {
 public:
  TeamSizeGuard() = default;
  TeamSizeGuard(const TeamSizeGuard&) = delete;
  TeamSizeGuard& operator=(const TeamSizeGuard&) = delete;
  ~TeamSizeGuard() { omp_set_num_threads(original_); }

 private:
  int original_ = omp_get_max_threads();
};

// Every kernel must be right, and give the same bits on any number of threads.
void expect_same_on_any_team(const Problem& problem) {
  const TeamSizeGuard guard;
  Trial trial(problem, masked_operands(problem, Distribution::gaussian, 1));
  for (int id = 1; id < trial.plan.get(HIPSPARSELT_MATMUL_ALG_CONFIG_MAX_ID); ++id) {
    trial.configure(id);
    omp_set_num_threads(1);
    ASSERT_TRUE(trial.run());
    const Bytes alone = trial.verified;
    for (const int threads : {2, 5}) {
      omp_set_num_threads(threads);
      ASSERT_TRUE(trial.run());
      EXPECT_TRUE(trial.verified == alone) << trial.plan.info().kernel.name << " on " << threads << " threads";
    }
  }
}

TEST_EACH_INPUT(pre_checkin_cpu, BlockEdgesOnAnyNumberOfThreads) {
  SKIP_UNLESS_CPU();
  unsigned turn = static_cast<unsigned>(input);
  for (Problem problem : {linear_layer(input, 4133, 3, 136), linear_layer(input, 19, 530, 1096),
                          linear_layer(input, 290, 70, 3144), linear_layer(input, 5, 3, 99080)}) {
    const Type sum = input == Type::i8 ? Type::i32 : Type::f32;  // shows every bit
    set_outputs(problem, {sum, sum});
    for (const unsigned weights_layout : {0, 1}) {
      set_layout(problem, weights_layout | (hash(++turn) & 6));
      expect_same_on_any_team(problem);
    }
  }
}

// Each width of a group of columns is a function of its own.
TEST_EACH_INPUT(pre_checkin_cpu, EveryGroupWidth) {
  SKIP_UNLESS_CPU();
  for (int columns = 1; columns <= 17; ++columns) expect_same_on_any_team(linear_layer(input, 21, columns, 264));
}

// The pauses straddle the time after which an idle worker blocks, and the team grows and shrinks.
TEST(pre_checkin_cpu, BackToBackAndDelayedCallsOnAChangingTeam) {
  SKIP_UNLESS_CPU();
  const TeamSizeGuard guard;
  Trial trial(linear_layer(Type::f16, 520, 40, 1024));
  ASSERT_TRUE(trial.run());
  const Bytes expected = trial.d.read();
  for (int call = 0; call < 300; ++call) {
    omp_set_num_threads(2 + call % 5);
    trial.d.poison();
    if (call % 3 == 0) usleep(2500 + 3 * call);
    trial.plan.multiply(trial.arguments());
    ASSERT_TRUE(trial.d.read() == expected) << "call " << call;
  }
}

// As a worker of Python's multiprocessing does.
TEST(pre_checkin_cpu, AChildForkedAfterAThreadedProductCanMultiply) {
  SKIP_UNLESS_CPU();
  const TeamSizeGuard guard;
  omp_set_num_threads(2);
  Trial trial(linear_layer(Type::f16, 520, 40, 1024));
  ASSERT_TRUE(trial.run());
  const auto run_again = [&] {
    constexpr unsigned kSecondsUntilHung = 30;
    alarm(kSecondsUntilHung);
    trial.d.poison();
    trial.plan.multiply(trial.arguments());
    omp_set_num_threads(1);  // for the test's own loops
    std::_Exit(trial.verify() ? EXIT_SUCCESS : EXIT_FAILURE);
  };
  testing::GTEST_FLAG(death_test_style) = "fast";  // a bare fork
  EXPECT_EXIT(run_again(), testing::ExitedWithCode(EXIT_SUCCESS), "");
}

TEST_EACH_INPUT(pre_checkin_cpu, PruningAcrossBlockEdges) {
  SKIP_UNLESS_CPU();
  for (Problem problem : {linear_layer(input, 4133, 8, 72), linear_layer(input, 5, 8, 66056)}) {
    for (const unsigned weights_layout : {0, 1}) {
      set_layout(problem, weights_layout);
      const Matrix matrix = Matrix::random(problem.sparse_layout(), Distribution::gaussian, 1);
      const Buffer weights(matrix);
      Plan(ours(), problem).prune(weights.data(), weights.data(), HIPSPARSELT_PRUNE_SPMMA_STRIP);
      EXPECT_TRUE(weights.read() == strip_pruned(matrix, problem.sparse_lines()).bytes()) << describe(problem);
    }
  }
}

}  // namespace
}  // namespace clients
