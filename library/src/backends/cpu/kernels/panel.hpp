// The kernel for many columns. A chunk of kLanes rows is repacked, with a row in each lane and its metadata expanded,
// and then meets every column: a broadcast, a select and a dot for each step.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/instruction_set.hpp"
#include "backends/cpu/kernels/arithmetic.hpp"
#include "backends/cpu/kernels/reader.hpp"
#include "backends/cpu/kernels/vector.hpp"

namespace hipsparselt::cpu::HSL_CPU_ISA {

struct Step {
  Words values;
  Words indices;
};

// A slice's steps, in the order of the packed dense operand.
using Slice = Step[kLanes];
constexpr int place_in_slice(int step) { return step / 2 % 2 * (kLanes / 2) + step / 4 * 2 + step % 2; }

// Adds the products of some slices with one group of columns to the sums, and takes `excess` off them. The additions
// go on in one chain, so the result does not depend on how the depth is cut.
template <Arithmetic A, int Width>
[[gnu::noinline]] void multiply_group(const Step* step, int slices, const Words& excess, const std::byte* dense,
                                      const Sums& sums, Lookahead& next) {
  using U = Unit<A>;
  using Totals = U::Totals;
  Totals totals[Width] = {};
  if (sums.started) {
    const uint32_t* from = sums.data;
    HSL_UNROLL_FULLY
    for (int column = 0; column < Width; ++column, from += sums.pitch) totals[column] = load<Totals>(from);
  }

  Lookahead ahead = next;
  for (const Step* end = step + slices * kLanes; step != end; dense += Width * kVectorBytes) {
    ahead.fetch();
    HSL_KEEP_LOOP
    for (int quad = 0; quad < kQuads; ++quad, step += 2) {
      asm("" : "+r"(dense));  // keeps the compiler from holding the columns in registers that the sums need

      HSL_UNROLL_FULLY
      for (int i = 0; i < 2 * Width; ++i) {
        // Two steps of 32-bit elements share their dense bytes, and so a load.
        const int column = U::kPerLane == 1 ? i / 2 : i % Width;
        const int second = U::kPerLane == 1 ? i % 2 : i / Width;
        const Step& own = step[second];
        const Words chosen = U::select_for_step(dense + column * kVectorBytes, quad, second, own.indices);
        totals[column] = U::dot(totals[column], chosen, own.values);
      }
    }
  }
  next = ahead;

  uint32_t* to = sums.data;
  const int64_t pitch = sums.pitch;
  HSL_UNROLL_FULLY
  for (int column = 0; column < Width; ++column, to += pitch) {
    if constexpr (U::kDenseOffset != 0) totals[column] -= excess;
    store(to, totals[column]);
  }
}

template <Type T>
class Panel {
 public:
  static void stage(const Lines& source, uint32_t* staged) {
    const Reader<T> reader;
    const Lines values = source;
    for (int step = 0; step < round_up(ceil_div(values.depth, U::kPerLane), kLanes); ++step) {
      for (int row = 0; row < values.count; row += kLanes) {
        store(staged + row * kStagedPitch + step * kLanes, reader.across(values, row, step * U::kPerLane));
      }
    }
  }

  static void multiply(const SparseBlock& sparse, const uint32_t* staged, const std::byte* packed, int columns,
                       Sums sums, Lookahead& next) {
    Panel panel;
    for (int first = 0; first < sparse.values.depth; first += kChunkSteps * U::kPerLane, sums.started = true) {
      const int slices = smaller(kChunkSlices, ceil_div(sparse.values.depth - first, U::kPerVector));
      panel.pack(sparse, staged, first, slices);
      for (int column = 0; column < columns; column += kGroupColumns) {
        with_width<kGroupColumns>(smaller(columns - column, kGroupColumns), [&](auto width) {
          multiply_group<kArithmetic, width>(panel.slices_[0], slices, panel.excess_, packed,
                                             {sums.data + column * sums.pitch, sums.pitch, sums.started}, next);
          packed += width * kChunkDenseBytes;
        });
      }
    }
  }

 private:
  static constexpr Arithmetic kArithmetic = arithmetic_for(T);
  using U = Unit<kArithmetic>;
  static constexpr int kWordSteps = 32 / U::kStepBits;

  // Puts each row's metadata in its lane, for the chunk that starts at kept value `first`.
  void pack_metadata(const SparseBlock& sparse, int first) {
    const int bytes = ceil_div(smaller(sparse.values.depth - first, kChunkSteps * U::kPerLane), 4);
    for (int byte = 0; byte < bytes; byte += kVectorBytes) {
      Words square[kLanes];
      HSL_UNROLL_FULLY
      for (int i = 0; i < kLanes; ++i) {
        const int row = smaller(i, sparse.values.count - 1);
        square[i] = load_first(sparse.metadata + row * sparse.metadata_pitch + first / 4 + byte, bytes - byte);
      }
      transpose(square);
      HSL_UNROLL_FULLY
      for (int i = 0; i < kLanes; ++i) metadata_[byte / 4 + i] = square[i];
    }
  }

  [[gnu::noinline]] void pack(const SparseBlock& sparse, const uint32_t* staged, int first, int slices) {
    pack_metadata(sparse, first);
    const Reader<T> reader;
    const Lines values = sparse.values;
    Words excess[2] = {};
    HSL_KEEP_LOOP
    for (int slice = 0; slice < slices; ++slice) {
      Words steps[kLanes];
      if (staged == nullptr) {
        reader.along(values, first + slice * U::kPerVector, steps);
        transpose(steps);
      } else {
        HSL_UNROLL_FULLY
        for (int i = 0; i < kLanes; ++i) steps[i] = load<Words>(staged + (slice * kLanes + i) * kLanes);
      }
      const Words* metadata = metadata_ + slice * kLanes / kWordSteps;
      const uint32_t skipped = slice * kLanes % kWordSteps * U::kStepBits;  // where a word outlasts a slice
      HSL_UNROLL_FULLY
      for (int i = 0; i < kLanes; ++i) {
        const Words word = kLanes < kWordSteps ? *metadata >> skipped : metadata[i / kWordSteps];
        slices_[slice][place_in_slice(i)] = {steps[i], U::indices_for_step(word, i % kWordSteps * U::kStepBits, i / 4)};
        excess[i % 2] = U::add_excess(excess[i % 2], steps[i]);
      }
    }
    excess_ = excess[0] + excess[1];
  }

  Slice slices_[kChunkSlices];
  Words metadata_[round_up(kChunkSteps / kWordSteps, kLanes)];
  Words excess_;
};

}  // namespace hipsparselt::cpu::HSL_CPU_ISA
