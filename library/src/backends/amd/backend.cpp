#include "backends/amd/backend.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <vector>

#include "backends/amd/arguments.hpp"
#include "backends/amd/hip.hpp"
#include "backends/amd/model.hpp"
#include "backends/gpu/gpu_device.hpp"
#include "core/error.hpp"
#include "core/fork.hpp"

// The build sets HSL_AMD_TARGETS to HSL_TARGET(arch) for each code object that it embeds.
#define HSL_TARGET(arch) extern "C" const unsigned char hipsparselt_##arch[];
HSL_AMD_TARGETS
#undef HSL_TARGET

namespace hipsparselt::amd {
namespace {

struct CodeObject {
  std::string_view arch;
  const unsigned char* bytes;
};

#define HSL_TARGET(arch) {#arch, hipsparselt_##arch},
const std::initializer_list<CodeObject> kCodeObjects = {HSL_AMD_TARGETS};
#undef HSL_TARGET

// A grid holds fewer than 2^32 threads along x. Each launch must start at the first die.
constexpr int64_t kMostTilesAtOnce = int64_t{1} << 22;
constexpr int64_t kMostBatchesAtOnce = 65535;

class AmdDevice final : public gpu::GpuDevice {
 public:
  // The module is never unloaded: that would break a graph capture, or a graph that outlives the library's handles.
  AmdDevice(const Hip& hip, const Chip& chip, const Hip::Identity& identity, Hip::Module module)
      : hip_(hip),
        chip_(chip),
        info_{.arch = identity.arch,
              .name = identity.name,
              .has_ocp_fp8 = !chip.has_fnuz_fp8,
              .has_fnuz_fp8 = chip.has_fnuz_fp8,
              .compute_units = identity.compute_units,
              .last_level_cache_bytes = chip.last_level_cache_bytes,
              .bytes_per_second = chip.memory_bytes_per_second * identity.compute_units,
              .operations_per_second_16_bit = operations_per_second(chip, identity.compute_units, 2),
              .operations_per_second_8_bit = operations_per_second(chip, identity.compute_units, 1),
              .launch_seconds = kLaunchSeconds} {
    std::ranges::transform(gpu::kPreparationKernels, preparation_.begin(),
                           [&](const char* name) { return hip.function(module, name); });
    for (const Type type :
         {Type::f16, Type::bf16, Type::i8, Type::f32, chip.has_fnuz_fp8 ? Type::e4m3_fnuz : Type::e4m3,
          chip.has_fnuz_fp8 ? Type::e5m2_fnuz : Type::e5m2}) {
      load_kernels(module, type);
    }
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] std::span<const Kernel> kernels(Type input) const override { return of_type(input).rows; }
  [[nodiscard]] int max_split(const Kernel& kernel, const Problem& problem) const override {
    return amd::max_split(kRows[kernel.index], problem);
  }
  [[nodiscard]] Estimate estimate(const Kernel& kernel, const Problem& problem, int split) const override {
    return amd::estimate(chip_, info_.compute_units, kRows[kernel.index], problem, split);
  }

  void multiply(const Kernel& kernel, int split, const Product& product) const override {
    const TypeKernels& functions = of_type(product.problem.sparse.type);
    const TileShape& shape = kRows[kernel.index].shape;
    const Division division(shape, product.problem, split, info_.compute_units);
    const int64_t tiles = division.tiles();
    MultiplyArguments arguments = multiply_arguments(shape, division, split, product);
    for (int64_t batch = 0; batch < product.problem.batches; batch += kMostBatchesAtOnce) {
      arguments.first_batch = static_cast<int32_t>(batch);
      for (int64_t tile = 0; tile < tiles; tile += kMostTilesAtOnce) {
        arguments.first_tile = static_cast<uint32_t>(tile);
        const Grid grid{static_cast<unsigned>(std::min(tiles - tile, kMostTilesAtOnce)), static_cast<unsigned>(split),
                        static_cast<unsigned>(std::min(product.problem.batches - batch, kMostBatchesAtOnce))};
        hip_.launch(functions.multiply[kernel.index], grid, kThreads, &arguments, product.stream);
      }
    }
    if (split > 1) {
      // Only products of few tiles are split, so one launch takes them all.
      const ReduceArguments reduce = reduce_arguments(split, product);
      const int runs = reduce.output.rows * ceil_div(reduce.output.columns, kShortRun);
      const Grid grid{ceil_div<unsigned>(runs, kReduceThreads), 1, static_cast<unsigned>(product.problem.batches)};
      hip_.launch(functions.reduce, grid, kReduceThreads, &reduce, product.stream);
    }
  }

  [[nodiscard]] bool is_capturing(Stream stream) const override { return hip_.is_capturing(stream); }
  [[nodiscard]] void* allocate(size_t bytes) const override { return hip_.allocate(bytes); }
  void release(void* memory) const noexcept override { hip_.release(memory); }
  void copy(void* to, const void* from, size_t bytes, Stream stream) const override {
    hip_.copy(to, from, bytes, stream);
  }
  void synchronize(Stream stream) const override { hip_.synchronize(stream); }
  [[nodiscard]] double time(Stream stream, const std::function<void(Stream)>& enqueue) const override {
    return hip_.time(stream, enqueue);
  }

 private:
  struct TypeKernels {
    std::vector<Kernel> rows;
    std::array<Hip::Function, kRows.size()> multiply{};
    Hip::Function reduce = nullptr;
  };

  void launch(gpu::Preparation kernel, uint32_t blocks, int /*shared_bytes*/, const void* arguments,
              Stream stream) const override {
    hip_.launch(preparation_[static_cast<size_t>(kernel)], {blocks}, gpu::kPreparationThreads, arguments, stream);
  }
  [[nodiscard]] bool aligns_stores() const override { return false; }

  [[nodiscard]] const TypeKernels& of_type(Type type) const { return types_[static_cast<size_t>(type)]; }

  void load_kernels(Hip::Module module, Type type) {
    TypeKernels& kernels = types_[static_cast<size_t>(type)];
    const char* family = is_fp8(type) ? "fp8" : name_of(type);
    for (int index = 0; index < std::ssize(kRows); ++index) {
      const Row& row = kRows[index];
      if (type == Type::f32 && row.shape.is_pipelined()) continue;
      const int depth = row.shape.round_steps(bytes_of(type)) * step_depth(bytes_of(type));
      kernels.rows.push_back(
          {concat(info_.arch, "_spmm_", type, "_", row.name), {row.shape.rows, row.shape.columns, depth}, index});
      kernels.multiply[index] = hip_.function(module, concat("spmm_", family, "_", row.name));
    }
    kernels.reduce = hip_.function(module, concat("reduce_", family));
  }

  const Hip& hip_;
  const Chip& chip_;
  DeviceInfo info_;
  std::array<Hip::Function, gpu::kPreparationKernels.size()> preparation_{};
  std::array<TypeKernels, kTypeCount> types_;
};

// The module goes to the current device.
const Device* open_device(const Hip& hip, int ordinal) {
  const Hip::RelaxedCapture relaxed(hip);
  const Hip::Identity identity = hip.identify(ordinal);
  const auto* chip = std::ranges::find(kChips, identity.arch, &Chip::arch);
  if (chip == kChips.end()) fail(Status::arch_mismatch, "there are no kernels for ", identity.arch);
  const auto* code = std::ranges::find(kCodeObjects, identity.arch, &CodeObject::arch);
  if (code == kCodeObjects.end()) {
    fail(Status::arch_mismatch, "this build leaves out the kernels for ", identity.arch, "; add it to GPU_TARGETS");
  }
  return new AmdDevice(hip, *chip, identity, hip.load(code->bytes));
}

const Device& current_device() {
  // Never destroyed: other threads may call us while the process exits.
  static auto& devices = *new std::vector<std::atomic<const Device*>>(Hip::device_count());
  static std::mutex opening;
  const Hip& hip = Hip::instance();
  const int ordinal = hip.current_device();
  std::atomic<const Device*>& device = devices.at(ordinal);
  if (device.load() == nullptr) {
    const ForkGuard guard;
    const std::scoped_lock lock(opening);
    if (device.load() == nullptr) device = open_device(hip, ordinal);
  }
  return *device.load();
}

}  // namespace

const Backend kBackend{"amd", Hip::is_loaded_by_program, [] { return Hip::device_count() > 0; }, current_device};

}  // namespace hipsparselt::amd
