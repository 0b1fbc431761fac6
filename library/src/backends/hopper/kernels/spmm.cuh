// The product kernel, for one token or thousands: one to three warpgroups multiply, and two warps feed them by TMA.
// The tile is compiled in; everything else about a launch is in its Schedule.
#pragma once

#include <cstdint>

#include "backends/hopper/arguments.hpp"
#include "backends/hopper/kernels/general_output.cuh"
#include "backends/hopper/kernels/loaders.cuh"
#include "backends/hopper/kernels/output.cuh"
#include "backends/hopper/kernels/promotion.cuh"
#include "backends/hopper/kernels/ptx.cuh"
#include "backends/hopper/kernels/rings.cuh"
#include "backends/hopper/kernels/split_sums.cuh"
#include "backends/hopper/kernels/terms.cuh"
#include "backends/hopper/kernels/wgmma.cuh"
#include "backends/hopper/kernels/work.cuh"
#include "backends/hopper/tiles.hpp"
#include "core/cusparselt_format.hpp"

namespace hipsparselt::hopper {

// One computing warpgroup. Delaying one by a K tile, to overlap another's epilogue, is up to 5% slower.
template <Type T, TileShape Tile>
class Multiplier {
 public:
  HSL_DEVICE Multiplier(const Work& work, const Rings<Tile>& rings, int warpgroup)
      : work_(work), warpgroup_(warpgroup), weights_(rings.weights), dense_(rings.dense) {}

  HSL_DEVICE void run() {
    const SpmmArguments& arguments = work_.arguments;
    uint32_t stack = work_.first_stack;
    TilePlace place = work_.place(stack, Tile, warpgroup_);
    find_thread();
    wait_for_previous_kernel();
    for (int round = 0;; ++round) {
      Terms<T, Tile> terms(arguments, place, thread_);
      GeneralOutput<T, Tile> general(arguments, place, warpgroup_, thread_);
      general.begin(SplitSums<T, Tile>(work_, warpgroup_, thread_).share());
      multiply_tile(round > 0);
      finish_tile(terms, general, place, round);
      if (work_.is_last(stack)) break;
      stack += arguments.schedule.clusters;
      place = work_.place(stack, Tile, warpgroup_);
      find_thread();
    }
    wait_for_stores<0>();
    find_thread();
    __syncwarp();
    if (!is_split()) release_borrowed(dense_.held());
  }

 private:
  static constexpr int kWords = 2 / bytes_of(T);
  static constexpr int kValueBytes = Tile.blocks * Tile.block_value_bytes();
  static_assert(!Tile.skewed || Tile.blocks == 1);

  [[nodiscard]] HSL_DEVICE bool is_split() const { return Tile.can_split() && work_.arguments.schedule.split > 1; }

  // Done again after each epilogue, which needs the registers.
  HSL_DEVICE void find_thread() {
    thread_ = opaque(gpu::thread_index()) & (kWarpgroupThreads - 1);
    weights_.answer_as(thread_);
    dense_.answer_as(thread_);
  }

  HSL_DEVICE void release_step() const {
    dense_.release_held();
    weights_.release_held();
  }

  // Gives back the slots that the last tile's epilogue borrowed.
  HSL_DEVICE void release_borrowed(int dense_slot) const {
    weights_.release_held();
    if (Tile.borrows_dense_slot()) dense_.release(dense_slot);
  }

  // The word that would be at this address in the weight slot, were there no skew.
  [[nodiscard]] HSL_DEVICE uint32_t weight_word(uint32_t address) const {
    if constexpr (!Tile.skewed) return load_shared(address);
    const int skew = work_.arguments.skew;
    const uint32_t low = load_shared(address + (skew & ~3));
    return __funnelshift_r(low, load_shared(address + (skew & ~3) + 4), 8 * skew);
  }

  // `first` is the byte of each line at which they start.
  [[nodiscard]] HSL_DEVICE HeldValues shifted_values(int first) const {
    constexpr int kPitch = Tile.fetched(kLineBytes);
    const uint32_t mine =
        weights_.address() + warpgroup_ * kValueBytes + first_row_of(thread_) * kPitch + thread_ % 4 * 4;
    HeldValues values;
    HSL_UNROLL
    for (int i = 0; i < 4; ++i) values.words[i] = weight_word(mine + i % 2 * 8 * kPitch + first + i / 2 * 16);
    return values;
  }

  template <int Half>
  [[nodiscard]] HSL_DEVICE auto values_of(int block) const {
    if constexpr (Tile.skewed) {
      return held_[Half];
    } else {
      return values_at(weights_.matrix() + warpgroup_ * (kValueBytes / 16) +
                       (block * kBlockValueBytes + Half * kLineBytes / 2) / 16);
    }
  }

  // Reads the word that wgmma.sp takes from this thread, from a metadata block in cuSPARSELt's order.
  [[nodiscard]] HSL_DEVICE uint32_t load_cusparselt_metadata(uint32_t block) const {
    using Group = MetadataGroup<bytes_of(T)>;
    Group group;
    const uint32_t address = block + Group::get_offset(thread_);
    if constexpr (Group::kWordCount == 2) load_shared2(address, group.words);
    if constexpr (Group::kWordCount == 4) load_shared4(address, group.words);
    return group.get_transposed_word(thread_ % Group::kWordCount);
  }

  template <int Half>
  HSL_DEVICE void load_metadata() {
    const auto load_words = [&](auto load_word) HSL_INLINE_LAMBDA {
      HSL_UNROLL
      for (int i = 0; i < Tile.blocks * kWords; ++i) {
        metadata_[Half][i / kWords][i % kWords] =
            load_word(weights_.address() + Tile.metadata_offset(warpgroup_ * Tile.blocks) +
                      i / kWords * Tile.block_metadata_bytes() +
                      (Half * kWords + i % kWords) * Tile.fetched(kMetadataBlockBytes));
      }
    };
    if (Tile.reads_cusparselt_format(T) && work_.arguments.has_cusparselt_format) {
      load_words([&](uint32_t block) HSL_INLINE_LAMBDA { return load_cusparselt_metadata(block); });
    } else {
      load_words([&](uint32_t block) HSL_INLINE_LAMBDA { return weight_word(block + 4 * thread_); });
    }
  }

  HSL_DEVICE void wait_for_accumulators() {
    wait_for_products<0>();
    HSL_UNROLL
    for (int block = 0; block < Tile.blocks; ++block) pin(sums_[block]);
  }

  // Counts one half step.
  HSL_DEVICE bool is_promotion_due() {
    if (!Tile.promotes || --halves_until_promotion_ >= 0) return false;
    halves_until_promotion_ = work_.arguments.schedule.promotion_interval - 1;
    return true;
  }

  // Returns when the half before this one is done, and has then called release().
  template <Type Sparse, Type Dense, int Half, class Release>
  HSL_DEVICE void multiply_half(bool accumulate, bool promotes, Release release) {
    constexpr int kInSlot = Half % Tile.halves_per_slot();
    load_metadata<Half>();
    if constexpr (Tile.skewed) {
      held_[Half] = {shifted_values(Half * kLineBytes / 2), shifted_values(Half * kLineBytes / 2 + kLineBytes / 4)};
    }
    if (promotes) {
      wait_for_accumulators();
      release();
      promoted_.promote(sums_);
      HSL_UNROLL
      for (int block = 0; block < Tile.blocks; ++block) pin(sums_[block]);
      accumulate = PromotedAccumulators<Tile>::kLeavesRemainder;
    }
    if constexpr (kInSlot == 0) dense_.wait();
    begin_products();
    constexpr int kWidth = Tile.instruction_columns();
    HSL_UNROLL
    for (int block = 0; block < Tile.blocks; ++block) {
      HSL_UNROLL
      for (int column = 0; column < Tile.columns; column += kWidth) {
        multiply_half_step<Sparse, Dense, kWidth, Tile.transposing ? Tile.strip_columns() : 0>(
            sums_[block] + column / 2, values_of<Half>(block),
            dense_.matrix() + (kInSlot * Tile.dense_half_bytes() + column * kLineBytes) / 16, metadata_[Half][block],
            accumulate);
      }
    }
    commit_products();
    wait_for_products<1>();
    if (!promotes) release();
  }

  template <Type Sparse, Type Dense>
  HSL_DEVICE void multiply_step(bool first) {
    const bool early = Tile.halves_per_slot() == 2 && work_.arguments.schedule.releases_early;
    if (early && !first) {
      wait_for_products<0>();
      release_step();
    }
    weights_.wait();
    multiply_half<Sparse, Dense, 0>(!first, !first && is_promotion_due(), [&]() HSL_INLINE_LAMBDA {
      if (!early && !first) release_step();
    });
    if constexpr (Tile.halves_per_slot() == 1) dense_.advance();
    multiply_half<Sparse, Dense, 1>(true, !first && is_promotion_due(), [&]() HSL_INLINE_LAMBDA {
      if constexpr (Tile.halves_per_slot() == 1) dense_.release_held();
    });
    dense_.advance();
  }

  // With `is_sending`, the last tile's outputs are still leaving the slots that it borrowed.
  HSL_DEVICE void multiply_tile(bool is_sending) {
    const int borrowed = dense_.held();
    if constexpr (Tile.promotes) {
      const Schedule& schedule = work_.arguments.schedule;
      halves_until_promotion_ = schedule.promotion_interval - 2 - warpgroup_ % 2 * schedule.promotion_stagger;
    }
    const auto multiply = [&]<Type Sparse, Type Dense>(TypeTag<Sparse>, TypeTag<Dense>) HSL_INLINE_LAMBDA {
      multiply_step<Sparse, Dense>(true);
      if (is_sending) {
        wait_for_stores<0>();
        __syncwarp();
        release_borrowed(borrowed);
      }
      weights_.advance();
      if constexpr (Tile.promotes) promoted_ = {};
      HSL_ROLLED
      for (int left = work_.steps - 1; left > 0; --left) {
        multiply_step<Sparse, Dense>(false);
        weights_.advance();
      }
      wait_for_accumulators();
    };
    if constexpr (is_fp8(T) && Tile.is_cramped()) {
      multiply(TypeTag<T>{}, TypeTag<T>{});
    } else {
      with_operand_types<T, !Tile.transposing>(work_.arguments.sparse_type, work_.arguments.dense_type, multiply);
    }
    if constexpr (Tile.promotes) promoted_.add_to(sums_);
  }

  HSL_DEVICE void finish_tile(Terms<T, Tile>& terms, GeneralOutput<T, Tile>& general, TilePlace place, int round) {
    // Nothing is loaded after a split tile, and its loading warps must exit before its parts can meet. Their sums may
    // overlay the rings, so its buffers lie on either side of them.
    if (is_split() || !Tile.borrows_dense_slot()) dense_.release_held();
    if (is_split()) weights_.release_held();
    const BorrowedSlots borrowed =
        is_split()
            ? BorrowedSlots{weights_.first_address(), shared_memory() + work_.arguments.schedule.split_staging_offset}
            : BorrowedSlots{weights_.held_address(), dense_.held_address()};
    if (is_split()) SplitSums<T, Tile>(work_, warpgroup_, thread_).meet(sums_);
    terms.receive(sums_, borrowed.weights, warpgroup_, thread_);
    Output<T, Tile>(work_, place, warpgroup_, thread_, terms).finish(sums_, round, borrowed, general);
    terms.leave(warpgroup_);
  }

  const Work& work_;
  int warpgroup_;
  int thread_ = 0;
  RingReader<Tile.weight_slot_bytes()> weights_;
  RingReader<Tile.dense_slot_bytes()> dense_;
  TileSums<Tile> sums_ = {};
  PromotedAccumulators<Tile> promoted_;
  int halves_until_promotion_ = 0;
  HalfStepMetadata<T> metadata_[2][Tile.blocks] = {};  // a set for each half: a product in flight still reads its own
  HalfStepValues<HeldValues> held_[2] = {};            // likewise, in a skewed tile
};

HSL_DEVICE void prefetch_maps(const CUtensorMap (&maps)[2], const Boxes& boxes) {
  if (boxes.sizes[0].lines != 0) prefetch_map(maps[0]);
  if (boxes.sizes[1].lines != 0) prefetch_map(maps[1]);
}

template <Type T, TileShape Tile>
HSL_DEVICE void spmm(const SpmmArguments& arguments) {
  constexpr int kWeightWarp = 4 * Tile.warpgroups;
  const Schedule& schedule = arguments.schedule;
  const int warp = warp_index();
  const Work work{arguments};
  const Rings<Tile> rings(work, schedule);

  if (elect_one()) {
    if (warp == kWeightWarp) {
      prefetch_maps(arguments.values, arguments.value_boxes);
      prefetch_map(arguments.metadata);
      init_barrier(shared_memory() + kStartedBarrier, 1);
    } else if (warp == kWeightWarp + 1) {
      prefetch_maps(arguments.dense, arguments.dense_boxes);
      if (arguments.route != Route::general) prefetch_map(arguments.output);
      if (arguments.staged_input != StagedInput::none) prefetch_map(arguments.input);
      if (Tile.can_split() && schedule.split > 1) SplitSums<T, Tile>(work, 0, 0).init_barrier();
    } else if (warp < kWeightWarp) {
      rings.weights.init_barriers(warp, kWeightWarp, Tile.warpgroups);
      rings.dense.init_barriers(kWeightWarp - 1 - warp, kWeightWarp, Tile.warpgroups);
      HSL_ROLLED
      for (int box = warp; arguments.staged_input != StagedInput::none && box < kBoxesOfTile<Tile>;
           box += kWeightWarp) {
        init_barrier(shared_memory() + kInputBarriers + 8 * box, 1);
      }
    }
  }
  __syncwarp();
  if (schedule.cluster_rows * schedule.cluster_columns * schedule.split > 1) {
    publish_barriers_to_cluster();
  } else {
    __syncthreads();
  }

  if (warp >= kWeightWarp) {
    if constexpr (Tile.moves_registers()) give_up_registers<Tile.warpgroups == 2 ? 40 : 24>();
    if (warp == kWeightWarp) {
      if (elect_one()) load_weights<Tile>(work, rings.weights);
    } else if (warp == kWeightWarp + 1) {
      if (elect_one()) load_dense<Tile>(work, rings.dense);
    }
    __syncwarp();
  } else {
    if constexpr (Tile.moves_registers()) take_registers<Tile.registers()>();
    if (warp == 3 && elect_one()) prefetch_weights<Tile>(work);
    __syncwarp();
    Multiplier<T, Tile>(work, rings, warp / 4).run();
  }
}

}  // namespace hipsparselt::hopper
