#include "backends/cpu/backend.hpp"

#include <array>
#include <chrono>
#include <cstring>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include "backends/cpu/cusparselt_format.hpp"
#include "backends/cpu/interchange.hpp"
#include "backends/cpu/multiply.hpp"
#include "backends/cpu/processor.hpp"
#include "backends/cpu/threads.hpp"
#include "backends/cpu/weights.hpp"
#include "core/cusparselt_format.hpp"
#include "core/error.hpp"

namespace hipsparselt::cpu {
namespace {

constexpr std::align_val_t kAlignment{kCacheLine};

Method method_of(const Kernel& kernel) { return static_cast<Method>(kernel.index); }

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(Format format) {
    info_.format = format;
    info_.arch = "cpu";
    info_.name = processor_name();
    info_.has_ocp_fp8 = true;
    info_.has_fnuz_fp8 = true;
    info_.compute_units = team_size();
    info_.last_level_cache_bytes = last_level_cache_bytes();
    for (int index = 0; index < kTypeCount; ++index) {
      InputTypes::with(static_cast<Type>(index), [&]<Type T>(TypeTag<T>) { add_kernels(T); });
    }
    if (format == Format::plain) cusparselt_format_device_ = std::make_unique<CpuDevice>(Format::cusparselt);
  }

  const DeviceInfo& info() const override { return info_; }

  const Device& get_cusparselt_format_device(const SparseShape& shape) const override {
    if (has_known_cusparselt_layout(shape)) return *cusparselt_format_device_;
    if (!is_accepted_by_cusparselt(shape)) return *this;
    fail(Status::not_supported, "cuSPARSELt's format is known only for one 8-bit or 16-bit matrix with K contiguous");
  }

  int64_t compressed_bytes(const SparseShape& shape) const override {
    return is_plain() ? Device::compressed_bytes(shape) : make_cusparselt_layout(shape).bytes;
  }

  std::span<const Kernel> kernels(Type input) const override { return kernels_[static_cast<int>(input)]; }
  int max_split(const Kernel& /*kernel*/, const Problem& /*problem*/) const override { return 1; }
  Estimate estimate(const Kernel& kernel, const Problem& problem, int /*split*/) const override {
    const double seconds = serial_seconds(routines(problem.sparse), method_of(kernel), problem);
    const int threads = threads_for(seconds);
    return {threads == 1 ? seconds : kWakeSeconds + seconds / threads, 0};
  }
  void multiply(const Kernel& kernel, int /*split*/, const Product& product) const override {
    // A type and its FP8 partner are widened to the same arithmetic, so they mix freely.
    Routines mixed = routines(product.problem.sparse);
    mixed.pack_dense = routines_[static_cast<int>(product.problem.dense_type)].pack_dense;
    if (is_plain()) return cpu::multiply(mixed, method_of(kernel), product);
    const std::vector<uint8_t> plain = convert_from_cusparselt(product.problem.sparse, product.sparse);
    Product converted = product;
    converted.sparse = plain.data();
    cpu::multiply(mixed, method_of(kernel), converted);
  }

  void prune(const Weights& weights, PruneRule rule, const void* in, void* out, Stream /*stream*/) const override {
    cpu::prune(weights, rule, in, out);
  }
  void check(const Weights& weights, const void* in, int* invalid, Stream /*stream*/) const override {
    *invalid = is_pruned(weights, in) ? 0 : 1;
  }
  void compress(const Weights& weights, const void* in, void* compressed, Stream /*stream*/) const override {
    if (is_plain()) return cpu::compress(weights, in, compressed);
    std::vector<uint8_t> plain(CompressedLayout(Format::plain, weights.shape).bytes);
    cpu::compress(weights, in, plain.data());
    convert_to_cusparselt(weights.shape, plain, compressed);
  }
  const Interchange* interchange() const override { return is_plain() ? &interchange_ : nullptr; }

  bool is_capturing(Stream /*stream*/) const override { return false; }
  void* allocate(size_t bytes) const override { return ::operator new(bytes, kAlignment); }
  void release(void* memory) const noexcept override { ::operator delete(memory, kAlignment); }
  void copy(void* to, const void* from, size_t bytes, Stream /*stream*/) const override {
    std::memcpy(to, from, bytes);
  }
  void synchronize(Stream /*stream*/) const override {}
  double time(Stream stream, const std::function<void(Stream)>& enqueue) const override {
    const auto start = std::chrono::steady_clock::now();
    enqueue(stream);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

 private:
  [[nodiscard]] bool is_plain() const { return info_.format == Format::plain; }

  void add_kernels(Type input) {
    const InstructionSet& set = instruction_set_for(input);
    const int index = static_cast<int>(input);
    routines_[index] = set.routines_for(input);
    for (const Method method : {Method::panel, Method::stream}) {
      const Tile tile = tile_of(routines_[index], method);
      const std::string name = concat(set.name, method == Method::panel ? "_panel_" : "_stream_", input, "_", tile.rows,
                                      "x", tile.columns, "x", tile.depth);
      kernels_[index].push_back({name, tile, static_cast<int>(method)});
    }
  }

  [[nodiscard]] const Routines& routines(const SparseShape& shape) const {
    if (kernels(shape.type).empty()) fail(Status::not_supported, "the CPU backend takes no ", shape.type, " weights");
    return routines_[static_cast<int>(shape.type)];
  }

  DeviceInfo info_;
  CpuInterchange interchange_;
  std::array<Routines, kTypeCount> routines_{};
  std::array<std::vector<Kernel>, kTypeCount> kernels_;
  std::unique_ptr<const CpuDevice> cusparselt_format_device_;
};

const Device& the_device() {
  // Never destroyed, so that it still serves a program's own exit handlers.
  static const auto* const kDevice = new CpuDevice(Format::plain);
  return *kDevice;
}

}  // namespace

const Backend kBackend{"cpu", [] { return false; }, [] { return true; }, the_device};

}  // namespace hipsparselt::cpu
