#include "backends/hopper/launch.hpp"

#include <array>

#include "backends/gpu/gpu_device.hpp"
#include "backends/hopper/binding.hpp"
#include "backends/hopper/driver.hpp"
#include "backends/hopper/pack_arguments.hpp"
#include "backends/hopper/scheduler.hpp"

namespace hipsparselt::hopper {
namespace {

struct Grid {
  int64_t clusters = 1;
  int threads = 0;
  int shared_bytes = 0;
  std::array<int, 3> cluster = {1, 1, 1};
};

// Every kernel may start before the previous one has ended, and waits for it itself.
struct Configuration {
  std::array<CUlaunchAttribute, 2> attributes{};
  CUlaunchConfig launch{};

  Configuration(const Grid& grid, Stream stream, bool as_clusters) {
    const auto [x, y, z] = grid.cluster;
    attributes[0].id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    attributes[0].value.programmaticStreamSerializationAllowed = 1;
    attributes[1].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    attributes[1].value.clusterDim = {static_cast<unsigned>(x), static_cast<unsigned>(y), static_cast<unsigned>(z)};
    launch = {.gridDimX = static_cast<unsigned>(grid.clusters * x),
              .gridDimY = static_cast<unsigned>(y),
              .gridDimZ = static_cast<unsigned>(z),
              .blockDimX = static_cast<unsigned>(grid.threads),
              .blockDimY = 1,
              .blockDimZ = 1,
              .sharedMemBytes = static_cast<unsigned>(grid.shared_bytes),
              .hStream = static_cast<CUstream>(stream),
              .attrs = attributes.data(),
              .numAttrs = as_clusters ? 2U : 1U};
  }
  Configuration(const Configuration&) = delete;
};

void launch(CUkernel kernel, const Grid& grid, const void* arguments, Stream stream) {
  require_countable(grid.clusters * grid.cluster[0]);
  const Configuration configuration(grid, stream, grid.cluster != std::array{1, 1, 1});
  void* parameter = const_cast<void*>(arguments);
  expect_success(
      driver().cuLaunchKernelEx(&configuration.launch, reinterpret_cast<CUfunction>(kernel), &parameter, nullptr),
      "launch a kernel");
}

int64_t packed_pitch(const Problem& problem) {
  return round_up<int64_t>(problem.sparse.depth, kLineBytes / bytes_of(problem.sparse.type));
}

}  // namespace

size_t packed_dense_bytes(const Problem& problem) {
  return packed_pitch(problem) * problem.columns * dense_batches(problem) * bytes_of(problem.sparse.type) + kLineBytes;
}

Product pack_dense(CUkernel kernel, const Product& product) {
  const Problem& problem = product.problem;
  const int64_t pitch = packed_pitch(problem);
  const int32_t batches = dense_batches(problem);
  PackArguments arguments;
  arguments.packed = {pitch, 1, batches == 1 ? 0 : pitch * problem.columns};
  gpu::PreparationArguments& source = arguments.source;
  source.weights = {{problem.columns, problem.sparse.depth, batches, problem.sparse.type, problem.dense.row == 1},
                    {problem.dense.column, problem.dense.row, problem.dense.batch}};
  source.in = product.dense;
  source.out = reinterpret_cast<void*>(round_up(reinterpret_cast<uintptr_t>(product.workspace), kLineBytes));
  source.coverage = gpu::cover_for_packing(source.weights.shape);
  launch(kernel,
         {int64_t{source.coverage.inner_blocks} * source.coverage.outer_blocks * batches, gpu::kPreparationThreads},
         &arguments, product.stream);

  Product packed = product;
  packed.dense = source.out;
  packed.problem.dense = {1, pitch, arguments.packed.batch};
  return packed;
}

int count_active_clusters(CUkernel kernel, int size, int shared_bytes, bool is_partition) {
  const Configuration configuration(
      {.threads = kWarpgroupThreads, .shared_bytes = shared_bytes, .cluster = {size, 1, 1}}, nullptr, true);
  CUfunction function = nullptr;
  expect_success(driver().cuKernelGetFunction(&function, kernel), "load a kernel");
  // The driver documents this query as the limit of a green context.
  int max_size = 0;
  if (is_partition &&
      (driver().cuOccupancyMaxPotentialClusterSize(&max_size, function, &configuration.launch) != CUDA_SUCCESS ||
       size > max_size)) {
    return 0;
  }
  int count = 0;
  // A slice of a GPU refuses the sizes that it cannot hold.
  const CUresult result = driver().cuOccupancyMaxActiveClusters(&count, function, &configuration.launch);
  return result == CUDA_SUCCESS ? count : 0;
}

void launch_spmm(CUkernel kernel, const TileShape& tile, const Schedule& schedule, const CompressedLayout& layout,
                 const Product& product) {
  const SpmmArguments arguments = bind_spmm(tile, schedule, layout, product);
  launch(kernel,
         {schedule.clusters,
          tile.threads(),
          schedule.shared_bytes,
          {schedule.cluster_rows, schedule.cluster_columns, schedule.split}},
         &arguments, product.stream);
}

void launch_gather(CUkernel kernel, int split, const CompressedLayout& layout, const Product& product) {
  const Problem& problem = product.problem;
  const GatherArguments arguments{.problem = problem,
                                  .layout = layout,
                                  .sparse = product.sparse,
                                  .dense = product.dense,
                                  .tiles_down = ceil_div<uint32_t>(problem.sparse.rows, kBlockRows),
                                  .tiles_across = ceil_div<uint32_t>(problem.columns, kGatherColumns),
                                  .epilogue = product.epilogue};
  launch(kernel,
         {int64_t{arguments.tiles_down} * arguments.tiles_across * problem.batches, split * kWarpgroupThreads,
          split * kGatherPartBytes},
         &arguments, product.stream);
}

void launch_cusparselt_compress(CUkernel kernel, gpu::PreparationArguments arguments, Stream stream) {
  const SparseShape& shape = arguments.weights.shape;
  const gpu::Arrangement::Place patches = kCusparseltCompressThreads.size();
  const int64_t k_blocks =
      ceil_div(arguments.layout.described_depth(), patches.depth * gpu::kLongRunBytes / bytes_of(shape.type));
  const int64_t row_blocks = arguments.layout.described_rows(shape.rows) / (patches.row * gpu::kPatchRows);
  arguments.coverage = {kCusparseltCompressThreads, true, static_cast<uint32_t>(k_blocks),
                        static_cast<uint32_t>(row_blocks)};
  launch(kernel, {k_blocks * row_blocks, gpu::kPreparationThreads}, &arguments, stream);
}

void launch_preparation(CUkernel kernel, uint32_t blocks, int shared_bytes, const void* arguments, Stream stream) {
  launch(kernel, {.clusters = blocks, .threads = gpu::kPreparationThreads, .shared_bytes = shared_bytes}, arguments,
         stream);
}

}  // namespace hipsparselt::hopper
