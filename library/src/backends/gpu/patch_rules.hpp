// The rules of pruning, applied to a patch.
#pragma once

#include <cstdint>

#include "backends/gpu/patch.hpp"
#include "backends/gpu/preparation.hpp"
#include "core/groups.hpp"
#include "core/numbers.hpp"
#include "core/tile_rule.hpp"

namespace hipsparselt::gpu {

template <Type T, Preparation Kernel>
using DensePatch = Patch<Bits<T>, run_bytes(Kernel, T) / bytes_of(T)>;

// Calls visit(groups, index along the depth, part) for each register's worth of groups, which it may change.
template <Type T, class AnyPatch, class Visit>
HSL_DEVICE void each_groups(AnyPatch& patch, Visit visit) {
  HSL_UNROLL
  for (int i = 0; i < AnyPatch::kGroups * AnyPatch::kParts; ++i) {
    const int group = i / AnyPatch::kParts;
    const int part = i % AnyPatch::kParts;
    Groups<T, uint32_t> groups;
    HSL_UNROLL
    for (int k = 0; k < 4; ++k) groups.elements[k] = patch.columns[4 * group + k][part];
    visit(groups, group, part);
    HSL_UNROLL
    for (int k = 0; k < 4; ++k) patch.columns[4 * group + k][part] = groups.elements[k];
  }
}

template <Type T, class AnyPatch>
HSL_DEVICE bool is_pruned(AnyPatch& patch) {
  uint32_t surplus = 0;
  each_groups<T>(patch, [&](const auto& groups, int, int) HSL_INLINE_LAMBDA { surplus |= groups.surplus(); });
  return surplus == 0;
}

template <Type T, class AnyPatch>
HSL_DEVICE void strip(AnyPatch& patch, bool for_compression) {
  each_groups<T>(patch, [=](auto& groups, int, int) HSL_INLINE_LAMBDA {
    T == Type::f32&& for_compression ? groups.strip_for_compression() : groups.strip();
  });
}

template <Type T, class AnyPatch>
HSL_DEVICE bool is_finite(const AnyPatch& patch) {
  using L = Lanes<T, uint32_t>;
  uint32_t least_beyond = kF32Infinity >> (32 - L::kBits);
  if constexpr (T == Type::f16 || is_fp8(T)) least_beyond = SmallFloat<T>::kLargest + 1;
  uint32_t flags = 0;
  HSL_UNROLL
  for (int i = 0; i < AnyPatch::kColumns * AnyPatch::kParts; ++i) {
    flags |=
        L::magnitude(patch.columns[i / AnyPatch::kParts][i % AnyPatch::kParts]) + (L::kTop - least_beyond * L::kOnes);
  }
  return T == Type::i8 || (flags & L::kTop) == 0;
}

// A finite element's magnitude, times a power of two that depends on the type alone.
template <Type T, class AnyPatch>
HSL_DEVICE float finite_weight(const AnyPatch& patch, int row, int column) {
  if constexpr (is_fp8(T) && T != Type::e5m2_fnuz) {
    // Every other byte of a register becomes an f16 at once.
    constexpr int kShift = 10 - SmallFloat<T>::kMantissaBits;
    const uint32_t bytes = patch.columns[column][0];
    uint32_t halves = (row % 2 == 0 ? bytes << kShift : bytes >> (8 - kShift)) & 0x007f007fU << kShift;
#ifdef __CUDA_ARCH__
    asm("" : "+r"(halves));  // or each half is masked on its own
#endif
    return to_float<Type::f16>(static_cast<uint16_t>(halves >> row / 2 * 16));
  } else {
    return __builtin_fabsf(to_float<T>(patch.element(row, column)));
  }
}

template <Type T, bool Finite, class AnyPatch>
HSL_DEVICE void tile_blocks(AnyPatch& patch) {
  uint32_t mask = 0;
  each_groups<T>(patch, [&](auto& groups, int group, int part) HSL_INLINE_LAMBDA {
    if (part == 0) {
      TileWeight<T> weights[4][4];
      HSL_UNROLL
      for (int i = 0; i < 16; ++i) {
        const int column = 4 * group + i % 4;
        weights[i / 4][i % 4] = Finite ? finite_weight<T>(patch, i / 4, column)
                                       : tile_weight_of<T>(to_float<T>(patch.element(i / 4, column)));
      }
      mask = tile_mask<T == Type::f32, uint32_t>(weights);
    }
    // Each row's four bits go to the bottom of its lane.
    const uint32_t own = mask >> 4 * AnyPatch::kLanes * part;
    const uint32_t nibbles =
        AnyPatch::kLanes == 4 ? pick_bytes<0, 4, 1, 5>(own, own >> 4) : pick_bytes<0, 0, 4, 4>(own, own >> 4);
    HSL_UNROLL
    for (int k = 0; k < 4; ++k) groups.elements[k] &= Lanes<T, uint32_t>::bit_mask(nibbles, k);
  });
}

template <Type T, class AnyPatch>
HSL_DEVICE void tile(AnyPatch& patch) {
  if (is_finite<T>(patch)) return tile_blocks<T, true>(patch);
  patch.each_block([](auto& block, int /*first*/) HSL_INLINE_LAMBDA { tile_blocks<T, false>(block); });
}

}  // namespace hipsparselt::gpu
