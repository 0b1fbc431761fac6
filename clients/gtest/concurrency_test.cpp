// Streams, graphs and threads.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <deque>
#include <future>
#include <iostream>

#include "harness.hpp"

namespace clients {
namespace {

// The default, and then rows from all over the table with and without a split.
void for_some_configurations(Trial& trial, const std::function<void()>& visit) {
  visit();
  const int count = trial.plan.get(HIPSPARSELT_MATMUL_ALG_CONFIG_MAX_ID);
  for (int id = 1; id < count && !testing::Test::HasFailure(); id += 1 + count / 12) {
    trial.configure(id, 1 + id % 3);
    visit();
  }
}

// Runs `overwrite(0)` and `overwrite(1)` in turn, each followed at once by the product, and expects the D of that turn.
// A graph leaves no gap between the launches, so a product that starts early, or reads late, meets the other data.
void expect_ordered(Trial& trial, const std::array<Bytes, 2>& expected,
                    const std::function<void(int, Stream)>& overwrite) {
  constexpr int kRounds = 6;
  const OwnedStream stream = runtime().create_stream();
  for_some_configurations(trial, [&] {
    std::array<Buffer, kRounds> results;
    for (Buffer& result : results) result = Buffer(trial.problem.d_layout());
    const auto enqueue = [&](Stream on) {
      for (int round = 0; round < kRounds; ++round) {
        overwrite(round % 2, on);
        Arguments arguments = trial.arguments();
        arguments.d = results[round].data();
        trial.plan.multiply(arguments, on);
      }
    };
    for (const Replay& replay : {Replay(enqueue), runtime().capture(stream.get(), enqueue, true)}) {
      replay(stream.get());
      runtime().synchronize(stream.get());
      for (int round = 0; round < kRounds; ++round) {
        EXPECT_TRUE(results[round].read() == expected[round % 2])
            << trial.plan.info().kernel.name << ", round " << round;
        results[round].poison();
      }
    }
  });
}

TEST(pre_checkin_streams, MatmulStraightAfterTheKernelThatWroteItsWeights) {
  SKIP_WITHOUT_GPU("only there do launches overlap");
  for (const int64_t tokens : {8, 264}) {
    const Problem problem = linear_layer(Type::bf16, 1024, tokens, 2048);
    Trial trial(problem);
    Operands other_operands = masked_operands(problem, Distribution::small_integers, 2);
    other_operands.b = trial.host.b;
    Trial other(problem, other_operands);
    ASSERT_TRUE(trial.run());
    ASSERT_TRUE(other.run());
    expect_ordered(trial, {trial.verified, other.verified}, [&](int turn, Stream stream) {
      trial.plan.compress((turn == 0 ? trial : other).weights.data(), trial.compressed.data(), stream);
    });
  }
}

TEST(pre_checkin_streams, MatmulStraightAfterTheKernelThatWroteItsInput) {
  SKIP_WITHOUT_GPU("only there do launches overlap");
  for (const int64_t tokens : {8, 264}) {
    Problem first_layer = linear_layer(Type::bf16, 1024, tokens, 2048);
    first_layer.activation = {Activation::Kind::clipped_relu, 0, 2};
    const Problem second_layer = linear_layer(Type::bf16, 512, tokens, first_layer.m);
    std::deque<Trial> producers;
    std::deque<Trial> consumers;
    for (const uint64_t seed : {1, 2}) {
      ASSERT_TRUE(producers.emplace_back(first_layer, seed).run());
      Operands operands = masked_operands(second_layer, Distribution::small_integers, 3);
      operands.b = Matrix(second_layer.b_layout(), producers.back().verified);
      ASSERT_TRUE(consumers.emplace_back(second_layer, operands).run());
    }
    expect_ordered(consumers[0], {consumers[0].verified, consumers[1].verified}, [&](int turn, Stream stream) {
      Arguments arguments = producers[turn].arguments();
      arguments.d = consumers[0].dense.data();
      producers[turn].plan.multiply(arguments, stream);
    });
  }
}

// Whatever the kernels keep in the workspace must be reset on the stream, not counted on the host.
TEST(pre_checkin_streams, AGraphCanBeReplayed) {
  SKIP_ON_THE_CPU("it captures a graph");
  Trial trial(linear_layer(Type::f16, 520, 40, 4096));
  const OwnedStream stream = runtime().create_stream();
  for_some_configurations(trial, [&] {
    const Replay replay =
        runtime().capture(stream.get(), [&](Stream on) { trial.plan.multiply(trial.arguments(), on); }, true);
    for (int i = 0; i < 3; ++i) {
      trial.d.poison();
      if (i == 2) trial.workspace.poison();
      replay(stream.get());
      EXPECT_TRUE(trial.verify(stream.get())) << "replay " << i;
    }
  });
}

TEST(pre_checkin_streams, FirstUseInsideACapture) {
  SKIP_ON_THE_CPU("it captures a graph");
  std::string program = "/proc/self/exe";
  std::string flag = kFirstUseFlag;
  std::string backend = device().backend;
  const std::array<char*, 4> arguments = {program.data(), flag.data(), backend.data(), nullptr};
  pid_t child = 0;
  int status = -1;
  ASSERT_EQ(posix_spawn(&child, program.c_str(), nullptr, nullptr, arguments.data(), environ), 0);
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

TEST(pre_checkin_streams, SearchIsRefusedUnderCaptureAndLeavesItIntact) {
  SKIP_ON_THE_CPU("it captures a graph");
  Trial trial(linear_layer(Type::f16, 64, 32, 128));
  const OwnedStream stream = runtime().create_stream();
  const auto enqueue = [&](Stream on) {
    EXPECT_EQ(status_of([&] { trial.plan.search(trial.arguments(), on); }), kUnsupported);
    trial.plan.multiply(trial.arguments(), on);
  };
  const Replay replay = runtime().capture(stream.get(), enqueue, true);
  replay(stream.get());
  EXPECT_TRUE(trial.verify(stream.get()));
}

// The threads have never touched the GPU's runtime. Half share one plan; the others plan anew for each call, each with
// a handle of its own, as PyTorch does.
TEST(pre_checkin_streams, ManyThreadsAndStreamsAtOnce) {
  constexpr int kThreads = 8;
  const int repeats = device().is_real_gpu() ? 50 : 2;
  const Problem problem =
      device().is_real_gpu() ? linear_layer(Type::bf16, 1024, 24, 2048) : linear_layer(Type::bf16, 96, 24, 512);
  std::deque<Trial> trials;
  std::vector<OwnedStream> streams;
  for (int i = 0; i < kThreads; ++i) {
    trials.emplace_back(problem, i);
    streams.push_back(runtime().create_stream());
  }
  const auto work = [&](int i) {
    const Library own;
    for (int repeat = 0; repeat < repeats; ++repeat) {
      if (i % 2 == 0) {
        trials[0].plan.multiply(trials[i].arguments(), streams[i].get());
      } else {
        Plan(own, problem).multiply(trials[i].arguments(), streams[i].get());
      }
    }
  };
  std::array<std::future<void>, kThreads> threads;
  for (int i = 0; i < kThreads; ++i) threads[i] = std::async(std::launch::async, work, i);
  for (int i = 0; i < kThreads; ++i) {
    threads[i].get();
    EXPECT_TRUE(trials[i].verify(streams[i].get())) << "thread " << i;
  }
}

// Blocks that wait for each other would hang if another kernel held some of the compute units.
TEST(pre_checkin_streams, TwoLargeProductsShareTheGpu) {
  SKIP_WITHOUT_GPU("only there do two kernels run at once");
  for (const int64_t tokens : {16, 328, 2056}) {
    const Problem problem = linear_layer(Type::bf16, 5000, tokens, 8192);
    Trial first(problem, periodic_operands(problem, Distribution::small_integers, 1));
    Trial second(problem, periodic_operands(problem, Distribution::small_integers, 2));
    const std::array streams = {runtime().create_stream(), runtime().create_stream()};
    for_some_configurations(first, [&] {
      first.d.poison();
      second.d.poison();
      for (int i = 0; i < 4; ++i) {
        first.plan.multiply(first.arguments(), streams[0].get());
        second.plan.multiply(second.arguments(), streams[1].get());
      }
      for (const OwnedStream& stream : streams) runtime().synchronize(stream.get());
      for (const Trial* trial : {&first, &second}) {
        const Verdict verdict = trial->judge_sample(48);
        EXPECT_EQ(verdict.wrong, 0) << verdict.example << " beside " << first.plan.info().kernel.name;
      }
    });
  }
}

TEST(HMM_matmul, ManagedMemory) {
  SKIP_ON_THE_CPU("it needs managed memory");
  Problem problem = linear_layer(Type::f16, 136, 72, 520);
  set_epilogue(problem, 11);
  EXPECT_TRUE(Trial(problem, 1, {.managed = true}).run());
}

}  // namespace

int first_use_under_capture(const char* backend) {
  open_runtime(backend, 0);
  const Problem problem = linear_layer(Type::bf16, 256, 16, 1024);
  const Workload work(problem, periodic_operands(problem, Distribution::small_integers, 1));
  // Nothing may be allocated during the capture, and nothing may be asked of the library before it.
  const Buffer compressed(work.weights.size(), problem.input);
  const Buffer workspace(size_t{256} << 20, Type::i8);
  const Buffer invalid(sizeof(int), Type::i32);
  const OwnedStream stream = runtime().create_stream();
  const auto enqueue = [&](Stream on) {
    const Plan plan(ours(), problem);
    plan.prune(work.weights.data(), work.weights.data(), HIPSPARSELT_PRUNE_SPMMA_STRIP, on);
    plan.check(work.weights.data(), invalid.data(), on);
    plan.compress(work.weights.data(), compressed.data(), on);
    plan.multiply(work.arguments(compressed.data(), workspace.data()), on);
  };
  const Replay replay = runtime().capture(stream.get(), enqueue, true);
  replay(stream.get());
  runtime().synchronize(stream.get());
  const Verdict verdict = work.judge_sample(problem.m);
  if (verdict.wrong > 0) std::cerr << verdict.example << '\n';
  return verdict.wrong == 0 && invalid.read() == Bytes(sizeof(int), 0) ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace clients
