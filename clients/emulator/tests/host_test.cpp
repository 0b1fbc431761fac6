// The AMD backend's host code and the emulator's refusals, on three emulated devices: gfx942, gfx950 and gfx90a.
#include <gtest/gtest.h>

#include <array>
#include <fstream>
#include <iterator>
#include <string>
#include <thread>
#include <vector>

#include "common/shared_library.hpp"
#include "common/workload.hpp"
#include "emulator/error.hpp"

namespace clients {
namespace {

const SharedLibrary hip{"libamdhip64.so.6"};

void use_device(int ordinal) { ASSERT_EQ(hip.call("hipSetDevice", ordinal), 0); }

// A product whose buffers end with their data, on the current device.
struct Product : Workload {
  explicit Product(const Problem& of_problem)
      : Workload(of_problem, masked_operands(of_problem, Distribution::small_integers, 1), {.guarded = false}),
        plan(ours(), problem),
        compressed(plan.compressed_bytes(), problem.input, {.guarded = false}) {
    plan.compress(weights.data(), compressed.data());
  }

  void expect_right() const {
    d.poison();
    plan.multiply(arguments(compressed.data(), nullptr));
    const Verdict verdict = judge_sample(problem.m + problem.n);
    EXPECT_EQ(verdict.wrong, 0) << verdict.example << " with " << plan.info().kernel.name;
  }

  Plan plan;
  Buffer compressed;
};

Problem sized(int64_t m, int64_t n, int64_t k) {
  Problem problem;
  problem.m = m;
  problem.n = n;
  problem.k = k;
  return problem;
}

TEST(Devices, EachThreadRunsOnItsCurrentOne) {
  std::vector<std::jthread> threads;
  for (const int ordinal : {1, 0, 1, 0}) {
    threads.emplace_back([=] {
      use_device(ordinal);
      EXPECT_STREQ(device().arch, ordinal == 0 ? "gfx942" : "gfx950");
      Product(sized(40, 24, 256)).expect_right();
    });
  }
}

TEST(Devices, APlanIsRefusedOnAnotherArchitecture) {
  use_device(0);
  const Product product(sized(16, 16, 64));
  use_device(1);
  try {
    product.plan.multiply(product.arguments(product.compressed.data(), nullptr));
    ADD_FAILURE() << "it ran";
  } catch (const Refusal& refusal) {
    EXPECT_EQ(refusal.status(), HIPSPARSE_STATUS_ARCH_MISMATCH);
  }
  use_device(0);
  product.expect_right();
}

TEST(Devices, AChipWithoutKernelsIsAMismatch) {
  use_device(2);
  hipsparseLtHandle_t handle;
  EXPECT_EQ(hipsparseLtInit(&handle), HIPSPARSE_STATUS_ARCH_MISMATCH);
  use_device(0);
}

// The emulator's memory is the host's, so the CPU backend can read the same weights.
TEST(Compress, GivesTheCpuBackendsBytes) {
  Library cpu;
  ASSERT_EQ(hipsparseLtExtInitWithBackend(&cpu.handle, "cpu"), HIPSPARSE_STATUS_SUCCESS);
  for (const Type type : {Type::bf16, Type::i8, Type::e4m3_fnuz}) {
    for (const bool transposed : {false, true}) {
      Problem problem = sized(77, 8, 328);
      problem.input = type;
      problem.c_type = problem.d_type = Type::bf16;
      problem.transpose_a = transposed;
      problem.batches = 2;
      const Product product(problem);
      Bytes expected(product.compressed.size());
      Plan(cpu, problem).compress(product.weights.data(), expected.data());
      EXPECT_EQ(product.compressed.read(), expected) << describe(problem);
    }
  }
}

// No row may read a byte beyond an operand, however little of a wide load the last line fills.
TEST(Kernels, StayInsideOperandsAtEveryRemainderOfTheDepth) {
  std::vector<Problem> problems = {sized(3, 2, 8), sized(1, 2, 40), sized(17, 9, 1048)};
  for (int64_t remainder = 0; remainder < 128; remainder += 8) problems.push_back(sized(9, 3, 512 + remainder));
  for (const Type type : {Type::f16, Type::i8, Type::f32}) {
    for (const int layout : {0, 1, 2, 3}) {
      for (Problem problem : problems) {
        problem.input = type;
        if (type == Type::f32) problem.c_type = problem.d_type = type;
        problem.transpose_a = (layout & 1) != 0;
        problem.transpose_b = (layout & 2) != 0;
        Product product(problem);
        for (int id = 1; id <= product.plan.count_kernels(); ++id) {
          product.plan.set(HIPSPARSELT_MATMUL_ALG_CONFIG_ID, id);
          product.expect_right();
        }
      }
    }
  }
}

// 6144 rows make 192 whole tiles of 32, which would leave a third of the compute units idle.
TEST(Kernels, AreRightWithShortenedTiles) {
  for (const int64_t rows : {2999, 6144, 12001}) {
    Product product(sized(rows, 20, 72));
    for (int id = 0; id <= product.plan.count_kernels(); ++id) {
      product.plan.set(HIPSPARSELT_MATMUL_ALG_CONFIG_ID, id);
      if (product.plan.info().kernel.tileRows < 192) product.expect_right();
    }
  }
}

// The emulator touches only the start of a huge allocation, so this costs no memory.
TEST(Kernels, ReachColumnsThatLieMoreThan4GiBApart) {
  constexpr int64_t kLeadingDimension = (int64_t{1} << 31) + 8;
  const Product near(sized(16, 2, 512));
  Problem problem = near.problem;
  problem.b.ld_padding = kLeadingDimension - problem.k;
  const size_t column_bytes = 2 * problem.k;
  auto* far = static_cast<uint8_t*>(runtime().allocate(2 * kLeadingDimension + column_bytes, false));
  for (const size_t column : {0, 1}) {
    runtime().copy(far + column * 2 * kLeadingDimension, near.dense.data() + column * column_bytes, column_bytes,
                   Runtime::Direction::on_device, nullptr);
  }
  Plan plan(ours(), problem);
  Arguments arguments = near.arguments(near.compressed.data(), nullptr);
  arguments.dense = far;
  for (int id = 0; id <= plan.count_kernels(); ++id) {
    plan.set(HIPSPARSELT_MATMUL_ALG_CONFIG_ID, id);
    near.d.poison();
    plan.multiply(arguments);
    EXPECT_EQ(near.judge_sample(64).wrong, 0) << plan.info().kernel.name;
  }
  runtime().release(far);
}

TEST(Emulator, RefusesWhatTheCodeObjectWould) {
  std::ifstream file(GFX942_CODE_OBJECT, std::ios::binary);
  const std::string image(std::istreambuf_iterator<char>(file), {});
  void* module = nullptr;
  void* kernel = nullptr;
  use_device(1);
  EXPECT_EQ(hip.call("hipModuleLoadData", &module, image.data()), emulator::hipErrorNoBinaryForGpu);
  use_device(0);
  ASSERT_EQ(hip.call("hipModuleLoadData", &module, image.data()), 0);
  EXPECT_EQ(hip.call("hipModuleGetFunction", &kernel, module, "spmm_f64"), emulator::hipErrorNotFound);
  ASSERT_EQ(hip.call("hipModuleGetFunction", &kernel, module, "reduce_f16"), 0);

  // Zeros describe an output with no rows, so a launch that is accepted has nothing to do.
  std::array<uint64_t, 128> argument{};
  const auto launch = [&](unsigned threads, void** parameters, void** extra) {
    return hip.call("hipModuleLaunchKernel", kernel, 1U, 1U, 1U, threads, 1U, 1U, 0U, Stream{}, parameters, extra);
  };
  void* parameters[] = {argument.data()};
  size_t wrong_size = 8;
  void* extra[] = {reinterpret_cast<void*>(1), argument.data(), reinterpret_cast<void*>(2), &wrong_size,
                   reinterpret_cast<void*>(3)};
  EXPECT_EQ(launch(256, parameters, nullptr), 0);
  EXPECT_EQ(launch(512, parameters, nullptr), emulator::hipErrorInvalidConfiguration);
  EXPECT_EQ(launch(256, nullptr, extra), emulator::hipErrorInvalidValue);
  use_device(1);
  EXPECT_EQ(launch(256, parameters, nullptr), emulator::hipErrorInvalidDevice);
  use_device(0);
}

}  // namespace
}  // namespace clients

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  clients::open_runtime("amd", 0);
  return RUN_ALL_TESTS();
}
