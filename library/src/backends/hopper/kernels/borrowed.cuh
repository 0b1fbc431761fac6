// The rings leave no room for the epilogue's buffers, so a warpgroup borrows its own rows of the last weight slot that
// it read, and, in a wide tile, its share of the last dense slot.
#pragma once

#include <cstdint>

#include "backends/hopper/kernels/ptx.cuh"
#include "backends/hopper/tiles.hpp"

namespace hipsparselt::hopper {

struct BorrowedSlots {
  uint32_t weights;
  uint32_t dense;
};

// Other warps' products may still be reading what is borrowed.
template <TileShape Tile>
HSL_DEVICE void wait_to_borrow(int warpgroup) {
  if constexpr (Tile.borrows_dense_slot()) {
    sync_warpgroups<Tile.warpgroups>();
  } else {
    sync_warpgroup(warpgroup);
  }
}

template <TileShape Tile, int Bytes>
class BorrowedBuffers {
  static constexpr int kOfWeights = Tile.blocks * kBlockValueBytes / Bytes;
  static constexpr int kOfDense = Tile.borrows_dense_slot() ? Tile.dense_slot_bytes() / Tile.warpgroups / Bytes : 0;

 public:
  static constexpr int kCount = kOfWeights + kOfDense;

  HSL_DEVICE BorrowedBuffers(BorrowedSlots slots, int warpgroup)
      : weights_(slots.weights + warpgroup * Tile.blocks * Tile.block_value_bytes()),
        dense_(slots.dense + warpgroup * kOfDense * Bytes) {}

  [[nodiscard]] HSL_DEVICE uint32_t address(int buffer) const {
    return kOfDense == 0 || buffer < kOfWeights ? weights_ + buffer * Bytes : dense_ + (buffer - kOfWeights) * Bytes;
  }

 private:
  uint32_t weights_;
  uint32_t dense_;
};

}  // namespace hipsparselt::hopper
