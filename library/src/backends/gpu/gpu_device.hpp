// What AMD and NVIDIA devices share on the host: launching the kernels that prepare weights.
#pragma once

#include <cstdint>

#include "backends/gpu/preparation.hpp"
#include "core/backend.hpp"
#include "core/interchange.hpp"

namespace hipsparselt::gpu {

// Covers one batch of a dense matrix with patches of kRunBytes, for a copy to lines along its depth.
Coverage cover_for_packing(const SparseShape& shape);

class GpuDevice : public Device, public Interchange {
 public:
  void prune(const Weights& weights, PruneRule rule, const void* in, void* out, Stream stream) const final;
  void check(const Weights& weights, const void* in, int* invalid, Stream stream) const final;
  void compress(const Weights& weights, const void* in, void* compressed, Stream stream) const override;
  [[nodiscard]] const Interchange* interchange() const override { return this; }

  void decompress(const SparseShape& shape, const void* compressed, const Weights& dense, void* out,
                  Stream stream) const final;
  void export_plain(const SparseShape& shape, const void* compressed, void* plain, Stream stream) const final;
  void import_plain(const SparseShape& shape, const void* plain, void* compressed, int* invalid,
                    Stream stream) const final;
  void prune_and_compress(const Weights& weights, const void* in, const BothWays& out, Stream stream) const final;
  void compress_entries(const Scatter& scatter, Stream stream) const final;
  void count_entries(const Gather& gather, Stream stream) const final;
  void list_entries(const Gather& gather, Stream stream) const final;

 protected:
  // Writes the dense matrix that `compress` would pack, for a device whose own compression needs pruned input.
  void prune_for_compression(const Weights& weights, const void* in, void* out, Stream stream) const;

  // Launches kPreparationKernels[kernel], with kPreparationThreads threads to a block and this one argument.
  virtual void launch(Preparation kernel, uint32_t blocks, int shared_bytes, const void* arguments,
                      Stream stream) const = 0;
  // Whether a store must be aligned to its width. Otherwise no launch asks for shared memory.
  [[nodiscard]] virtual bool aligns_stores() const = 0;

 private:
  // Whether stores to such lines go through shared memory.
  [[nodiscard]] bool relays(const void* matrix, const Strides& strides, Type type) const;
  [[nodiscard]] Arrangement arrange_compressed(const void* source, const Strides& strides, bool from_dense,
                                               const void* buffer, const CompressedLayout& target, Type type) const;
  void launch_pruning(Preparation kernel, PreparationArguments arguments, Stream stream) const;
  void convert(SparseShape shape, Format from, Format to, PreparationArguments arguments, Stream stream) const;
  // Clears the flag first, if there is one.
  void launch_over_matrix(Preparation kernel, PreparationArguments& arguments, Stream stream) const;
};

}  // namespace hipsparselt::gpu
