// Outputs leave through shared memory and TMA, a box of a unit or two at a time, while the next tile starts. C or a
// gate can come in the same way, to the box that the outputs will take.
//
// Storing 16-bit outputs from registers is 11% slower at 64 tokens and 24% at 256. Leaving them in registers for a
// spare warp to store costs 2 to 3% at K = 4096, and 8 to 16% at K = 1024.
#pragma once

#include <cstdint>

#include "backends/hopper/arguments.hpp"
#include "backends/hopper/kernels/borrowed.cuh"
#include "backends/hopper/kernels/ptx.cuh"
#include "backends/hopper/kernels/rings.cuh"
#include "backends/hopper/kernels/wgmma.cuh"
#include "backends/hopper/kernels/work.cuh"
#include "backends/hopper/tiles.hpp"

namespace hipsparselt::hopper {

// MostBytes is 4 for 32-bit outputs, and 2 for the others.
template <TileShape Tile, int MostBytes>
class Staging {
 public:
  static constexpr int kUnits = Tile.staged_units(MostBytes);

  // `corner` is that of the warpgroup's rows.
  HSL_DEVICE Staging(const SpmmArguments& arguments, BorrowedSlots slots, TilePlace corner, int bytes, int warpgroup,
                     int thread)
      : arguments_(arguments), corner_(corner), buffers_(slots, warpgroup), warpgroup_(warpgroup), sends_(thread == 0) {
    if (bytes == 2) {
      // Lane l names line l % 8 of matrix l / 8.
      const int matrix = thread % 32 / 8;
      const int line = thread % 8;
      offset_ = offset<2>(transposed(), thread / 32 * 16 + matrix % 2 * 8 + (transposed() ? 0 : line),
                          matrix / 2 * 8 + (transposed() ? line : 0));
    } else {
      offset_ = offset<kElementBytes>(transposed(), first_row_of(thread), first_column_of(thread));
    }
  }

  HSL_DEVICE void request_first_inputs(Share share) const {
    if (!sends_) return;
    HSL_ROLLED
    for (int box = 0; box < kBuffers; ++box) request_input(share, box, box);
  }

  // The 16-bit input that lies where put_pairs will write. `phase` is the parity of the tiles finished before this.
  HSL_DEVICE void take_pairs(int unit, int phase, uint32_t (&pairs)[4]) const {
    if (unit % kUnits == 0) wait_barrier(input_barrier(box_), phase);
    load_matrices(transposed(), pairs_address(unit), pairs);
  }

  HSL_DEVICE void put_pairs(int unit, const uint32_t (&pairs)[4]) const {
    store_matrices(transposed(), pairs_address(unit), pairs);
  }

  template <class Element>
  HSL_DEVICE void put_elements(int unit, const Element (&elements)[UnitShape::kCount]) const {
    const auto put = [&](bool by_rows) HSL_INLINE_LAMBDA {
      // Only the swizzled bits need the exclusive or; the others fold into the instruction.
      constexpr uint32_t kSwizzled = 0x70;
      HSL_UNROLL
      for (int i = 0; i < UnitShape::kCount; ++i) {
        const uint32_t within =
            offset<sizeof(Element)>(by_rows, UnitShape::row(i), first_column(unit) + UnitShape::column(i));
        store_shared(buffers_.address(buffer_) + (offset_ ^ (within & kSwizzled)) + (within & ~kSwizzled), elements[i]);
      }
    };
    if (transposed()) put(true);
    if (!transposed()) put(false);
  }

  // Follows each put. A barrier costs as much as filling a box, so boxes go in pairs if there are the buffers. It says
  // both that these are written and that the next are free.
  HSL_DEVICE void finish_unit(int unit, Share share, bool takes_input) {
    if (unit % kUnits != kUnits - 1) return;
    const bool pairs_up = kTogether == 2 && (buffer_ & 1) != 0;
    if (kTogether == 1 || pairs_up || unit + 1 == share.end) {
      fence_async_proxy();
      if constexpr (!kAllFit) wait_for_stores<kBuffers / kTogether - 2>();
      sync_warpgroup(warpgroup_);
      if (sends_) {
        if (pairs_up) store(unit + 1 - 2 * kUnits, buffer_ - 1);
        store(unit + 1 - kUnits, buffer_);
        commit_stores();
        if (!kAllFit && takes_input) refill(share);
      }
    }
    ++box_;
    if (++buffer_ == kBuffers) buffer_ = 0;
  }

 private:
  static constexpr int kElementBytes = MostBytes == 4 ? 4 : 1;  // of outputs that do not go in pairs
  static constexpr int kColumns = kUnits * kUnitColumns;
  static constexpr int kBoxBytes = kBlockRows * kColumns * MostBytes;
  static constexpr int kBorrowed = BorrowedBuffers<Tile, kBoxBytes>::kCount;
  static constexpr bool kAllFit = Tile.units() / kUnits <= kBorrowed;
  static constexpr int kTogether = kAllFit || kBorrowed >= 6 ? 2 : 1;
  static constexpr int kBuffers = kAllFit ? kBorrowed : kBorrowed / kTogether * kTogether;

  [[nodiscard]] HSL_DEVICE bool transposed() const { return arguments_.output_rows_are_contiguous; }
  HSL_DEVICE static int first_column(int unit) { return unit % kUnits * kUnitColumns; }

  // Within a box, swizzled as the tensor map expects: the 16-byte pieces of a line trade places according to its
  // address. The offset of a sum of places with no bits in common is the exclusive or of theirs.
  template <int Bytes>
  HSL_DEVICE static uint32_t offset(bool by_rows, uint32_t row, uint32_t column) {
    constexpr uint32_t kDown = smaller(kBlockRows * Bytes, kLineBytes);
    constexpr uint32_t kAcross = kColumns * Bytes;
    const auto swizzle = [](uint32_t at, uint32_t line_bytes) { return at ^ (at / 128 & (line_bytes / 16 - 1)) * 16; };
    return by_rows ? swizzle((row * Bytes / kDown * kColumns + column) * kDown + row * Bytes % kDown, kDown)
                   : swizzle(row * kAcross + column * Bytes, kAcross);
  }

  [[nodiscard]] HSL_DEVICE uint32_t pairs_address(int unit) const {
    return buffers_.address(buffer_) + (offset_ ^ offset<2>(transposed(), 0, first_column(unit)));
  }

  HSL_DEVICE void store(int unit, int buffer) const {
    const Eviction policy = arguments_.schedule.output_eviction;
    const Corner at = output_corner<Tile>(arguments_, corner_, unit);
    store_box(arguments_.output, at, buffers_.address(buffer), policy);
    // 64 rows of 32 bits are two lines.
    if (MostBytes == 4 && transposed()) {
      store_box(arguments_.output, {at.x + kBlockRows / 2, at.y, at.z}, buffers_.address(buffer) + kBoxBytes / 2,
                policy);
    }
  }

  [[nodiscard]] HSL_DEVICE uint32_t input_barrier(int box) const {
    return shared_memory() + kInputBarriers + 8 * (box * Tile.warpgroups + warpgroup_);
  }

  HSL_DEVICE void request_input(Share share, int box, int buffer) const {
    const int unit = share.first + box * kUnits;
    if (unit >= share.end) return;
    arrive_expecting(input_barrier(box), kBoxBytes);
    load_box(buffers_.address(buffer), arguments_.input, output_corner<Tile>(arguments_, corner_, unit),
             input_barrier(box), 0, Eviction::first);
  }

  // The boxes that were sent before the last ones make room for more input.
  HSL_DEVICE void refill(Share share) const {
    const int first = box_ + 1 - 2 * kTogether;
    if (first < 0 || share.first + (first + kBuffers) * kUnits >= share.end) return;
    wait_for_stores<1>();
    HSL_UNROLL
    for (int box = first; box < first + kTogether; ++box) request_input(share, box + kBuffers, box % kBuffers);
  }

  const SpmmArguments& arguments_;
  TilePlace corner_;
  BorrowedBuffers<Tile, kBoxBytes> buffers_;
  int warpgroup_;
  bool sends_;
  uint32_t offset_;
  int box_ = 0;
  int buffer_ = 0;
};

}  // namespace hipsparselt::hopper
