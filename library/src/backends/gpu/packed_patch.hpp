// A patch in compressed form, and its place in either format.
#pragma once

#include <cstdint>
#include <type_traits>

#include "backends/gpu/patch.hpp"
#include "backends/gpu/patch_corner.hpp"
#include "backends/gpu/patch_rules.hpp"
#include "backends/gpu/relay.hpp"
#include "core/format.hpp"
#include "core/groups.hpp"

namespace hipsparselt::gpu {

// For a dense patch of so many columns.
template <Type T, int Columns>
class PackedPatch {
 public:
  using Element = Bits<T>;
  using Dense = Patch<Element, Columns>;

  // Unless the patch is known to be pruned, it is pruned by STRIP where it needs to be.
  template <bool KnownPruned>
  HSL_DEVICE void pack(Dense& dense) {
    Nibbles nibbles;
    each_groups<T>(dense, [&](auto groups, int group, int part) HSL_INLINE_LAMBDA {
      if (!KnownPruned && groups.surplus() != 0) groups.strip_for_compression();
      const Packed<uint32_t> packed = groups.pack();
      values_.columns[2 * group][part] = packed.first;
      values_.columns[2 * group + 1][part] = packed.second;
      nibbles.columns[group / kNibblesPerLane][part] += packed.positions << group % kNibblesPerLane * 4;
    });
    nibbles.swap_squares();
    HSL_UNROLL
    for (int row = 0; row < kPatchRows; ++row) positions_[row] = nibbles.run_word(row, 0);
  }

  HSL_DEVICE void unpack(Dense& dense) const {
    Nibbles nibbles;
    HSL_UNROLL
    for (int row = 0; row < kPatchRows; ++row) nibbles.run_word(row, 0) = positions_[row];
    nibbles.swap_squares();
    each_groups<T>(dense, [&](auto& groups, int group, int part) HSL_INLINE_LAMBDA {
      groups =
          Groups<T, uint32_t>::unpack({values_.columns[2 * group][part], values_.columns[2 * group + 1][part],
                                       nibbles.columns[group / kNibblesPerLane][part] >> group % kNibblesPerLane * 4});
    });
  }

  // Returns whether there was anything to mend.
  HSL_DEVICE bool mend_positions() {
    uint32_t changes = 0;
    HSL_UNROLL
    for (uint32_t& positions : positions_) {
      const uint32_t valid = valid_positions(T, positions);
      changes |= valid ^ positions;
      positions = valid;
    }
    return changes << (32 - 8 * kMetadataBytes) != 0;
  }

  // Outside the matrix, groups are empty, except that the padding nibble in a row's last byte is loaded as it is.
  HSL_DEVICE void load(const void* buffer, const CompressedLayout& layout, const SparseShape& shape,
                       const PatchCorner& corner) {
    HSL_UNROLL
    for (uint32_t& positions : positions_) positions = describes_halves(layout) ? kEmptyGroups : kPlainEmpty;
    each_metadata(static_cast<const uint8_t*>(buffer), layout, corner, shape.rows, round_up(int64_t{shape.depth}, 8),
                  []<class Unit>(const Unit* from, uint32_t& positions, int shift) HSL_INLINE_LAMBDA {
                    positions = (positions & ~(uint32_t{static_cast<Unit>(~0U)} << shift)) | uint32_t{*from} << shift;
                  });
    values_.load(kept(corner).in(static_cast<const Element*>(buffer), layout.values, shape.rows, shape.depth / 2));
    if (describes_halves(layout)) {
      HSL_UNROLL
      for (uint32_t& positions : positions_) positions = positions_of_pairs(positions);
    }
  }

  // Writes the format's padding too, where the patch lies in that. Leaves the patch in no particular state.
  HSL_DEVICE void store(void* buffer, const CompressedLayout& layout, const SparseShape& shape,
                        const PatchCorner& corner, Arrangement threads) {
    if (describes_halves(layout)) {
      HSL_UNROLL
      for (uint32_t& positions : positions_) positions = positions_of_halves(positions);
    }
    if (is_relayed(threads)) {
      relay_metadata(static_cast<uint8_t*>(buffer), layout, shape, corner, threads);
    } else {
      each_metadata(static_cast<uint8_t*>(buffer), layout, corner, layout.described_rows(shape.rows),
                    layout.described_depth(),
                    []<class Unit>(Unit* to, uint32_t positions, int shift)
                        HSL_INLINE_LAMBDA { *to = static_cast<Unit>(positions >> shift); });
    }
    store_values(buffer, layout, shape, corner, threads);
  }

  // The part of `store` that writes the values and their padding. Leaves the values in no particular state.
  HSL_DEVICE void store_values(void* buffer, const CompressedLayout& layout, const SparseShape& shape,
                               const PatchCorner& corner, Arrangement threads) {
    store_patch(values_, static_cast<Element*>(buffer), layout.values, shape.rows, layout.stored_values(shape.depth),
                kept(corner), threads);
  }

  // One row's nibbles as the plain format has them, the first group's in the low bits. `store` may change them.
  [[nodiscard]] HSL_DEVICE uint32_t get_metadata(int row) const { return positions_[row]; }

 private:
  static constexpr int kMetadataBytes = Columns / 8;  // of a row. They are contiguous in both formats
  static constexpr int kNibblesPerLane = Dense::kBits / 4;
  static constexpr uint32_t kEmptyGroups = 0x11111111U * get_empty_group_nibble(Type::f16);
  static constexpr uint32_t kPlainEmpty = 0x11111111U * get_empty_group_nibble(T);
  // The metadata as the rules have it: a lane collects the nibbles of its row.
  using Nibbles = Patch<Element, Dense::kLanes>;
  template <int Bytes>
  using Unsigned = std::conditional_t<Bytes == 1, uint8_t, std::conditional_t<Bytes == 2, uint16_t, uint32_t>>;

  HSL_DEVICE static bool describes_halves(const CompressedLayout& layout) {
    return T == Type::f32 && layout.format == Format::hopper;
  }
  HSL_DEVICE static PatchCorner kept(const PatchCorner& corner) {
    return {corner.batch, corner.row, corner.depth >> 1};
  }

  // In either format a rectangle's metadata are lines, each for one row or for a block's rows. So the rectangle must
  // consist of whole blocks.
  HSL_DEVICE void relay_metadata(uint8_t* buffer, const CompressedLayout& layout, const SparseShape& shape,
                                 const PatchCorner& corner, Arrangement threads) const {
    const Rectangle rectangle(corner, threads, Columns);
    const int shift = describes_halves(layout) ? 2 : 3;
    const int row_bits = layout.format == Format::plain ? 0 : 6;
    const int line_bytes = rectangle.depth >> shift << row_bits;
    CompressedLayout within = layout;
    within.metadata_start = 0;
    within.metadata_pitch = line_bytes;
    const Relay relay;
    HSL_UNROLL
    for (int row = 0; row < kPatchRows; ++row) {
      const auto offset =
          static_cast<int>(within.metadata_offset(0, rectangle.own_row + row, rectangle.own_depth >> shift));
      if (describes_halves(layout)) {
        relay.at<uint16_t>(offset) = static_cast<uint16_t>(positions_[row]);
      } else {
        relay.at<Unsigned<kMetadataBytes>>(offset) = static_cast<Unsigned<kMetadataBytes>>(positions_[row]);
      }
    }
    const PatchCorner& first = rectangle.corner;
    relay.send(buffer + layout.metadata_offset(first.batch, first.row, first.depth >> shift), layout.metadata_pitch,
               {rectangle.rows >> row_bits, (layout.described_rows(shape.rows) - first.row) >> row_bits},
               {line_bytes, layout.metadata_pitch - (first.depth >> shift << row_bits)});
  }

  // Calls move(pointer, a row's positions, shift) for the metadata that lies within so many rows and so much depth.
  template <class Byte, class Move>
  HSL_DEVICE void each_metadata(Byte* buffer, const CompressedLayout& layout, const PatchCorner& corner, int64_t rows,
                                int64_t depth, Move move) {
    // A patch never straddles eight rows, so its rows' metadata are evenly spaced in both formats.
    const int64_t step =
        layout.format == Format::plain ? layout.metadata_pitch : CompressedLayout::offset_in_block(bytes_of(T), 1, 0);
    const int shift = describes_halves(layout) ? 2 : 3;
    Byte* first = buffer + layout.metadata_offset(corner.batch, corner.row, corner.depth >> shift);
    if (describes_halves(layout)) {
      each_unit<2>(first, step, rows - corner.row, (depth - corner.depth) >> shift, move);
    } else {
      each_unit<kMetadataBytes>(first, step, rows - corner.row, (depth - corner.depth) >> shift, move);
    }
  }

  template <int Bytes, class Byte, class Move>
  HSL_DEVICE void each_unit(Byte* first, int64_t step, int64_t rows_left, int64_t bytes_left, Move move) {
    using Unit = std::conditional_t<std::is_const_v<Byte>, const Unsigned<Bytes>, Unsigned<Bytes>>;
    if (rows_left >= kPatchRows && bytes_left >= Bytes && (reinterpret_cast<uintptr_t>(first) | step) % Bytes == 0) {
      HSL_UNROLL
      for (int row = 0; row < kPatchRows; ++row) move(reinterpret_cast<Unit*>(first + row * step), positions_[row], 0);
      return;
    }
    HSL_UNROLL
    for (int i = 0; i < kPatchRows * Bytes; ++i) {
      const int row = i / Bytes;
      if (row < rows_left && i % Bytes < bytes_left)
        move(first + row * step + i % Bytes, positions_[row], i % Bytes * 8);
    }
  }

  Patch<Element, Columns / 2> values_;
  uint32_t positions_[kPatchRows] = {};  // each row's metadata, as the plain format has it
};

}  // namespace hipsparselt::gpu
