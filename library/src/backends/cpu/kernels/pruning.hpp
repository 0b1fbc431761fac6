// Prune and check, for one block of the weights.
#pragma once

#include <cstdint>
#include <type_traits>

#include "backends/cpu/kernels/groups.hpp"
#include "backends/cpu/kernels/reader.hpp"
#include "backends/cpu/kernels/vector.hpp"
#include "core/tile_rule.hpp"

namespace hipsparselt::cpu::HSL_CPU_ISA {

template <Type T>
void strip(Extent extent, Source in, Target out) {
  along_depth<T>(extent, [&](auto walk) HSL_INLINE_LAMBDA {
    walk.each([&](int line, int place) HSL_INLINE_LAMBDA {
      VectorGroups<T> groups = walk.load(in, line, place);
      groups.strip();
      walk.store(out, line, place, groups);
    });
  });
}

// Whether get_flags(groups) is zero for every vector of groups.
template <Type T, class GetFlags>
HSL_INLINE bool has_no_flagged_group(Extent extent, Source in, GetFlags get_flags) {
  Words flags{};
  along_depth<T>(extent, [&](auto walk) HSL_INLINE_LAMBDA {
    walk.each([&](int line, int place) HSL_INLINE_LAMBDA { flags |= get_flags(walk.load(in, line, place)); });
  });
  return !any(flags);
}

template <Type T>
bool is_pruned(Extent extent, Source in) {
  return has_no_flagged_group<T>(extent, in, [](const auto& groups) HSL_INLINE_LAMBDA { return groups.surplus(); });
}

inline bool has_no_shared_pair(Extent extent, Source in) {
  return has_no_flagged_group<Type::f32>(
      extent, in, [](const auto& groups) HSL_INLINE_LAMBDA { return groups.find_shared_pairs(); });
}

// The masks of the best TILE patterns for a vector of blocks. The weights of one place in them lie a pitch apart.
template <bool Pairs, class Weight, class Mask>
[[gnu::noinline]] void best_tiles(const Weight* weights, int line_pitch, int position_pitch, Mask* masks) {
  Vector<Weight> blocks[4][4];
  HSL_UNROLL_FULLY
  for (int i = 0; i < 16; ++i) {
    blocks[i / 4][i % 4] = load<Vector<Weight>>(weights + i / 4 * line_pitch + i % 4 * position_pitch);
  }
  store(masks, tile_mask<Pairs, Vector<Mask>>(blocks));
}

// Whether each block's magnitudes lie so close together, and so far from infinity, that f32 sums them exactly.
template <Type T>
HSL_INLINE bool f32_is_exact(const VectorGroups<T> (&lines)[4]) {
  if constexpr (T == Type::f32 || T == Type::i8) {
    return T == Type::i8;
  } else {
    using Codes = Vector<Bits<T>>;
    constexpr int kMantissaBits = T == Type::bf16 ? 7 : SmallFloat<T>::kMantissaBits;
    constexpr auto kLargest = static_cast<Bits<T>>(T == Type::bf16 ? 0x7d00 : SmallFloat<T>::kLargest);
    constexpr auto kSpread = static_cast<Bits<T>>((20 - kMantissaBits) << kMantissaBits);
    Codes greatest{};
    Codes least = ~Codes{};  // less one, so that zeros do not count
    HSL_UNROLL_FULLY
    for (int i = 0; i < 16; ++i) {
      const auto codes = bit_cast<Codes>(VectorLanes<T>::magnitude(lines[i / 4].elements[i % 4]));
      greatest = larger(greatest, codes);
      least = smaller(least, codes - 1);
    }
    return !any(bit_cast<Words>((greatest > kLargest) | (greatest - (least + 1) > kSpread)));
  }
}

// The low and the high byte of each block's mask, in the lanes of its elements.
template <Type T>
struct TileMasks {
  static constexpr int kBlocks = kVectorBytes / bytes_of(T);
  Bits<T> bytes[2][kBlocks];

  template <class Weight, class Weigh>
  HSL_INLINE void search(const VectorGroups<T> (&lines)[4], int line_step, int element_step, Weigh weigh) {
    // In the order of line, position and block.
    alignas(kVectorBytes) float values[16 * kBlocks];
    alignas(kVectorBytes) Weight weights[16 * kBlocks];
    for (int i = 0; i < 16 * kBlocks; i += kLanes) {
      const void* from = reinterpret_cast<const std::byte*>(lines) + i * bytes_of(T);
      store(values + i, load_floats<T>(from));
    }
    for (int i = 0; i < 16 * kBlocks; ++i) weights[i] = weigh(values[i]);

    std::conditional_t<sizeof(Weight) == 8, uint64_t, uint32_t> masks[kBlocks];
    for (int i = 0; i < kBlocks; i += kVectorBytes / sizeof(Weight)) {
      best_tiles<T == Type::f32>(weights + i, line_step * kBlocks, element_step * kBlocks, masks + i);
    }
    HSL_KEEP_LOOP
    for (int i = 0; i < kBlocks; ++i) {
      bytes[0][i] = static_cast<Bits<T>>(masks[i]);
      bytes[1][i] = static_cast<Bits<T>>(masks[i] >> 8);
    }
  }
};

// A 4 x 4 block is four short runs of memory in either orientation. It is turned so that ties fall alike in both.
template <Type T>
void tile(Extent extent, Source in, Target out) {
  const Walk<T, false> walk(extent);
  const int line_step = extent.along_depth ? 4 : 1;
  const int element_step = extent.along_depth ? 1 : 4;
  struct Spot {
    int line;
    int place;
  };
  for (Spot next{}; next.line < extent.lines;) {
    // Four vectors from each of four lines, which go on in the next four where these end.
    Spot spots[4];
    for (Spot& spot : spots) {
      spot = next;
      next = spot.place + kVectorBytes < extent.length ? Spot{spot.line, spot.place + kVectorBytes}
                                                       : Spot{spot.line + 4, 0};
    }
    const auto left = [&](Spot spot, int line) HSL_INLINE_LAMBDA {
      return spot.line + line < extent.lines ? extent.length - spot.place : 0;
    };
    VectorGroups<T> lines[4];
    HSL_KEEP_LOOP
    for (int line = 0; line < 4; ++line) {
      VectorGroups<T> groups;
      HSL_UNROLL_FULLY
      for (int i = 0; i < 4; ++i) {
        const std::byte* from = in.at(spots[i].line + line, spots[i].place);
        __builtin_prefetch(from + walk.ahead(spots[i].place, 4, in.pitch));
        groups.elements[i] = load_first(from, left(spots[i], line));
      }
      sort_by_position<T>(groups.elements);
      lines[line] = groups;
    }

    TileMasks<T> masks;
    if (f32_is_exact<T>(lines)) {
      masks.template search<float>(lines, line_step, element_step,
                                   [](float value) HSL_INLINE_LAMBDA { return __builtin_fabsf(value); });
    } else {
      masks.template search<TileWeight<T>>(lines, line_step, element_step,
                                           [](float value) HSL_INLINE_LAMBDA { return tile_weight_of<T>(value); });
    }

    HSL_KEEP_LOOP
    for (int line = 0; line < 4; ++line) {
      VectorGroups<T> kept = lines[line];
      HSL_UNROLL_FULLY
      for (int i = 0; i < 4; ++i) {
        const int bit = line * line_step + i * element_step;
        kept.elements[i] &= VectorLanes<T>::bit_mask(load<Words>(masks.bytes[bit / 8]), bit % 8);
      }
      sort_by_group<T>(kept.elements);
      HSL_UNROLL_FULLY
      for (int i = 0; i < 4; ++i) {
        std::byte* to = out.at(spots[i].line + line, spots[i].place);
        __builtin_prefetch(to + walk.ahead(spots[i].place, 4, out.pitch), 1);
        store_first(to, kept.elements[i], left(spots[i], line));
      }
    }
  }
}

}  // namespace hipsparselt::cpu::HSL_CPU_ISA
