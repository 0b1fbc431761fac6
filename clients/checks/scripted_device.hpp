// A backend that computes nothing. Its kernels' estimates, timings and needs are whatever a test says, which no real
// device can offer. It stands in for the registry, so the interface and the tuning code run on it unchanged.
#pragma once

#include <cstdlib>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "core/backend.hpp"
#include "core/error.hpp"

namespace hipsparselt::scripted {

struct Row {
  // For each split, from 1 up. A row with none takes no problem.
  std::vector<double> modelled;
  std::vector<double> measured = modelled;
  size_t workspace_per_extra_split = 0;
  bool needs_alignment = false;
  bool realigns = false;  // a misaligned dense operand, in the workspace
  bool needs_fast_accumulation = false;
  int min_columns = 1;
  int max_split_columns = INT32_MAX;  // a problem with more columns is not split
};

struct Launch {
  int row;
  int split;
  Product product;
  bool timed;
};

class ScriptedDevice final : public Device {
 public:
  explicit ScriptedDevice(std::vector<Row> rows) : rows_(std::move(rows)) {
    for (int row = 0; row < std::ssize(rows_); ++row) kernels_.push_back({concat("row", row), {}, row});
  }

  [[nodiscard]] const DeviceInfo& info() const override { return description; }
  [[nodiscard]] std::span<const Kernel> kernels(Type /*input*/) const override { return kernels_; }
  [[nodiscard]] const Device& get_partition(Stream stream) const override {
    return stream != nullptr ? *partition : *this;
  }
  [[nodiscard]] const Device& get_cusparselt_format_device(const SparseShape& shape) const override {
    const Device* device = cusparselt_format_devices[shape.depth_contiguous];
    return device != nullptr ? *device : Device::get_cusparselt_format_device(shape);
  }
  void load_kernels() const override { ++load_count; }

  [[nodiscard]] int max_split(const Kernel& kernel, const Problem& problem) const override {
    const Row& row = rows_[kernel.index];
    const bool aligned = smaller(problem.sparse_alignment, problem.dense_alignment) == kPlannedAlignment;
    if ((row.needs_alignment && !aligned) || (row.needs_fast_accumulation && !problem.fast_accumulation)) return 0;
    if (problem.columns < row.min_columns) return 0;
    return smaller(static_cast<int>(row.modelled.size()), problem.columns > row.max_split_columns ? 1 : INT32_MAX);
  }

  [[nodiscard]] Estimate estimate(const Kernel& kernel, const Problem& problem, int split) const override {
    ++estimates;
    const Row& row = rows_[kernel.index];
    const bool realigns = row.realigns && problem.dense_alignment < kPlannedAlignment;
    return {row.modelled.at(split - 1), realigns ? kRealigningBytes : row.workspace_per_extra_split * (split - 1)};
  }

  static constexpr size_t kRealigningBytes = 64;
  [[nodiscard]] size_t realigning_bytes(const Problem& /*problem*/) const override { return kRealigningBytes; }

  void multiply(const Kernel& kernel, int split, const Product& product) const override {
    if (launches.size() == launches_before_fault) fail(Status::internal_error, "a scripted fault");
    launches.push_back({kernel.index, split, product, timing_});
    clock_ += rows_[kernel.index].measured.at(split - 1);
  }

  void prune(const Weights& /*weights*/, PruneRule /*rule*/, const void* /*in*/, void* /*out*/,
             Stream /*stream*/) const override {}
  void check(const Weights& /*weights*/, const void* /*in*/, int* /*invalid*/, Stream /*stream*/) const override {}
  void compress(const Weights& /*weights*/, const void* /*in*/, void* /*compressed*/,
                Stream /*stream*/) const override {}

  [[nodiscard]] bool is_capturing(Stream /*stream*/) const override { return capturing; }

  [[nodiscard]] void* allocate(size_t bytes) const override {
    if (bytes > largest_allocation) fail(Status::alloc_failed, "a scripted shortage");
    ++live_allocations;
    return std::malloc(bytes);
  }
  void release(void* memory) const noexcept override {
    --live_allocations;
    std::free(memory);
  }
  void copy(void* /*to*/, const void* /*from*/, size_t /*bytes*/, Stream /*stream*/) const override {}
  void synchronize(Stream /*stream*/) const override {}

  [[nodiscard]] double time(Stream stream, const std::function<void(Stream)>& enqueue) const override {
    clock_ = 0;
    timing_ = true;
    enqueue(stream);
    timing_ = false;
    return clock_ * noise(timings_++);
  }

  DeviceInfo description{.arch = "scripted",
                         .name = "scripted",
                         .has_ocp_fp8 = true,
                         .compute_units = 4,
                         .last_level_cache_bytes = 1 << 16};
  const Device* partition = this;                   // for every stream but the default
  const Device* cusparselt_format_devices[2] = {};  // by depth_contiguous
  bool capturing = false;
  size_t largest_allocation = SIZE_MAX;
  size_t launches_before_fault = SIZE_MAX;
  std::function<double(int)> noise = [](int /*timing*/) { return 1.0; };

  mutable std::vector<Launch> launches;
  mutable int estimates = 0;
  mutable int load_count = 0;
  mutable int live_allocations = 0;

 private:
  std::vector<Row> rows_;
  std::vector<Kernel> kernels_;
  mutable double clock_ = 0;
  mutable bool timing_ = false;
  mutable int timings_ = 0;
};

// Makes a device, which lives as long as the process, and makes it the current one.
ScriptedDevice& use_device(std::vector<Row> rows);

// Calls of operator new so far.
size_t heap_allocations();
// Makes the call of operator new with that number fail, counting from 1.
void fail_heap_allocation(size_t number);

}  // namespace hipsparselt::scripted
