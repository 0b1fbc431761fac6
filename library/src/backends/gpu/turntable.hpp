// The training pass keeps a block's rectangle in shared memory, where it is pruned and then read along either axis.
#pragma once

#include "backends/gpu/intrinsics.hpp"
#include "backends/gpu/patch.hpp"
#include "backends/gpu/preparation.hpp"

namespace hipsparselt::gpu {

template <class Element, int Columns>
class Turntable {
 public:
  using Dense = Patch<Element, Columns>;
  using Block = Patch<Element, 4>;

  HSL_DEVICE void write(const Dense& patch, Arrangement::Place place) const {
    const int first = offset_of(place.row, place.depth * kGroups);
    HSL_UNROLL
    for (int i = 0; i < kGroups; ++i) write_block(patch, i, first ^ i * kPieceBytes);
  }

  // `place` counts patches of this one's length.
  template <class AnyPatch>
  HSL_DEVICE void read(AnyPatch& patch, Arrangement::Place place) const {
    const int first = offset_of(place.row, place.depth * AnyPatch::kGroups);
    HSL_UNROLL
    for (int i = 0; i < AnyPatch::kGroups; ++i) read_block(patch, i, first ^ i * kPieceBytes);
  }

  // A patch of the transposed matrix.
  HSL_DEVICE void read_turned(Dense& patch, Arrangement::Place place) const {
    const int first = offset_of(place.depth * kGroups, place.row);
    HSL_UNROLL
    for (int i = 0; i < kGroups; ++i) read_block(patch, i, (first ^ i * kPieceBytes) + i * kPitch);
    patch.transpose_blocks();
  }

  // Calls change(block) on each 4 x 4 block of a patch, one at a time, which spares registers.
  template <class Change>
  HSL_DEVICE void each_block(Arrangement::Place place, Change change) const {
    const int first = offset_of(place.row, place.depth * kGroups);
    HSL_ROLLED
    for (int step = 0; step < kGroups * kPieceBytes; step += kPieceBytes) {
      Block block;
      read_block(block, 0, first ^ step);
      change(block);
      write_block(block, 0, first ^ step);
    }
  }

 private:
  using Piece = AlignedWords<4>;  // one register of each of a block's columns
  static constexpr int kPieceBytes = sizeof(Piece);
  static constexpr int kGroups = Dense::kGroups;
  static constexpr int kPitch = kGroups * kPieceBytes << kTurnedDepthBits;
  static constexpr int kPartPitch = kPitch << kTurnedRowBits;

  // Eight threads reach eight different banks whether they are one block or one patch apart, along either axis. Within
  // a patch, a step along either axis flips the same bits of the offset.
  HSL_DEVICE static int offset_of(int down, int across) {
    return down * kPitch + (across ^ ((across >> 3 ^ down ^ down >> 3) & 7)) * kPieceBytes;
  }

  template <class AnyPatch>
  HSL_DEVICE void write_block(const AnyPatch& patch, int group, int offset) const {
    HSL_UNROLL
    for (int part = 0; part < Dense::kParts; ++part) {
      Piece piece;
      HSL_UNROLL
      for (int i = 0; i < 4; ++i) piece.words[i] = patch.columns[4 * group + i][part];
      *reinterpret_cast<Piece*>(memory_ + offset + part * kPartPitch) = piece;
    }
  }

  template <class AnyPatch>
  HSL_DEVICE void read_block(AnyPatch& patch, int group, int offset) const {
    HSL_UNROLL
    for (int part = 0; part < Dense::kParts; ++part) {
      const Piece piece = *reinterpret_cast<const Piece*>(memory_ + offset + part * kPartPitch);
      HSL_UNROLL
      for (int i = 0; i < 4; ++i) patch.columns[4 * group + i][part] = piece.words[i];
    }
  }

  // With more, NVIDIA's launches would have to ask for it.
  static_assert(kPreparationThreads * (sizeof(Dense) + kRelayedPatchBytes) <= 48 << 10);
  uint8_t* memory_ = shared_memory<kPreparationThreads * sizeof(Dense)>();
};

}  // namespace hipsparselt::gpu
