// How the parts of a split tile meet. Each thread block of the cluster finishes a range of the tile's units, and the
// others write their sums for that range straight into its shared memory. They are added in a fixed order.
#pragma once

#include <cstdint>

#include "backends/hopper/kernels/ptx.cuh"
#include "backends/hopper/kernels/rings.cuh"
#include "backends/hopper/kernels/wgmma.cuh"
#include "backends/hopper/kernels/work.cuh"
#include "core/types.hpp"

namespace hipsparselt::hopper {

template <Type T, TileShape Tile>
class SplitSums {
 public:
  HSL_DEVICE SplitSums(const Work& work, int warpgroup, int thread)
      : work_(work), warpgroup_(warpgroup), thread_(thread) {}

  [[nodiscard]] HSL_DEVICE int first_unit() const { return smaller(work_.part * units_per_part(), Tile.units()); }
  [[nodiscard]] HSL_DEVICE int end_unit() const { return smaller((work_.part + 1) * units_per_part(), Tile.units()); }

  [[nodiscard]] HSL_DEVICE Share share() const {
    return Tile.can_split() && work_.arguments.schedule.split > 1 ? Share{first_unit(), end_unit()}
                                                                  : Share{0, Tile.units()};
  }

  HSL_DEVICE void init_barrier() const {
    hopper::init_barrier(barrier(), 1);
    arrive_expecting(barrier(), (end_unit() - first_unit()) * others() * Tile.warpgroups * kUnitSumBytes);
  }

  // Leaves the whole sums in this block's units.
  HSL_DEVICE void meet(TileSums<Tile>& sums) const {
    if (work_.arguments.schedule.sums_overlay_rings) sync_cluster();
    int owner = opaque(0);
    int owned = owner;
    HSL_UNROLL
    for (int unit = 0; unit < Tile.units(); ++unit) {
      if (owner != work_.part) {
        const int rank = work_.rank(work_.down, work_.across, owner);
        const uint32_t to = in_block(address(owned, work_.part - (work_.part > owner ? 1 : 0)), rank);
        const uint32_t* from = &sums[unit / kBlockUnits][unit % kBlockUnits * UnitShape::kCount];
        send4(to, from, in_block(barrier(), rank));
        send4(to + kUnitSumBytes / 2, from + 4, in_block(barrier(), rank));
      }
      if (++owned == units_per_part()) {
        owned = 0;
        ++owner;
      }
    }
    wait_barrier(barrier(), 0);
    HSL_UNROLL
    for (int unit = 0; unit < Tile.units(); unit += Tile.staged_units()) {
      if (unit < first_unit() || unit >= end_unit()) continue;
      add_other_parts(unit, &sums[unit / kBlockUnits][unit % kBlockUnits * UnitShape::kCount]);
    }
  }

 private:
  static constexpr int kBlockUnits = Tile.columns / kUnitColumns;

  // To a box's units.
  HSL_DEVICE void add_other_parts(int unit, uint32_t* sums) const {
    HSL_ROLLED
    for (int other = 0; other < others(); ++other) {
      HSL_UNROLL
      for (int first = 0; first < Tile.staged_units() * UnitShape::kCount; first += 4) {
        uint32_t words[4];
        load_shared4(address(unit - first_unit(), other) + first / 4 * (kUnitSumBytes / 2), words);
        HSL_UNROLL
        for (int i = 0; i < 4; ++i) {
          sums[first + i] = bit_cast<uint32_t>(bit_cast<Sum<T>>(sums[first + i]) + bit_cast<Sum<T>>(words[i]));
        }
      }
    }
  }

  [[nodiscard]] HSL_DEVICE int units_per_part() const { return work_.arguments.schedule.units_per_part; }
  [[nodiscard]] HSL_DEVICE int others() const { return work_.arguments.schedule.split - 1; }
  HSL_DEVICE static uint32_t barrier() { return shared_memory() + kExchangeBarrier; }

  [[nodiscard]] HSL_DEVICE uint32_t address(int owned, int other) const {
    return shared_memory() + work_.arguments.schedule.exchange_offset +
           ((other * Tile.warpgroups + warpgroup_) * units_per_part() + owned) * kUnitSumBytes + thread_ * 16;
  }

  const Work& work_;
  int warpgroup_;
  int thread_;
};

}  // namespace hipsparselt::hopper
