// Accurate FP8 accumulation. The instruction truncates every product to 13 fraction bits of its accumulator, so the
// error grows with the accumulator. Promotion moves most of it to other registers, and keeps it small.
#pragma once

#include <cstdint>

#include "backends/gpu/intrinsics.hpp"
#include "backends/hopper/kernels/ptx.cuh"
#include "backends/hopper/kernels/wgmma.cuh"
#include "backends/hopper/tiles.hpp"

namespace hipsparselt::hopper {

// The promoted part of a thread's accumulators. No MMA may be in flight during its calls.
template <TileShape Tile>
class PromotedAccumulators {
 public:
  // Whether the accumulators hold a remainder after promote(). Otherwise the next MMA must overwrite them.
  static constexpr bool kLeavesRemainder = Tile.promotes_to_bf16();

  HSL_DEVICE void promote(TileSums<Tile>& accumulators) {
    for_each_pair(accumulators, [&](int pair, uint32_t* values) HSL_INLINE_LAMBDA {
      const float totals[] = {get_total(pair, 0, values), get_total(pair, 1, values)};
      // Saturation keeps an infinite total from becoming infinity minus infinity. The subtraction is exact.
      if constexpr (kLeavesRemainder) words_[pair] = round_pair_to_finite_bf16(totals[0], totals[1]);
      HSL_UNROLL
      for (int i = 0; i < 2; ++i) {
        if constexpr (kLeavesRemainder) {
          values[i] = bit_cast<uint32_t>(totals[i] - get_promoted(pair, i));
        } else {
          words_[2 * pair + i] = bit_cast<uint32_t>(totals[i]);
        }
      }
    });
  }

  // Leaves the totals in the accumulators.
  HSL_DEVICE void add_to(TileSums<Tile>& accumulators) const {
    for_each_pair(accumulators, [&](int pair, uint32_t* values) HSL_INLINE_LAMBDA {
      HSL_UNROLL
      for (int i = 0; i < 2; ++i) values[i] = bit_cast<uint32_t>(get_total(pair, i, values));
    });
  }

 private:
  static constexpr int kPairCount = Tile.sums_per_thread() / 2;

  template <class Visit>
  HSL_DEVICE static void for_each_pair(TileSums<Tile>& accumulators, Visit visit) {
    constexpr int kPairsPerBlock = kPairCount / Tile.blocks;
    HSL_UNROLL
    for (int pair = 0; pair < kPairCount; ++pair) {
      visit(pair, &accumulators[pair / kPairsPerBlock][pair % kPairsPerBlock * 2]);
    }
  }

  [[nodiscard]] HSL_DEVICE float get_promoted(int pair, int index) const {
    if constexpr (kLeavesRemainder) {
      return bit_cast<float>(index == 0 ? words_[pair] << 16 : words_[pair] & 0xffff0000U);
    } else {
      return bit_cast<float>(words_[2 * pair + index]);
    }
  }

  [[nodiscard]] HSL_DEVICE float get_total(int pair, int index, const uint32_t* values) const {
    return get_promoted(pair, index) + bit_cast<float>(values[index]);
  }

  uint32_t words_[kLeavesRemainder ? kPairCount : 2 * kPairCount] = {};
};

}  // namespace hipsparselt::hopper
