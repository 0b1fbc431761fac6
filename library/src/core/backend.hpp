// The one narrow table between the C interface and the hardware. Everything here throws Error on failure, and is safe
// to call from many threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "core/epilogue.hpp"
#include "core/error.hpp"
#include "core/format.hpp"
#include "core/problem.hpp"
#include "core/types.hpp"

namespace hipsparselt {

using Stream = void*;

enum class PruneRule : uint8_t { tile, strip };

class Interchange;

// The part of a problem that a kernel takes in one step.
struct Tile {
  int rows = 0;
  int columns = 0;
  int depth = 0;
};

// One row of a device's table. Selection, search, the tests and the benchmark all walk the same rows.
struct Kernel {
  std::string name;
  Tile tile;
  int index = 0;  // the backend's own, to find the rest of what it knows about the row
};

// What a kernel would take for a problem, by the backend's model of the hardware.
struct Estimate {
  double seconds = 0;
  size_t workspace_bytes = 0;
};

// A problem with its pointers bound.
struct Product {
  Problem problem;
  Epilogue epilogue;
  const void* sparse = nullptr;  // compressed
  const void* dense = nullptr;
  void* workspace = nullptr;  // as many bytes as the Estimate said, with any alignment and contents
  Stream stream = nullptr;
};

// Which of alpha and beta are vectors.
struct VectorScaling {
  bool alpha = false;
  bool beta = false;

  bool operator==(const VectorScaling&) const = default;
};

struct DeviceInfo {
  std::string arch;  // gfx942, sm_90, cpu
  std::string name;
  Format format = Format::plain;
  bool has_ocp_fp8 = false;
  bool has_fnuz_fp8 = false;
  int compute_units = 0;
  size_t last_level_cache_bytes = 0;
  // Sustained limits, or 0 where the backend cannot know them. Operations count the dense product: 2 * M * N * K.
  double bytes_per_second = 0;
  double operations_per_second_16_bit = 0;
  double operations_per_second_8_bit = 0;
  double launch_seconds = 0;
};

// One GPU, or the CPU. It lives as long as the process. Devices of one arch have the same kernel rows.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  [[nodiscard]] virtual const DeviceInfo& info() const = 0;
  // The device that runs work on `stream`: this one, or a partition of it with the same kernels and fewer compute
  // units.
  [[nodiscard]] virtual const Device& get_partition(Stream /*stream*/) const { return *this; }
  // The device that reads and writes a matrix of this shape with the same bytes as cuSPARSELt.
  [[nodiscard]] virtual const Device& get_cusparselt_format_device(const SparseShape& /*shape*/) const {
    fail(Status::not_supported, info().arch, " does not support HIPSPARSELT_EXT_FORMAT_CUSPARSELT");
  }
  // Loads every kernel now, so that no later call has to.
  virtual void load_kernels() const {}

  // The rows for one input type. At most 98 accept any one problem, and one of those needs no workspace.
  [[nodiscard]] virtual std::span<const Kernel> kernels(Type input) const = 0;
  // Into how many parts the kernel can cut the depth (any number from 1 up to this); 0 if it does not take the problem.
  // Whether it is 0 does not depend on the batch count, which may still change after the rows have been numbered.
  [[nodiscard]] virtual int max_split(const Kernel& kernel, const Problem& problem) const = 0;
  // Planning calls this for every row and split, so it takes nanoseconds.
  [[nodiscard]] virtual Estimate estimate(const Kernel& kernel, const Problem& problem, int split) const = 0;
  // What an estimate may ask for if the dense operand is misaligned, beyond what it does otherwise.
  [[nodiscard]] virtual size_t realigning_bytes(const Problem& /*problem*/) const { return 0; }
  // Called for each plan, whose epilogue lacks what arrives with a call. A device that cannot do everything refuses
  // here.
  virtual void accept(const Kernel& /*kernel*/, const Problem& /*problem*/, const Epilogue& /*epilogue*/,
                      VectorScaling /*scaling*/) const {}
  virtual void multiply(const Kernel& kernel, int split, const Product& product) const = 0;

  // `in` and `out` may be the same matrix.
  virtual void prune(const Weights& weights, PruneRule rule, const void* in, void* out, Stream stream) const = 0;
  // Writes 1 to `invalid` if any group has too many non-zeros, and 0 otherwise. There may be no batches.
  virtual void check(const Weights& weights, const void* in, int* invalid, Stream stream) const = 0;
  [[nodiscard]] virtual int64_t compressed_bytes(const SparseShape& shape) const {
    return CompressedLayout(info().format, shape).bytes;
  }
  // Writes all compressed_bytes of `compressed`, padding included.
  virtual void compress(const Weights& weights, const void* in, void* compressed, Stream stream) const = 0;
  // Null for a device whose format is not ours to read or write.
  [[nodiscard]] virtual const Interchange* interchange() const { return nullptr; }

  // The rest serves the search alone, which may allocate and wait.
  [[nodiscard]] virtual bool is_capturing(Stream stream) const = 0;
  [[nodiscard]] virtual void* allocate(size_t bytes) const = 0;
  virtual void release(void* memory) const noexcept = 0;
  virtual void copy(void* to, const void* from, size_t bytes, Stream stream) const = 0;
  virtual void synchronize(Stream stream) const = 0;
  // The seconds that the device spends on what `enqueue` puts on the stream it is given, after all earlier work on
  // `stream`. That work runs once.
  [[nodiscard]] virtual double time(Stream stream, const std::function<void(Stream)>& enqueue) const = 0;
};

struct Backend {
  const char* name;             // as in HIPSPARSELT_BACKEND
  bool (*runtime_is_loaded)();  // by the program, before we looked; loads nothing
  bool (*has_device)();         // any device of the vendor, whether or not we have kernels for it
  // The calling thread's current device. Throws arch_mismatch if we have no kernels for it.
  const Device& (*current_device)();
};

}  // namespace hipsparselt
