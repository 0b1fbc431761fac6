// The tiles that the product kernel is compiled for, and the shared memory that each needs.
#pragma once

#include "core/format.hpp"
#include "core/portable.hpp"

// X(computing warpgroups, 64-row blocks for each, columns). A launch is quickest when its tiles just fill the SMs, and
// no one tile does that for many shapes. 256 x 176 and 256 x 208 are slower than 256 x 192.
// clang-format off
#define HSL_HOPPER_TILES(X) \
  X(1, 1, 16) X(1, 1, 32) X(1, 1, 64) X(1, 1, 96) X(1, 1, 128) \
  X(2, 1, 16) X(2, 1, 32) X(2, 1, 64) X(2, 1, 96) X(2, 1, 128) X(2, 1, 160) X(2, 1, 192) X(2, 1, 224) X(2, 1, 256) \
  X(3, 1, 16) X(3, 1, 64) X(3, 1, 96) X(3, 1, 128) X(3, 1, 160) X(3, 1, 192) X(3, 1, 256) \
  X(2, 2, 96) X(2, 2, 128) X(2, 2, 160) X(2, 2, 192)
// Those that also have a skewed form.
#define HSL_HOPPER_SKEWED_TILES(X) X(1, 1, 16) X(1, 1, 32) X(1, 1, 64) X(2, 1, 128) X(2, 1, 192) X(2, 1, 256)
// clang-format on

namespace hipsparselt::hopper {

inline constexpr int kWarpgroupThreads = 128;
inline constexpr int kBlockRows = 64;  // of one wgmma

// A step takes one 128-byte line of kept values from each row, and so two such lines from each dense column.
inline constexpr int kLineBytes = 128;
inline constexpr int kStepBytes = 2 * kLineBytes;
inline constexpr int kBlockValueBytes = kBlockRows * kLineBytes;
inline constexpr int kTmaAlignment = 16;
inline constexpr int kSwizzleBytes = 8 * kLineBytes;  // after which the pattern repeats

// The epilogue takes 16 columns of a block at a time.
inline constexpr int kUnitColumns = 16;
inline constexpr int kUnitSumBytes = kBlockRows * kUnitColumns * 4;

inline constexpr int kMostWeightSlots = 16;
inline constexpr int kMostDenseSlots = 16;
inline constexpr int kBarrierBytes = kSwizzleBytes;

struct TileShape {
  int element_bytes;
  int warpgroups;
  int blocks;
  int columns;
  bool transposing;  // reads a dense operand whose columns are contiguous, which wgmma can only at 16 bits
  // Reads weights that start between two of TMA's boundaries. Each of their lines is fetched from the boundary before
  // it to the one after it, and passes through registers, where it is shifted into place.
  bool skewed = false;
  // Moves the FP8 instruction's accumulators, which keep only 13 fraction bits, to wider registers every few hundred K.
  bool promotes = false;

  [[nodiscard]] HSL_INLINE constexpr int rows() const { return warpgroups * blocks * kBlockRows; }
  [[nodiscard]] HSL_INLINE constexpr int step_depth() const { return kStepBytes / element_bytes; }
  [[nodiscard]] HSL_INLINE constexpr int sums_per_thread() const { return blocks * columns / 2; }
  [[nodiscard]] HSL_INLINE constexpr int units() const { return blocks * columns / kUnitColumns; }

  // How many units of output leave in one TMA store.
  [[nodiscard]] HSL_INLINE constexpr int staged_units(int output_bytes = 2) const {
    return columns <= 32 || output_bytes == 4 ? 1 : 2;
  }
  [[nodiscard]] HSL_INLINE constexpr bool borrows_dense_slot() const { return columns > 64; }
  // Units are counted through a warpgroup's blocks.
  [[nodiscard]] HSL_INLINE constexpr int block_of(int unit) const { return blocks > 1 && unit >= units() / 2 ? 1 : 0; }
  [[nodiscard]] HSL_INLINE constexpr int column_of(int unit) const {
    return unit * kUnitColumns - block_of(unit) * columns;
  }

  // The largest tiles have no registers to spare for exchanging sums, and problems that need them fill the GPU anyway.
  [[nodiscard]] HSL_INLINE constexpr bool can_split() const {
    return sums_per_thread() <= (warpgroups == 3 ? 96 : 128);
  }

  // Promoted accumulators take an f32 register each if the tile has as many, and otherwise half of one.
  [[nodiscard]] HSL_INLINE constexpr bool promotes_to_bf16() const {
    return sums_per_thread() > (warpgroups == 3 || blocks == 2 || skewed ? 64 : 96);
  }
  [[nodiscard]] HSL_INLINE constexpr bool can_promote() const {
    return sums_per_thread() <= (warpgroups == 3 ? 80 : (skewed ? 96 : 128));
  }

  // The largest FP8 tile has no registers to permute cuSPARSELt's metadata, so that format has no fast accumulation.
  [[nodiscard]] HSL_INLINE constexpr bool reads_cusparselt_format(Type input) const {
    return !skewed && (promotes || !is_fp8(input));
  }

  // Large tiles take the registers of a whole loading warpgroup; the others have just the two loading warps.
  [[nodiscard]] HSL_INLINE constexpr bool moves_registers() const {
    const int held = promotes ? 2 * sums_per_thread() : sums_per_thread();
    return warpgroups > 1 && (held >= 128 || ((warpgroups == 3 || skewed) && held > 64));
  }
  // Of a computing thread, at most.
  [[nodiscard]] HSL_INLINE constexpr int registers() const {
    if (moves_registers()) return warpgroups == 3 ? 160 : 232;
    return warpgroups == 3 ? 128 : 168;
  }
  [[nodiscard]] HSL_INLINE constexpr int threads() const {
    return warpgroups * kWarpgroupThreads + (moves_registers() ? kWarpgroupThreads : 64);
  }
  // Such a tile needs two instructions across, because the assembler takes none that needs more registers than a thread
  // starts with. And of the FP8 pairs it multiplies E4M3 by E4M3 alone: with more, the assembler serialises its
  // products.
  [[nodiscard]] HSL_INLINE constexpr bool is_cramped() const { return warpgroups == 3 && columns > 192; }
  [[nodiscard]] HSL_INLINE constexpr int instruction_columns() const { return is_cramped() ? columns / 2 : columns; }
  // How many thread blocks the registers are to let share an SM.
  [[nodiscard]] HSL_INLINE constexpr int residents() const {
    return warpgroups == 1 || (warpgroups == 2 && columns <= 32) ? 2 : 1;
  }

  // An f32 counts as two 16-bit halves that are kept or dropped together.
  [[nodiscard]] HSL_INLINE constexpr int step_metadata_blocks() const {
    return kStepBytes / smaller(element_bytes, 2) / kMetadataBlockEdge;
  }
  [[nodiscard]] HSL_INLINE constexpr int fetched(int bytes) const { return skewed ? bytes + kTmaAlignment : bytes; }
  [[nodiscard]] HSL_INLINE constexpr int block_value_bytes() const { return kBlockRows * fetched(kLineBytes); }
  [[nodiscard]] HSL_INLINE constexpr int block_metadata_bytes() const {
    return step_metadata_blocks() * fetched(kMetadataBlockBytes);
  }
  // The epilogue keeps the columns' scales, and their biases, where a warpgroup's metadata was.
  [[nodiscard]] HSL_INLINE constexpr int column_term_bytes() const { return 4 * round_up(columns, kWarpgroupThreads); }
  [[nodiscard]] HSL_INLINE constexpr bool holds_both_column_terms() const {
    return 2 * column_term_bytes() <= blocks * block_metadata_bytes();
  }
  // A weight slot holds a step's values, then its metadata.
  [[nodiscard]] HSL_INLINE constexpr int metadata_offset(int block) const {
    return warpgroups * blocks * block_value_bytes() + block * block_metadata_bytes();
  }
  [[nodiscard]] HSL_INLINE constexpr int step_weight_bytes() const { return metadata_offset(warpgroups * blocks); }
  [[nodiscard]] HSL_INLINE constexpr int weight_slot_bytes() const {
    return round_up(step_weight_bytes(), kSwizzleBytes);
  }
  // A dense slot holds a whole step where barriers would otherwise dominate, and half a step where memory is short.
  [[nodiscard]] HSL_INLINE constexpr int halves_per_slot() const { return columns <= 64 ? 2 : 1; }
  [[nodiscard]] HSL_INLINE constexpr int dense_half_bytes() const { return columns * kLineBytes; }
  [[nodiscard]] HSL_INLINE constexpr int dense_slot_bytes() const { return halves_per_slot() * dense_half_bytes(); }
  // A transposing tile's dense operand comes in strips of this many columns: a swizzle is at most 128 bytes wide.
  [[nodiscard]] HSL_INLINE constexpr int strip_columns() const { return smaller(columns & -columns, 64); }
};

// The kernel that reads its operands with plain loads. A split's parts are the warpgroups of one thread block.
inline constexpr int kGatherColumns = 64;
inline constexpr int kMostGatherParts = 4;
inline constexpr int kGatherPartBytes = kBlockValueBytes + kGatherColumns * kStepBytes;

}  // namespace hipsparselt::hopper
