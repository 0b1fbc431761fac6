// The epilogue that takes everything: any operands, of any type, at any alignment. Each warp passes a unit's sums
// through shared memory, which turns them into strands, and reaches global memory with plain loads and stores.
#pragma once

#include <cstdint>

#include "backends/hopper/arguments.hpp"
#include "backends/hopper/kernels/borrowed.cuh"
#include "backends/hopper/kernels/ptx.cuh"
#include "backends/hopper/kernels/strand.cuh"
#include "backends/hopper/kernels/wgmma.cuh"
#include "backends/hopper/kernels/work.cuh"
#include "core/epilogue.hpp"

namespace hipsparselt::hopper {

template <Type T, TileShape Tile>
class GeneralOutput {
 public:
  // `corner` is that of the warpgroup's rows.
  HSL_DEVICE GeneralOutput(const SpmmArguments& arguments, TilePlace corner, int warpgroup, int thread)
      : arguments_(arguments), corner_(corner), warpgroup_(warpgroup), thread_(thread), operands_(arguments, lane()) {}

  // Comes before the tile's products.
  HSL_DEVICE void begin(Share share) {
    if (kBeginsEarly && arguments_.reads_operands && share.first < share.end) operands_.request(square(share.first, 0));
  }

  // Rolled, because a copy of every activation and type for each unit would not fit the instruction cache.
  HSL_DEVICE void finish(const TileSums<Tile>& sums, Share share, BorrowedSlots slots) {
    const Buffers buffers(slots, warpgroup_);
    HSL_UNROLL
    for (int unit = 0; unit < kParked; unit += kUnits) {
      Unit parked[kUnits];
      memcpy(parked, &sums[Tile.block_of(unit)][Tile.column_of(unit) / 2], sizeof parked);
      put(buffers.address(unit), parked);
    }
    const int own = lane() / kSquareEdge % kUnits;
    HSL_ROLLED
    for (int unit = share.first - (!kBeginsEarly && arguments_.reads_operands ? kUnits : 0); unit < share.end;
         unit += kUnits) {
      const uint32_t buffer = buffers.address((unit < kParked ? unit : 0) + own);
      float x[kLength] = {};
      if (unit >= share.first) {
        Sum<T> strand_sums[kLength] = {};
        fetch(sums, unit, buffers.address(0));
        take(buffer, strand_sums);
        apply_epilogue<T>(arguments_.epilogue, operands_, strand_sums, x);
      }
      if (arguments_.reads_operands && unit + kUnits < share.end) operands_.request(square(unit + kUnits, own));
      if (unit < share.first) continue;
      store_outputs<T>(arguments_.epilogue, Strand<kLength>(arguments_, square(unit, own), lane()), x);
    }
    fence_async_proxy();
    sync_warpgroup(warpgroup_);
  }

 private:
  using Buffers = BorrowedBuffers<Tile, kUnitSumBytes>;
  // A turn's branches cost more than its arithmetic, so it takes two units if there are the registers.
  static constexpr int kUnits = Tile.registers() > 128 && Tile.registers() - Tile.sums_per_thread() >= 64
                                    ? Tile.staged_units()
                                    : 1;
  static constexpr int kLength = kUnits * UnitShape::kCount;
  // The first units move out at once, and the loop works in the registers that they leave.
  static constexpr int kParked = smaller(Buffers::kCount / kUnits * kUnits, Tile.units());

  // The smallest tiles have the registers to request their first operands while they wait for their first step.
  static constexpr bool kBeginsEarly = Tile.warpgroups == 1 && kUnits == 1;

  // Brings later units to the first buffers.
  HSL_DEVICE void fetch(const TileSums<Tile>& sums, int unit, uint32_t buffer) const {
    if constexpr (kParked < Tile.units()) {
      if (unit < kParked) return;
      Unit picked[kUnits];
      pick_units<Tile, kParked>(sums, unit, picked);
      put(buffer, picked);
    }
  }

  [[nodiscard]] HSL_DEVICE int lane() const { return thread_ % 32; }

  [[nodiscard]] HSL_DEVICE TilePlace square(int first, int own) const {
    return {corner_.batch, corner_.row + Tile.block_of(first) * kBlockRows + thread_ / 32 * kSquareEdge,
            corner_.column + Tile.column_of(first) + own * kUnitColumns};
  }

  // Strands are contiguous, and swizzled to spread over the banks. The offset of a sum of places with no bits in common
  // is the exclusive or of theirs.
  HSL_DEVICE static uint32_t offset(uint32_t in_line, uint32_t line) {
    return 4 * (in_line * kSquareEdge + (line ^ in_line / 2 % 4 * 4));
  }
  [[nodiscard]] HSL_DEVICE uint32_t square_address(uint32_t buffer) const {
    return buffer + thread_ / 32 * (kUnitSumBytes / 4);
  }

  HSL_DEVICE void put(uint32_t buffer, const Unit (&units)[kUnits]) const {
    const bool by_rows = arguments_.output_rows_are_contiguous;
    const auto at = [](bool rows, int row, int column) { return rows ? offset(row, column) : offset(column, row); };
    const uint32_t mine = square_address(buffer) + at(by_rows, first_row_of(lane()), first_column_of(lane()));
    const auto put_by = [&](bool rows) HSL_INLINE_LAMBDA {
      // Only the swizzled bits need the exclusive or; the others fold into the instruction.
      constexpr uint32_t kSwizzled = 0x30;
      HSL_UNROLL
      for (int i = 0; i < kLength; ++i) {
        const int unit = i / UnitShape::kCount;
        const int place = i % UnitShape::kCount;
        const uint32_t within = unit * kUnitSumBytes + at(rows, UnitShape::row(place), UnitShape::column(place));
        store_shared((mine ^ (within & kSwizzled)) + (within & ~kSwizzled), bit_cast<uint32_t>(units[unit][place]));
      }
    };
    __syncwarp();
    if (by_rows) put_by(true);
    if (!by_rows) put_by(false);
    __syncwarp();
  }

  HSL_DEVICE void take(uint32_t buffer, Sum<T> (&sums)[kLength]) const {
    const uint32_t mine = square_address(buffer) + offset(lane() % kSquareEdge, Strand<kLength>::first_line(lane()));
    uint32_t words[kLength];
    HSL_UNROLL
    for (int line = 0; line < kLength; line += 4) load_shared4(mine ^ offset(0, line), words + line);
    memcpy(sums, words, sizeof words);
  }

  const SpmmArguments& arguments_;
  TilePlace corner_;
  int warpgroup_;
  int thread_;
  StrandOperands<T, kLength> operands_;
};

}  // namespace hipsparselt::hopper
