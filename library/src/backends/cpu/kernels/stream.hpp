// The kernel for few columns, which reads the weights once, in order, and never repacks them. The lanes run along the
// depth. Two rows are interleaved so that a quad holds two steps of each, and all four choose from the same 16 bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "backends/cpu/instruction_set.hpp"
#include "backends/cpu/kernels/arithmetic.hpp"
#include "backends/cpu/kernels/reader.hpp"
#include "backends/cpu/kernels/vector.hpp"

namespace hipsparselt::cpu::HSL_CPU_ISA {

// In bytes, for each row. Together about the memory's latency times one core's rate; more would push the dense operand
// out of the L1 cache.
inline constexpr int kValuesAhead = 1792;
inline constexpr int kMetadataAhead = 384;

HSL_INLINE void fetch_ahead(const std::byte* const (&rows)[kStreamRows], int64_t offset, int distance) {
  if (offset % kCacheLine != 0) return;
  HSL_UNROLL_FULLY
  for (const std::byte* row : rows) __builtin_prefetch(row + offset + distance);
}

struct StreamRows {
  const std::byte* values[kStreamRows];
  const std::byte* metadata[kStreamRows];
  int slices;
};

template <Type T>
struct Stream {
  using U = Reader<T>::U;
  using Totals = U::Totals;
  static constexpr int kValueBytes = Reader<T>::kSourceBytes;  // in a row's slice
  static constexpr int kMetadataBytes = U::kPerVector / 4;
  static constexpr int kQuadBits = kQuad * U::kStepBits;

  static constexpr int metadata_word(int lane) { return lane % kQuad / 2 * kLanes + lane / kQuad * kQuadBits / 32; }

  // Gives each lane the word of its row's metadata that describes its quad.
  HSL_INLINE static Words load_metadata(const std::byte* upper, const std::byte* lower) {
    return shuffle<metadata_word>(broadcast<kMetadataBytes>(upper), broadcast<kMetadataBytes>(lower));
  }

  HSL_INLINE static Words indices(Words metadata, int half) {
    const Words shift =
        by_lane([=](int lane) { return lane / kQuad * kQuadBits % 32 + (2 * half + lane % 2) * U::kStepBits; });
    return U::indices(metadata, shift, by_lane([](int lane) { return lane % 2; }));
  }

  // Adds up the lanes of two pairs of rows, and adds or stores the four sums.
  HSL_INLINE static void put(Totals upper, Totals lower, uint32_t* to, int spacing, bool started) {
    unzip<1, kQuad>(upper, lower);
    Totals total = upper + lower;
    HSL_UNROLL_FULLY
    for (int quads = kQuads; quads > 1; quads /= 2) {
      Totals odd = total;
      unzip<kQuad>(total, odd);
      total += odd;
    }
    HSL_UNROLL_FULLY
    for (int i = 0; i < kStreamRows; ++i, to += spacing) {
      store(to, started ? load<std::remove_cvref_t<decltype(total[i])>>(to) + total[i] : total[i]);
    }
  }

  // `parts` are the whole slices, and a padded copy of what follows them.
  template <int Width>
  [[gnu::noinline]] static void multiply_rows(const StreamRows (&parts)[2], const std::byte* dense, Sums sums,
                                              int spacing) {
    const Reader<T> reader;
    Totals totals[Width][2] = {};
    Words excess[2] = {};
    HSL_KEEP_LOOP
    for (const StreamRows& rows : parts) {
      HSL_KEEP_LOOP
      for (int64_t slice = 0; slice < rows.slices; ++slice, dense += 2 * Width * kVectorBytes) {
        fetch_ahead(rows.values, slice * kValueBytes, kValuesAhead);
        fetch_ahead(rows.metadata, slice * kMetadataBytes, kMetadataAhead);
        HSL_UNROLL_FULLY
        for (int pair = 0; pair < 2; ++pair) {
          Words values[2] = {reader.whole(rows.values[2 * pair] + slice * kValueBytes),
                             reader.whole(rows.values[2 * pair + 1] + slice * kValueBytes)};
          zip<2, kQuad>(values[0], values[1]);
          const Words metadata = load_metadata(rows.metadata[2 * pair] + slice * kMetadataBytes,
                                               rows.metadata[2 * pair + 1] + slice * kMetadataBytes);
          HSL_UNROLL_FULLY
          for (int half = 0; half < 2; ++half) {
            const Words places = indices(metadata, half);
            excess[pair] = U::add_excess(excess[pair], values[half]);
            HSL_UNROLL_FULLY
            for (int column = 0; column < Width; ++column) {
              const Words chosen = U::select(load<Words>(dense + (half * Width + column) * kVectorBytes), places);
              totals[column][pair] = U::dot(totals[column][pair], chosen, values[half]);
            }
          }
        }
      }
    }
    HSL_UNROLL_FULLY
    for (int column = 0; column < Width; ++column) {
      if constexpr (U::kDenseOffset != 0) {
        totals[column][0] -= excess[0];
        totals[column][1] -= excess[1];
      }
      put(totals[column][0], totals[column][1], sums.data + column * sums.pitch, spacing, sums.started);
    }
  }

  static void multiply(const SparseBlock& sparse, const std::byte* packed, int columns, Sums sums) {
    const Lines& values = sparse.values;
    const int64_t slices = values.depth / U::kPerVector;
    const int64_t rest = values.depth % U::kPerVector;
    // Rows that are read side by side lie far apart, so that each of the four walks straight through its own memory.
    const int spacing = ceil_div(values.count, kStreamRows);
    Words spare[kStreamRows][2];
    StreamRows parts[2];
    parts[0].slices = static_cast<int>(slices);
    parts[1].slices = rest > 0 ? 1 : 0;
    for (int first = 0; first < spacing; ++first) {
      for (int i = 0; i < kStreamRows; ++i) {
        const int row = smaller(first + i * spacing, values.count - 1);
        parts[0].values[i] = values.data + row * values.line_stride;
        parts[0].metadata[i] = sparse.metadata + row * sparse.metadata_pitch;
        if (rest == 0) continue;
        spare[i][0] = load_first(parts[0].values[i] + slices * kValueBytes, rest * bytes_of(T));
        spare[i][1] = load_first(parts[0].metadata[i] + slices * kMetadataBytes, ceil_div(rest, 4));
        parts[1].values[i] = reinterpret_cast<const std::byte*>(&spare[i][0]);
        parts[1].metadata[i] = reinterpret_cast<const std::byte*>(&spare[i][1]);
      }
      with_width<kStreamColumns>(columns, [&](auto width) {
        multiply_rows<width>(parts, packed, {sums.data + first, sums.pitch, sums.started}, spacing);
      });
    }
  }
};

}  // namespace hipsparselt::cpu::HSL_CPU_ISA
