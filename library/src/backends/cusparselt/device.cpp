// One NVIDIA GPU whose products and compressed format are cuSPARSELt's.
#include <vector>

#include "backends/cusparselt/backend.hpp"
#include "backends/cusparselt/plan.hpp"
#include "backends/hopper/driver_device.hpp"
#include "backends/hopper/kernel_loader.hpp"

extern "C" const unsigned char cusparselt_preparation[];

namespace hipsparselt::cusparselt {
namespace {

using hopper::driver;
using hopper::expect_success;

constexpr int kFirstSparseCapability = 80;
constexpr int kFirstFp8Capability = 89;
// Release 0.8.0 has up to 52 on Hopper, but those from 36 on can end in an illegal instruction.
constexpr int kMostConfigurations = 32;
// The row that runs cuSPARSELt's default without the caller's workspace.
constexpr int kAllocatingRow = -1;
constexpr size_t kWorkspaceAlignment = 256;

// cuSPARSELt does not say how fast its configurations are. All get this rough figure, so the search times them all.
double rough_seconds(const Problem& problem) {
  const double weights = static_cast<double>(problem.batches) * problem.sparse.rows * problem.sparse.depth;
  return 5e-6 + weights * larger(0.6 * bytes_of(problem.sparse.type) / 1.5e12, 2.0 * problem.columns / 5e14);
}

// Device memory that lives until the work so far on the stream is done. It is legal under graph capture.
class StreamMemory {
 public:
  StreamMemory(size_t bytes, Stream stream) : stream_(static_cast<CUstream>(stream)) {
    if (bytes > 0) expect_success(driver().cuMemAllocAsync(&memory_, bytes, stream_), "allocate device memory");
  }
  StreamMemory(const StreamMemory&) = delete;
  StreamMemory& operator=(const StreamMemory&) = delete;
  ~StreamMemory() {
    if (memory_ != 0) driver().cuMemFreeAsync(memory_, stream_);
  }

  [[nodiscard]] void* get() const { return reinterpret_cast<void*>(memory_); }

 private:
  CUstream stream_;
  CUdeviceptr memory_ = 0;
};

// Loaded at the first use: on a GPU later than Hopper the driver has to compile it.
CUkernel load_preparation_kernel(gpu::Preparation kernel) {
  return hopper::load_kernel(cusparselt_preparation, gpu::kPreparationKernels[static_cast<size_t>(kernel)]);
}

class CusparseltDevice final : public hopper::DriverDevice {
 public:
  explicit CusparseltDevice(CUdevice device) {
    const int capability = hopper::compute_capability(device);
    info_ = {
        .arch = concat("sm_", capability),
        .name = hopper::device_name(device),
        .format = Format::cusparselt,
        .has_ocp_fp8 = capability >= kFirstFp8Capability,
        .compute_units = hopper::attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .last_level_cache_bytes = static_cast<size_t>(hopper::attribute(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE))};
    for (const Type input : {Type::f16, Type::bf16, Type::f32, Type::i8, Type::e4m3, Type::e5m2}) {
      // The tile is unknown. These are the multiples that the sizes must be.
      const int unit = 16 / bytes_of(input);
      const Tile tile{2 * unit, unit, 2 * unit};
      std::vector<Kernel>& rows = kernels_[static_cast<int>(input)];
      for (int id = 0; id < kMostConfigurations; ++id)
        rows.push_back({concat("cusparselt_", input, "_", id), tile, id});
      rows.push_back({concat("cusparselt_", input, "_allocating"), tile, kAllocatingRow});
    }
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] std::span<const Kernel> kernels(Type input) const override { return kernels_[static_cast<int>(input)]; }

  [[nodiscard]] const Device& get_cusparselt_format_device(const SparseShape& /*shape*/) const override {
    return *this;
  }

  // NVIDIA's library loads its own when a plan is made.
  void load_kernels() const override {
    using enum gpu::Preparation;
    for (const gpu::Preparation kernel : {strip, tile, clear_flag, check}) load_preparation_kernel(kernel);
  }

  // It throws where no row would do, to give the reason.
  [[nodiscard]] int max_split(const Kernel& kernel, const Problem& problem) const override {
    return kernel.index < plans_.find(plain_recipe(problem))->configurations() ? 1 : 0;
  }

  [[nodiscard]] Estimate estimate(const Kernel& kernel, const Problem& problem, int /*split*/) const override {
    if (kernel.index == kAllocatingRow) return {rough_seconds(problem) + 2e-6, 0};
    return {rough_seconds(problem), offered_workspace(problem)};
  }

  void accept(const Kernel& kernel, const Problem& problem, const Epilogue& epilogue,
              VectorScaling scaling) const override {
    plan_for(kernel, problem, epilogue, scaling);
  }

  void multiply(const Kernel& kernel, int /*split*/, const Product& product) const override {
    const Epilogue& epilogue = product.epilogue;
    require_computable(product);
    const auto plan =
        plan_for(kernel, product.problem, epilogue,
                 {epilogue.sum_scales[Epilogue::kAlphaVector].data != nullptr, epilogue.beta_vector.data != nullptr});
    const size_t needed = plan->workspace_bytes();
    void* workspace = product.workspace;
    size_t room = kernel.index == kAllocatingRow ? 0 : offered_workspace(product.problem);
    if (std::align(kWorkspaceAlignment, needed, workspace, room) != nullptr) return plan->multiply(product, workspace);
    plan->multiply(product, StreamMemory(needed, product.stream).get());
  }

  [[nodiscard]] int64_t compressed_bytes(const SparseShape& shape) const override {
    Object<hipsparseLtMatDescriptor_t> matrix(library_);
    describe(library_, {"the structured matrix", shape.type, shape.rows, shape.depth, {shape.depth, 1, 0}, 1, true},
             matrix);
    size_t bytes = 0;
    size_t scratch_bytes = 0;
    expect_support(library_.SpMMACompressedSize2(library_.handle(), matrix.get(), &bytes, &scratch_bytes),
                   "to compress ", shape.type);
    return static_cast<int64_t>(bytes) * shape.batches;
  }

  // Of an unpruned group cuSPARSELt would keep the first two values, so it is given a pruned copy.
  void compress(const Weights& weights, const void* in, void* compressed, Stream stream) const override {
    const SparseShape& shape = weights.shape;
    require_aligned(compressed, "the compressed matrix");
    const auto plan = plans_.find(compress_recipe(weights));
    if (static_cast<int64_t>(plan->compressed_bytes()) > compressed_bytes(shape)) {
      fail(Status::not_supported, "cuSPARSELt needs more room for these batches than for as many single matrices");
    }
    const StreamMemory pruned(span_of({"", shape.type, shape.rows, shape.depth, weights.strides, shape.batches}),
                              stream);
    const StreamMemory scratch(plan->compress_scratch_bytes(), stream);
    prune_for_compression(weights, in, pruned.get(), stream);
    plan->compress(pruned.get(), compressed, scratch.get(), stream);
  }

  [[nodiscard]] const Interchange* interchange() const override { return nullptr; }

 private:
  std::shared_ptr<const Plan> plan_for(const Kernel& kernel, const Problem& problem, const Epilogue& epilogue,
                                       VectorScaling scaling) const {
    return plans_.find(product_recipe(problem, epilogue, scaling, larger(kernel.index, 0)));
  }

  // Known before the epilogue is. A plan that turns out to need more allocates it.
  [[nodiscard]] size_t offered_workspace(const Problem& problem) const {
    const size_t one_batch = plans_.find(plain_recipe(problem))->workspace_bytes();
    return one_batch == 0 ? 0 : one_batch * problem.batches + kWorkspaceAlignment;
  }

  void launch(gpu::Preparation which, uint32_t blocks, int shared_bytes, const void* arguments,
              Stream stream) const override {
    const hopper::RelaxedCapture relaxed;
    CUkernel kernel = load_preparation_kernel(which);
    CUlaunchConfig grid{};
    grid.gridDimX = blocks;
    grid.blockDimX = gpu::kPreparationThreads;
    grid.gridDimY = grid.gridDimZ = grid.blockDimY = grid.blockDimZ = 1;
    grid.sharedMemBytes = shared_bytes;
    grid.hStream = static_cast<CUstream>(stream);
    void* parameter = const_cast<void*>(arguments);
    expect_success(driver().cuLaunchKernelEx(&grid, reinterpret_cast<CUfunction>(kernel), &parameter, nullptr),
                   "launch a kernel");
  }

  Library library_;
  mutable PlanCache plans_{library_};
  DeviceInfo info_;
  std::vector<Kernel> kernels_[kTypeCount];
};

}  // namespace

bool is_needed() { return hopper::compute_capability(hopper::current_ordinal()) != hopper::kHopperCapability; }

const Device& current_device() {
  static hopper::Devices devices([](CUdevice device) -> const Device* {
    if (hopper::compute_capability(device) < kFirstSparseCapability) {
      fail(Status::arch_mismatch, "the current NVIDIA GPU is sm_", hopper::compute_capability(device),
           ", and sparse matrix units begin with sm_80");
    }
    return new CusparseltDevice(device);
  });
  return devices.current();
}

}  // namespace hipsparselt::cusparselt
