// What the host and the kernels that prepare weights agree on.
#pragma once

#include <array>
#include <cstdint>

#include "core/entries.hpp"
#include "core/format.hpp"
#include "core/portable.hpp"
#include "core/problem.hpp"

namespace hipsparselt::gpu {

enum class Preparation : uint8_t {
  strip,
  tile,
  clear_flag,
  check,
  compress,
  decompress,
  convert,
  prune_and_compress,
  scatter,
  count_entries,
  sum_counts,
  list_entries,
};
inline constexpr std::array kPreparationKernels = {
    "hipsparselt_prune_strip", "hipsparselt_prune_tile",    "hipsparselt_clear_flag", "hipsparselt_check",
    "hipsparselt_compress",    "hipsparselt_decompress",    "hipsparselt_convert",    "hipsparselt_prune_and_compress",
    "hipsparselt_scatter",     "hipsparselt_count_entries", "hipsparselt_sum_counts", "hipsparselt_list_entries"};

inline constexpr int kThreadBits = 8;
inline constexpr int kPreparationThreads = 1 << kThreadBits;

// A thread takes a patch: four rows by a run of bytes along the depth of the dense matrix.
inline constexpr int kPatchRows = 4;
inline constexpr int kRunBytes = 16;
inline constexpr int kLongRunBytes = 32;  // its kept values make one 16-byte access

// A patch of short runs, or the values that one of long runs keeps. A larger one has no registers to spare for a relay.
inline constexpr int kRelayedPatchBytes = kPatchRows * kRunBytes;

HSL_INLINE constexpr int run_bytes(Preparation kernel, Type type) {
  if (kernel == Preparation::strip || kernel == Preparation::tile || kernel == Preparation::check) return kRunBytes;
  // Four f32 have only half a byte of metadata.
  return kernel == Preparation::decompress && type != Type::f32 ? kRunBytes : kLongRunBytes;
}

// How the patches of a block's rectangle fall to its threads, in powers of two.
struct Arrangement {
  static constexpr int kWarpBits = 5;

  bool along_depth = true;  // consecutive threads follow one another along the depth, or else down the rows
  uint8_t warp_bits = 0;    // how far 32 of them go that way
  uint8_t block_bits = 0;   // and how far the block does
  bool relays = false;      // the block stores its rectangle through shared memory, as relay.hpp describes

  struct Place {
    int row;
    int depth;
  };

  [[nodiscard]] Arrangement relaying(bool does) const { return {along_depth, warp_bits, block_bits, does}; }
  [[nodiscard]] HSL_INLINE Place turned(int fast, int slow) const {
    return {along_depth ? slow : fast, along_depth ? fast : slow};
  }
  [[nodiscard]] HSL_INLINE Place size() const { return turned(1 << block_bits, kPreparationThreads >> block_bits); }
  [[nodiscard]] HSL_INLINE Place of(int thread) const {
    const int lane = thread & ((1 << kWarpBits) - 1);
    const int warp = thread >> kWarpBits;
    const int warps_bits = block_bits - warp_bits;
    return turned((warp & ((1 << warps_bits) - 1)) << warp_bits | (lane & ((1 << warp_bits) - 1)),
                  warp >> warps_bits << (kWarpBits - warp_bits) | lane >> warp_bits);
  }
};

// The training pass turns its rectangle in shared memory, so that has one size.
inline constexpr int kTurnedRowBits = 5;
inline constexpr int kTurnedDepthBits = kThreadBits - kTurnedRowBits;

struct Coverage {
  Arrangement threads;
  // Blocks walk the inner direction first, then the outer, then the batches.
  bool inner_is_depth = true;
  uint32_t inner_blocks = 1;
  uint32_t outer_blocks = 1;
  uint32_t first_outer_block = 0;  // a matrix too large for one grid takes several launches
  uint32_t first_batch = 0;
};

// For the kernels up to prune_and_compress.
struct PreparationArguments {
  Weights weights{};          // the dense side, if there is one
  CompressedLayout layout{};  // the compressed side; for convert, the source
  const void* in = nullptr;
  void* out = nullptr;
  int* flag = nullptr;  // is set by the check, and by a conversion that is to check
  Coverage coverage{};
  bool for_compression = false;  // the strip kernel applies Groups::strip_for_compression

  CompressedLayout second_layout{};     // the target of convert, or of the transposed matrix
  Arrangement packing_threads[2] = {};  // for the matrix, and for its transpose
  Arrangement storing_threads{};        // for the pruned matrix
  void* transposed = nullptr;
  void* pruned = nullptr;
};

// In the others, a block takes this many items for each thread at a time.
inline constexpr int kItemsPerThread = 8;
inline constexpr int kItemsPerBlock = kItemsPerThread * kPreparationThreads;

struct ScatterArguments {
  Scatter scatter;
  Scatter::Pass pass = Scatter::Pass::clear;
  uint32_t blocks = 1;
};

struct GatherArguments {
  Gather gather;
  uint32_t blocks = 1;
};

}  // namespace hipsparselt::gpu
