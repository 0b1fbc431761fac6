// How the hopper backend uses NVIDIA's driver, on a stand-in whose matmul kernels do nothing.
#include <gtest/gtest.h>

#include "common/workload.hpp"
#include "compat/mock/driver_state.hpp"

namespace clients {
namespace {

struct Layer {
  Layer(Type input, int64_t token_count, bool fast_accumulation = false) {
    problem.m = 128;
    problem.n = token_count;
    problem.k = 4096;
    problem.input = input;
    problem.c_type = problem.d_type = Type::bf16;
    problem.fast_accumulation = fast_accumulation;
    plan.emplace(ours(), problem);
    compressed = Buffer(plan->compressed_bytes(), input);
    dense = Buffer(problem.b_layout());
    d = Buffer(problem.d_layout());
  }

  [[nodiscard]] Arguments get_arguments() const {
    return {&problem.alpha, &problem.beta, compressed.data(), dense.data(), d.data(), d.data()};
  }
  void multiply(Stream stream = nullptr) const { plan->multiply(get_arguments(), stream); }

  Problem problem;
  std::optional<Plan> plan;
  Buffer compressed;
  Buffer dense;
  Buffer d;
};

TEST(FailedLoad, LaterCallsSucceedAndNoLibraryLeaks) {
  const Layer layer(Type::bf16, 16);
  const int library_count = mock_driver_state.live_library_count;
  mock_driver_state.is_out_of_memory = true;
  for (int attempt = 0; attempt < 3; ++attempt) EXPECT_THROW(layer.multiply(), Refusal);
  EXPECT_EQ(mock_driver_state.live_library_count, library_count);
  mock_driver_state.is_out_of_memory = false;
  EXPECT_NO_THROW(layer.multiply());
}

TEST(Initialize, LeavesNoKernelToLoad) {
  hipsparseLtInitialize();
  mock_driver_state.is_out_of_memory = true;
  for (const Type input : {Type::bf16, Type::i8, Type::e4m3, Type::e5m2}) {
    for (const bool fast_accumulation : {false, true}) {
      Layer layer(input, 16, fast_accumulation);
      for (int id = 0; id < layer.plan->get(HIPSPARSELT_MATMUL_ALG_CONFIG_MAX_ID); ++id) {
        layer.plan->set(HIPSPARSELT_MATMUL_ALG_CONFIG_ID, id);
        ASSERT_NO_THROW(layer.multiply()) << layer.plan->info().kernel.name;
      }
    }
  }
}

TEST(GreenContext, EveryConfigurationRunsAndTheWholeDeviceKeepsItsKernel) {
  auto* const green_stream = reinterpret_cast<Stream>(MockDriverState::kGreenStream);
  Layer layer(Type::bf16, 16);
  for (int id = 0; id < layer.plan->get(HIPSPARSELT_MATMUL_ALG_CONFIG_MAX_ID); ++id) {
    layer.plan->set(HIPSPARSELT_MATMUL_ALG_CONFIG_ID, id);
    ASSERT_NO_THROW(layer.multiply(green_stream)) << layer.plan->info().kernel.name;
  }
  layer.plan->set(HIPSPARSELT_MATMUL_ALG_CONFIG_ID, 0);
  layer.multiply();
  EXPECT_GT(mock_driver_state.last_cluster_size, MockDriverState::kGreenMaxClusterSize);
  EXPECT_NO_THROW(layer.plan->search(layer.get_arguments(), green_stream));
}

// While any stream is being captured, another thread's cuCtxSynchronize fails.
TEST(Search, CapturesNoStream) {
  Layer layer(Type::bf16, 16);
  layer.plan->search(layer.get_arguments());
  EXPECT_EQ(mock_driver_state.capture_count, 0);
}

TEST(Format, HasCusparseltsSizeWithoutNvidiasLibrary) {
  hipsparseLtHandle_t handle;
  hipsparseLtMatDescriptor_t matrix;
  size_t size = 0;
  size_t scratch_size = 0;
  require(hipsparseLtExtInitWithFormat(&handle, HIPSPARSELT_EXT_FORMAT_CUSPARSELT), "InitWithFormat");
  describe_matrix(ours(), &matrix, {Type::f16, 96, 160, true, 160, 96 * 160, 1}, true);
  require(hipsparseLtSpMMACompressedSize2(&handle, &matrix, &size, &scratch_size), "CompressedSize2");
  EXPECT_EQ(size, 96 * 160 + 128 * 160 / 8);
}

}  // namespace
}  // namespace clients

int main(int argc, char** argv) {
  clients::open_runtime("hopper", 0);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
