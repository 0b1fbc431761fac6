// Compress and decompress, for one block of the weights.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/kernels/groups.hpp"
#include "backends/cpu/kernels/vector.hpp"
#include "core/format.hpp"

namespace hipsparselt::cpu::HSL_CPU_ISA {

template <Type T>
class Packing {
 public:
  static void compress(Extent extent, Source in, PackedRuns<std::byte> out, std::byte* scratch) {
    if (extent.along_depth) {
      compress_along(extent, in, out);
    } else {
      compress_across(extent, in, out, scratch);
    }
  }

  static void decompress(Extent extent, PackedRuns<const std::byte> in, Target out, std::byte* scratch) {
    if (extent.along_depth) {
      decompress_along(extent, in, out);
    } else {
      decompress_across(extent, in, out, scratch);
    }
  }

 private:
  static constexpr int kBytes = bytes_of(T);
  static constexpr int kShares = 4 / kBytes;  // the rows in a word, where the rows are contiguous
  static constexpr int kMetadataBytes = kVectorBytes / (2 * kBytes);  // for a vector of groups

  // For so many bytes of a dense row. The last may describe one group only.
  HSL_INLINE static int count_metadata_bytes(int dense_bytes) {
    return static_cast<int>(ceil_div(static_cast<unsigned>(dense_bytes), 8 * kBytes));
  }

  HSL_INLINE static Packed<Words> pack(VectorGroups<T> groups) {
    if (any(groups.surplus())) groups.strip();
    return groups.pack();
  }

  // From a nibble in each element to bytes of two.
  HSL_INLINE static Words joined(Words nibbles) {
    if constexpr (kBytes == 1) {
      const Words pairs = (nibbles | nibbles >> 4) & VectorLanes<Type::f16>::repeat(0xff);
      return narrow<2>((pairs | pairs >> 8) & VectorLanes<Type::f32>::repeat(0xffff));
    } else {
      const Words halves = narrow<(kBytes == 4 ? 2 : 4)>(nibbles);
      return narrow<1>((halves | halves >> 12) & VectorLanes<Type::f32>::repeat(0xff));
    }
  }

  HSL_INLINE static void compress_along(Extent extent, Source in, PackedRuns<std::byte> out) {
    const Walk<T, true> walk(extent);
    walk.each([&](int line, int place) HSL_INLINE_LAMBDA {
      auto [low, high, nibbles] = pack(walk.load(in, line, place));
      const int left = extent.length - place;
      interleave<Bits<T>>(low, high);
      std::byte* values = out.values.at(line, place / 2);
      const int64_t later = walk.ahead(place, 1, out.values.pitch, 2);
      __builtin_prefetch(values + later, 1);
      if constexpr (kVectorBytes == kCacheLine) __builtin_prefetch(values + later + kCacheLine, 1);
      store_first(values, low, left / 2);
      store_first(values + kVectorBytes, high, left / 2 - kVectorBytes);

      store_first<kMetadataBytes>(out.metadata.at(line, place / (8 * kBytes)), joined(nibbles),
                                  count_metadata_bytes(left));
    });
  }

  HSL_INLINE static void decompress_along(Extent extent, PackedRuns<const std::byte> in, Target out) {
    const Walk<T, true> walk(extent);
    walk.each([&](int line, int place) HSL_INLINE_LAMBDA {
      const int left = extent.length - place;
      const std::byte* values = in.values.at(line, place / 2);
      const int64_t later = walk.ahead(place, 1, in.values.pitch, 2);
      __builtin_prefetch(values + later);
      if constexpr (kVectorBytes == kCacheLine) __builtin_prefetch(values + later + kCacheLine);
      Packed<Words> packed{load_first(values, left / 2), load_first(values + kVectorBytes, left / 2 - kVectorBytes),
                           load_first(in.metadata.at(line, place / (8 * kBytes)), count_metadata_bytes(left))};
      separate<Bits<T>>(packed.first, packed.second);
      HSL_UNROLL_FULLY
      for (int size = 1; size <= kBytes; size *= 2) {
        // Each step doubles the bytes. In the last, an element's copy moves its high nibble down.
        Words copy = size == kBytes ? packed.positions >> 4 : packed.positions;
        size == kBytes ? interleave<Bits<T>>(packed.positions, copy) : interleave<uint8_t>(packed.positions, copy);
      }
      walk.store(out, line, place, VectorGroups<T>::unpack(packed));
    });
  }

  // Metadata lies row by row even where the rows are contiguous. In between it is words with a row in each lane.
  class Columns {
   public:
    HSL_INLINE Columns(Extent extent, std::byte* scratch)
        : extent_(extent), words_{scratch, round_up(extent.length, kVectorBytes) * kShares + kCacheLine} {}

    // The vector that describes this line and the 31 that share its words, for one row of each word of input.
    [[nodiscard]] HSL_INLINE std::byte* at(int line, int place, int share) const {
      return words_.at(line / 32, place * kShares + share * kVectorBytes);
    }

    // Calls move(place, share, byte, bytes left) for each square of kLanes rows by kLanes words.
    template <class Move>
    HSL_INLINE void each_square(Move move) const {
      const int bytes = ceil_div(extent_.lines, 8);
      for (int place = 0; place < extent_.length; place += kVectorBytes) {
        for (int share = 0; share < kShares; ++share) {
          for (int byte = 0; byte < bytes; byte += kVectorBytes) move(place, share, byte, bytes - byte);
        }
      }
    }

    // Completes each row's last byte, where that describes one group only.
    HSL_INLINE void append_padding_nibble() const {
      const uint32_t padding = get_empty_group_nibble(T) << extent_.lines % 32;
      for (int offset = 0; offset < extent_.length; offset += kVectorBytes) {
        for (int share = 0; share < kShares; ++share) {
          std::byte* word = at(extent_.lines, offset, share);
          store(word, load<Words>(word) | padding);
        }
      }
    }

   private:
    Extent extent_;
    Target words_;
  };

  HSL_INLINE static void compress_across(Extent extent, Source in, PackedRuns<std::byte> out, std::byte* scratch) {
    const Walk<T, false> walk(extent);
    const Columns columns(extent, scratch);
    walk.each([&](int line, int place) HSL_INLINE_LAMBDA {
      const Packed<Words> packed = pack(walk.load(in, line, place));
      HSL_UNROLL_FULLY
      for (int i = 0; i < 2; ++i) {
        std::byte* to = out.values.at(line / 2 + i, place);
        __builtin_prefetch(to + walk.ahead(place, 2, out.values.pitch), 1);
        store_first(to, i == 0 ? packed.first : packed.second, extent.length - place);
      }
      HSL_UNROLL_FULLY
      for (int share = 0; share < kShares; ++share) {
        const Words own = packed.positions >> 8 * kBytes * share & 15;
        std::byte* word = columns.at(line, place, share);
        store(word, line % 32 == 0 ? own : load<Words>(word) | own << line % 32);
      }
    });
    if (extent.lines % 8 != 0) columns.append_padding_nibble();
    columns.each_square([&](int place, int share, int byte, int left) HSL_INLINE_LAMBDA {
      Words square[kLanes];
      HSL_UNROLL_FULLY
      for (int i = 0; i < kLanes; ++i) {
        square[i] = load<Words>(columns.at(smaller(8 * byte + 32 * i, extent.lines - 1), place, share));
      }
      transpose(square);
      for (int i = 0, row = place / kBytes + share; i < kLanes && row < extent.length / kBytes; ++i, row += kShares) {
        std::byte* to = out.metadata.at(row, byte);
        __builtin_prefetch(to + kVectorBytes * out.metadata.pitch, 1);
        store_first(to, square[i], left);
      }
    });
  }

  HSL_INLINE static void decompress_across(Extent extent, PackedRuns<const std::byte> in, Target out,
                                           std::byte* scratch) {
    const Walk<T, false> walk(extent);
    const Columns columns(extent, scratch);
    columns.each_square([&](int place, int share, int byte, int left) HSL_INLINE_LAMBDA {
      Words square[kLanes];
      for (int i = 0, row = place / kBytes + share; i < kLanes; ++i, row += kShares) {
        const std::byte* from = in.metadata.at(row, byte);
        __builtin_prefetch(from + kVectorBytes * in.metadata.pitch);
        square[i] = load_first(from, row < extent.length / kBytes ? left : 0);
      }
      transpose(square);
      for (int i = 0; i < kLanes && 4 * i < left; ++i) store(columns.at(8 * byte + 32 * i, place, share), square[i]);
    });
    walk.each([&](int line, int place) HSL_INLINE_LAMBDA {
      const auto values = [&](int i) HSL_INLINE_LAMBDA {
        const std::byte* from = in.values.at(line / 2 + i, place);
        __builtin_prefetch(from + walk.ahead(place, 2, in.values.pitch));
        return load_first(from, extent.length - place);
      };
      Packed<Words> packed{values(0), values(1), {}};
      HSL_UNROLL_FULLY
      for (int share = 0; share < kShares; ++share) {
        packed.positions |= (load<Words>(columns.at(line, place, share)) >> line % 32 & 15) << 8 * kBytes * share;
      }
      walk.store(out, line, place, VectorGroups<T>::unpack(packed));
    });
  }
};

template <Type T>
bool copy_metadata(const std::byte* from, std::byte* to, int64_t bytes) {
  Words changes{};
  for (int64_t at = 0; at < bytes; at += kVectorBytes) {
    const Words nibbles = load_first(from + at, bytes - at);
    store_first(to + at, valid_positions(T, nibbles), bytes - at);
    changes |= load_first(to + at, bytes - at) ^ nibbles;
  }
  return !any(changes);
}

// Element i of line j becomes element j of line i.
template <Type T>
void transpose_block(Extent extent, Source in, Target out) {
  constexpr int kBytes = bytes_of(T);
  constexpr int kShares = 4 / kBytes;
  for (int place = 0; place < extent.length; place += kVectorBytes) {
    for (int first = 0; first < extent.lines; first += kLanes * kShares) {
      // A word collects one element of kShares lines. Each square has a quad of words from every quad of theirs.
      Words squares[kShares][kLanes];
      for (int i = 0; i < kLanes; ++i) {
        Words lines[kShares];
        HSL_UNROLL_FULLY
        for (int j = 0; j < kShares; ++j) {
          const int line = first + i * kShares + j;
          lines[j] = load_first(in.at(line, place), line < extent.lines ? extent.length - place : 0);
        }
        HSL_UNROLL_FULLY
        for (int distance = kShares / 2; distance > 0; distance /= 2) {
          HSL_UNROLL_FULLY
          for (int j = 0; j < kShares; ++j) {
            if ((j & distance) == 0) interleave<Bits<T>, 4 * kQuad>(lines[j], lines[j + distance]);
          }
        }
        HSL_UNROLL_FULLY
        for (int j = 0; j < kShares; ++j) squares[j][i] = lines[j];
      }
      HSL_KEEP_LOOP
      for (int share = 0; share < kShares; ++share) {
        transpose(squares[share]);
        HSL_UNROLL_FULLY
        for (int i = 0; i < kLanes; ++i) {
          const int line = place / kBytes + (i / kQuad * kShares + share) * kQuad + i % kQuad;
          std::byte* to = out.at(line, first * kBytes);
          __builtin_prefetch(to + kVectorBytes / kBytes * out.pitch, 1);
          if (line < extent.length / kBytes) store_first(to, squares[share][i], int64_t{extent.lines - first} * kBytes);
        }
      }
    }
  }
}

}  // namespace hipsparselt::cpu::HSL_CPU_ISA
