// The kernel for few columns where the weights' rows are contiguous. A turn takes a few kept values of every row, so it
// reads a few long runs of memory side by side. The lanes run along the rows, and the sums stay in the cache.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/instruction_set.hpp"
#include "backends/cpu/kernels/arithmetic.hpp"
#include "backends/cpu/kernels/reader.hpp"
#include "backends/cpu/kernels/vector.hpp"

namespace hipsparselt::cpu::HSL_CPU_ISA {

template <Type T>
class CrossStream {
 public:
  static void multiply(const SparseBlock& sparse, uint32_t* staged, const std::byte* packed, int columns, Sums sums) {
    const Lines& values = sparse.values;
    for (int first = 0; first < values.depth; first += kTurnValues, sums.started = true) {
      const int word = first / kWordValues % kLanes;
      if (first % (kLanes * kWordValues) == 0) stage_metadata(sparse, first, staged);
      const Lines runs{values.data + first * values.depth_stride, values.depth_stride, values.line_stride,
                       values.depth - first, values.count};
      const int step = first / U::kPerLane;
      take_turn(runs,
                {staged + word * kStagedMetadataPitch, 2 * (first % kWordValues), step % kLanes / kQuad,
                 packed + step / kLanes * 2 * columns * kVectorBytes},
                columns, sums);
    }
  }

 private:
  using U = Reader<T>::U;
  using Totals = U::Totals;
  static constexpr int kWordValues = 16;  // that a word of metadata describes
  // Their values and indices take half of the registers.
  static constexpr int kTurnSteps = kLanes == 16 && U::kPerLane < 4 ? 8 : 4;
  static constexpr int kTurnValues = kTurnSteps * U::kPerLane;

  struct Turn {
    const uint32_t* metadata;  // a word for each row,
    int shift;                 // and the turn's place in it
    int quad;                  // its place in the slice
    const std::byte* slice;    // of the packed dense operand
  };

  // Gives each of the next kLanes words of the metadata a line of its own, with the rows side by side.
  static void stage_metadata(const SparseBlock& sparse, int first, uint32_t* staged) {
    constexpr int kRowsAhead = 48;
    for (int row = 0; row < round_up(sparse.values.count, U::kPerVector); row += kLanes) {
      Words square[kLanes];
      HSL_UNROLL_FULLY
      for (int i = 0; i < kLanes; ++i) {
        const std::byte* from =
            sparse.metadata + smaller(row + i, sparse.values.count - 1) * sparse.metadata_pitch + first / 4;
        __builtin_prefetch(from + kRowsAhead * sparse.metadata_pitch + kVectorBytes - 1);
        square[i] = load_first(from, ceil_div(sparse.values.depth - first, 4));
      }
      transpose(square);
      HSL_UNROLL_FULLY
      for (int i = 0; i < kLanes; ++i) store(staged + i * kStagedMetadataPitch + row, square[i]);
    }
  }

  template <class Element>
  HSL_INLINE static void interleave(Words& a, Words& b) {
    auto x = bit_cast<Vector<Element>>(a);
    auto y = bit_cast<Vector<Element>>(b);
    zip<1, kLanesOf<Vector<Element>>>(x, y);
    a = bit_cast<Words>(x);
    b = bit_cast<Words>(y);
  }

  // From one vector for each of a step's kept values, to the whole step for each kLanes of the rows.
  HSL_INLINE static void make_steps(Words* v) {
    if constexpr (U::kPerLane == 2) {
      interleave<uint16_t>(v[0], v[1]);
    } else if constexpr (U::kPerLane == 4) {
      interleave<uint8_t>(v[0], v[2]);
      interleave<uint8_t>(v[1], v[3]);
      interleave<uint8_t>(v[0], v[1]);
      interleave<uint8_t>(v[2], v[3]);
    }
  }

  // `runs` has a line for each kept value from the turn's first on, and the rows for its depth.
  [[gnu::noinline]] static void take_turn(Lines runs, Turn turn, int columns, Sums sums) {
    const Reader<T> reader;
    for (int row = 0; row < runs.depth; row += U::kPerVector) {
      fetch_ahead(runs, row);
      Words values[kTurnValues];
      reader.along(runs, row, values);
      HSL_UNROLL_FULLY
      for (int step = 0; step < kTurnSteps; ++step) make_steps(values + step * U::kPerLane);
      HSL_UNROLL_FULLY
      for (int part = 0; part < U::kPerLane; ++part) {
        const int at = row + part * kLanes;
        add_steps(values + part, load<Words>(turn.metadata + at) >> turn.shift, turn, columns,
                  {sums.data + at, sums.pitch, sums.started});
      }
    }
  }

  // A run is too short for the processor to learn it, and the next turn's runs follow on from these.
  HSL_INLINE static void fetch_ahead(const Lines& runs, int row) {
    constexpr int kBytesAhead = 8192 / kTurnValues;
    const int length = runs.depth * bytes_of(T);
    const int ahead = row * bytes_of(T) + smaller(kBytesAhead, length);
    if (row * bytes_of(T) % kCacheLine != 0) return;
    const std::byte* from = runs.data + (ahead < length ? ahead : ahead - length + kTurnValues * runs.line_stride);
    HSL_UNROLL_FULLY
    for (int i = 0; i < kTurnValues; ++i, from += runs.line_stride) __builtin_prefetch(from, 0, 3);
  }

  // For kLanes rows, whose steps lie kPerLane apart.
  HSL_INLINE static void add_steps(const Words* values, Words metadata, const Turn& turn, int columns, Sums sums) {
    Words indices[kTurnSteps];
    Words excess{};
    HSL_UNROLL_FULLY
    for (int i = 0; i < kTurnSteps; ++i) {
      indices[i] = U::indices_for_step(metadata, i * U::kStepBits, turn.quad + i / kQuad);
      excess = U::add_excess(excess, values[i * U::kPerLane]);
    }
    const std::byte* halves[2] = {turn.slice, turn.slice + columns * kVectorBytes};
    HSL_KEEP_LOOP
    for (int column = 0; column < columns; ++column, sums.data += sums.pitch) {
      Totals total = sums.started ? load<Totals>(sums.data) : Totals{};
      if constexpr (U::kDenseOffset != 0) total -= excess;
      HSL_UNROLL_FULLY
      for (int i = 0; i < kTurnSteps; ++i) {
        const std::byte* dense = halves[i / 2 % 2] + column * kVectorBytes;
        total =
            U::dot(total, U::select_for_step(dense, turn.quad + i / kQuad, i % 2, indices[i]), values[i * U::kPerLane]);
      }
      store(sums.data, total);
    }
  }
};

}  // namespace hipsparselt::cpu::HSL_CPU_ISA
