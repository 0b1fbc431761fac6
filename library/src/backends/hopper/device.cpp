// One Hopper GPU, as the rest of the library sees it.
#include <algorithm>
#include <limits>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "backends/cusparselt/backend.hpp"
#include "backends/hopper/backend.hpp"
#include "backends/hopper/binding.hpp"
#include "backends/hopper/driver_device.hpp"
#include "backends/hopper/hardware.hpp"
#include "backends/hopper/launch.hpp"
#include "backends/hopper/model.hpp"
#include "backends/hopper/modules.hpp"
#include "backends/hopper/scheduler.hpp"
#include "core/cusparselt_format.hpp"
#include "core/error.hpp"

namespace hipsparselt::hopper {
namespace {

// Sustained on an H100 SXM under its power limit.
constexpr double kOperationsOfSm16Bit = 1501e12 / 132;
constexpr double kOperationsOfSm8Bit = 3225e12 / 132;
constexpr double kEmptyLaunchSeconds = 1.16e-6;

constexpr int kGatherRow = -1;

// How a product's dense operand reaches the matrix units.
enum class DenseRoute : uint8_t { direct, transposed, packed };

DenseRoute dense_route(const Problem& problem) {
  if (tma_reads_dense(problem, false)) return DenseRoute::direct;
  return bytes_of(problem.sparse.type) == 2 && tma_reads_dense(problem, true) ? DenseRoute::transposed
                                                                              : DenseRoute::packed;
}

void require_cusparselt_alignment(const void* compressed) {
  if (reinterpret_cast<uintptr_t>(compressed) % kTmaAlignment != 0) {
    fail(Status::invalid_value, "a compressed matrix in cuSPARSELt's format must be aligned to 16 bytes");
  }
}

// A GPU has one for each combination of a compressed format and a green context's SMs that is in use.
class HopperDevice final : public DriverDevice {
 public:
  HopperDevice(std::string name, std::shared_ptr<const Modules> modules, const Hardware& hardware, Format format)
      : modules_(std::move(modules)), hardware_(hardware) {
    info_ = {.arch = "sm_90",
             .name = std::move(name),
             .format = format,
             .has_ocp_fp8 = true,
             .compute_units = hardware_.sms,
             .last_level_cache_bytes = static_cast<size_t>(hardware_.l2_bytes),
             .bytes_per_second = hardware_.bytes_per_second,
             .operations_per_second_16_bit = kOperationsOfSm16Bit * hardware_.sms,
             .operations_per_second_8_bit = kOperationsOfSm8Bit * hardware_.sms,
             .launch_seconds = kEmptyLaunchSeconds};
    if (format == Format::hopper) {
      cusparselt_format_device_ = std::make_unique<HopperDevice>(info_.name, modules_, hardware, Format::cusparselt);
    }
    for (const Type input : {Type::f16, Type::bf16, Type::i8, Type::e4m3, Type::e5m2, Type::f32}) {
      std::vector<Kernel>& rows = kernels_[static_cast<int>(input)];
      const int depth = kStepBytes / bytes_of(input);
      for (int index = 0; index < std::ssize(variants()); ++index) {
        const Variant& variant = variants()[index];
        if (!multiplies(variant, input, input)) continue;
        const TileShape tile = variant.tile(input);
        rows.push_back({name_of(variant, input), {tile.rows(), tile.columns, depth}, index});
      }
      rows.push_back({concat("sm90_", input, "_gather"), {kBlockRows, kGatherColumns, depth}, kGatherRow});
    }
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] std::span<const Kernel> kernels(Type input) const override { return kernels_[static_cast<int>(input)]; }

  [[nodiscard]] const Device& get_partition(Stream stream) const override {
    CUgreenCtx green_context = find_green_context(stream);
    if (green_context == nullptr) return *this;
    const uint64_t id = get_context_id(green_context);
    const std::lock_guard lock(partitions_mutex_);
    CachedPartition& cached = recent_partitions_[id % std::size(recent_partitions_)];
    if (cached.device == nullptr || cached.context_id != id) {
      const Hardware hardware = measure_partition(hardware_, green_context, *modules_);
      const auto known = std::ranges::find(partitions_, hardware, &HopperDevice::hardware_);
      cached = {id, known != partitions_.end()
                        ? &*known
                        : &partitions_.emplace_back(info_.name, modules_, hardware, info_.format)};
    }
    return *cached.device;
  }

  [[nodiscard]] const Device& get_cusparselt_format_device(const SparseShape& shape) const override {
    if (has_known_cusparselt_layout(shape)) return *cusparselt_format_device_;
    if (!is_accepted_by_cusparselt(shape)) return *this;
    try {
      return cusparselt::current_device();
    } catch (const Error& error) {
      if (error.status() != Status::arch_mismatch) throw;
      fail(Status::not_supported, "only NVIDIA's library knows its format for this matrix: ", error.what());
    }
  }

  void load_kernels() const override { modules_->load_all(); }

  [[nodiscard]] int64_t compressed_bytes(const SparseShape& shape) const override { return get_layout(shape).bytes; }

  void compress(const Weights& weights, const void* in, void* compressed, Stream stream) const override {
    if (info_.format == Format::hopper) return DriverDevice::compress(weights, in, compressed, stream);
    require_cusparselt_alignment(compressed);
    launch_cusparselt_compress(modules_->get_cusparselt_compress(),
                               {.weights = weights, .layout = get_layout(weights.shape), .in = in, .out = compressed},
                               stream);
  }

  [[nodiscard]] const Interchange* interchange() const override {
    return info_.format == Format::hopper ? this : nullptr;
  }

  [[nodiscard]] int max_split(const Kernel& kernel, const Problem& requested) const override {
    const Problem problem = adapt_problem(requested);
    return kernel.index == kGatherRow ? max_gather_split(problem)
                                      : hopper::max_split(hardware_, variants()[kernel.index], problem);
  }

  [[nodiscard]] Estimate estimate(const Kernel& kernel, const Problem& requested, int split) const override {
    const Problem problem = adapt_problem(requested);
    if (kernel.index == kGatherRow) return {gather_seconds(hardware_, problem, split), 0};
    if (!has_countable_tiles(variants()[kernel.index], problem)) return {std::numeric_limits<double>::infinity(), 0};
    const DenseRoute route = dense_route(problem);
    const double seconds =
        spmm_seconds(hardware_, variants()[kernel.index], problem, split, route == DenseRoute::transposed);
    if (route != DenseRoute::packed) return {seconds, 0};
    return {seconds + pack_seconds(hardware_, problem), packed_dense_bytes(problem)};
  }

  [[nodiscard]] size_t realigning_bytes(const Problem& problem) const override {
    const auto takes = [&](const Variant& variant) {
      return has_countable_tiles(variant, problem) && hopper::max_split(hardware_, variant, problem) > 0;
    };
    return std::ranges::any_of(variants(), takes) ? packed_dense_bytes(problem) : 0;
  }

  void multiply(const Kernel& kernel, int split, const Product& product) const override {
    const Type input = product.problem.sparse.type;
    if (info_.format == Format::cusparselt) require_cusparselt_alignment(product.sparse);
    const CompressedLayout layout = get_layout(product.problem.sparse);
    if (kernel.index == kGatherRow) return launch_gather(modules_->gather(input), split, layout, product);
    const Variant& variant = variants()[kernel.index];
    const Problem problem = adapt_problem(product.problem);
    const DenseRoute route = dense_route(problem);
    const TileShape tile = variant.tile(problem, route == DenseRoute::transposed);
    launch_spmm(modules_->spmm(input, variant.tile_index, tile), tile, schedule_for(hardware_, variant, problem, split),
                layout, route == DenseRoute::packed ? pack_dense(modules_->pack_dense(), product) : product);
  }

 private:
  struct CachedPartition {
    uint64_t context_id = 0;
    const HopperDevice* device = nullptr;
  };

  // See TileShape::reads_cusparselt_format.
  [[nodiscard]] Problem adapt_problem(Problem problem) const {
    if (info_.format == Format::cusparselt) problem.fast_accumulation = false;
    return problem;
  }

  [[nodiscard]] CompressedLayout get_layout(const SparseShape& shape) const {
    return info_.format == Format::hopper ? CompressedLayout(Format::hopper, shape) : make_cusparselt_layout(shape);
  }

  void launch(gpu::Preparation kernel, uint32_t blocks, int shared_bytes, const void* arguments,
              Stream stream) const override {
    launch_preparation(modules_->preparation(kernel), blocks, shared_bytes, arguments, stream);
  }

  std::shared_ptr<const Modules> modules_;
  Hardware hardware_;
  DeviceInfo info_;
  std::vector<Kernel> kernels_[kTypeCount];
  std::unique_ptr<const HopperDevice> cusparselt_format_device_;
  mutable std::mutex partitions_mutex_;
  mutable std::list<HopperDevice> partitions_;
  mutable CachedPartition recent_partitions_[64];
};

}  // namespace

const Device& current_device() {
  static Devices devices([](CUdevice device) -> const Device* {
    if (compute_capability(device) != kHopperCapability) {
      fail(Status::arch_mismatch, "the current NVIDIA GPU is sm_", compute_capability(device),
           ", and the hopper backend is for sm_90");
    }
    const auto modules = std::make_shared<const Modules>(device);
    return new HopperDevice(device_name(device), modules, measure_device(device, *modules), Format::hopper);
  });
  return devices.current();
}

}  // namespace hipsparselt::hopper
