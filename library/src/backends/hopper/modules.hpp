// The embedded kernels, each loaded when it is first needed.
#pragma once

#include <cuda.h>

#include <atomic>

#include "backends/gpu/preparation.hpp"
#include "backends/hopper/variants.hpp"
#include "core/types.hpp"

namespace hipsparselt::hopper {

// For one device. The handles belong to no context, so they outlive a reset of the device.
class Modules {
 public:
  explicit Modules(CUdevice device) : device_(device) {}

  [[nodiscard]] CUkernel spmm(Type input, int tile_index, const TileShape& tile) const;
  [[nodiscard]] CUkernel gather(Type input) const;
  [[nodiscard]] CUkernel pack_dense() const;
  [[nodiscard]] CUkernel preparation(gpu::Preparation kernel) const;
  [[nodiscard]] CUkernel get_cusparselt_compress() const;
  void load_all() const;

 private:
  using Slot = std::atomic<CUkernel>;

  template <class Name>
  CUkernel find(Slot& slot, const unsigned char* image, int shared_bytes, Name name) const;

  CUdevice device_;
  mutable Slot spmm_[kTypeCount][kTileCount][2][2] = {};  // then transposing or promoting, and skewed
  mutable Slot gather_[kTypeCount] = {};
  mutable Slot pack_dense_ = {};
  mutable Slot cusparselt_compress_ = {};
  mutable Slot preparation_[gpu::kPreparationKernels.size()] = {};
};

}  // namespace hipsparselt::hopper
