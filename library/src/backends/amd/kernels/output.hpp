// From the accumulators to D. The sums pass through LDS, so that one rolled loop serves every block and either order of
// D, with each thread on a run of adjacent outputs.
#pragma once

#include <cstdint>

#include "backends/amd/kernels/chip.hpp"
#include "backends/amd/kernels/tile.hpp"
#include "backends/amd/launch.hpp"
#include "core/epilogue.hpp"

namespace hipsparselt::amd {

// Integer sums wrap, as they do in the matrix instructions.
HSL_DEVICE int32_t add_sums(int32_t a, int32_t b) { return static_cast<int32_t>(static_cast<uint32_t>(a) + b); }
HSL_DEVICE float add_sums(float a, float b) { return a + b; }

// A fragment for apply_epilogue. Memory is reached by the elements' size rather than their type, which halves the code.
template <Type Input, int Count>
struct Run {
  int64_t batch;
  int row;
  int column;
  int inside;  // at least 1

  template <class Visit>
  HSL_DEVICE static void with_size(Type type, Visit visit) {
    if (bytes_of(Input) == 4 || bytes_of(type) == 4) {
      visit(uint32_t{});
    } else if (bytes_of(Input) == 2 || bytes_of(type) == 2) {
      visit(uint16_t{});
    } else {
      visit(uint8_t{});
    }
  }

  template <class Types>
  HSL_DEVICE void load(Role /*role*/, const Operand& operand, float (&x)[Count]) const {
    const Type type = std::is_same_v<Types, TypeList<Type::f32>> ? Type::f32 : operand.type;
    const int64_t first = operand.strides.offset(batch, row, column);
    Words<Count> bits;
    with_size(type, [&]<class Element>(Element) HSL_INLINE_LAMBDA {
      const Element* from = static_cast<const Element*>(operand.data) + first;
      if (operand.strides.column == 0) {
        bits = load_global<Element>(from);
      } else if (operand.strides.column == 1 && inside >= Count) {
        bits = __builtin_convertvector(load_global<Vector<Element, Count>>(from), Words<Count>);
      } else {
        bits = 0;
        HSL_ROLLED
        for (int i = smaller(inside, Count) - 1; i >= 0; --i)
          bits = push_front(bits, load_global<Element>(from + i * operand.strides.column));
      }
    });
    Types::with(type, [&]<Type T>(TypeTag<T>) HSL_INLINE_LAMBDA {
      HSL_UNROLL
      for (int i = 0; i < Count; ++i) x[i] = to_float<T>(static_cast<Bits<T>>(bits[i]));
    });
  }

  HSL_DEVICE void finish(const Epilogue& epilogue, const Sum<Input> (&sums)[Count]) const {
    float x[Count];
    apply_epilogue<Input>(epilogue, *this, sums, x);
    Words<Count> bits = 0;
    SideTypes<Input>::with(epilogue.d_type, [&]<Type T>(TypeTag<T>) HSL_INLINE_LAMBDA {
      Bits<T> narrow[Count];
      convert_outputs<T>(epilogue, x, narrow);
      HSL_UNROLL
      for (int i = 0; i < Count; ++i) bits[i] = narrow[i];
    });
    const int64_t first = batch * epilogue.d_strides.batch + row * epilogue.d_strides.row + column;
    with_size(epilogue.d_type, [&]<class Element>(Element) HSL_INLINE_LAMBDA {
      Element* to = static_cast<Element*>(epilogue.d) + first;
      if (inside >= Count) {
        store_global(to, __builtin_convertvector(bits, Vector<Element, Count>));
        return;
      }
      HSL_ROLLED
      for (int i = 0; i < inside; ++i) {
        store_global(to + i, static_cast<Element>(bits[0]));
        bits = pop_front(bits);
      }
    });
  }

 private:
  // Registers cannot be indexed, so the rolled loops shift them.
  HSL_DEVICE static Words<Count> push_front(Words<Count> bits, uint32_t front) {
    HSL_UNROLL
    for (int i = Count - 1; i > 0; --i) bits[i] = bits[i - 1];
    bits[0] = front;
    return bits;
  }
  HSL_DEVICE static Words<Count> pop_front(Words<Count> bits) {
    HSL_UNROLL
    for (int i = 1; i < Count; ++i) bits[i - 1] = bits[i];
    return bits;
  }
};

// A pass takes as many of the tile's rows as LDS holds, from each of the waves that shared their depth.
template <class AnyTile>
class OutputPass {
 public:
  static constexpr int kRows = AnyTile::RowSlots::kSpan;
  static constexpr int kColumns = AnyTile::kShape.columns;
  static constexpr int kRun = AnyTile::kShape.is_pipelined() ? 2 * kShortRun : kShortRun;
  static constexpr int kRuns = kRows * kColumns / kRun;

  HSL_DEVICE static void spill(const AnyTile& tile, int pass) {
    constexpr WaveGrid kWaves = AnyTile::kWaves;
    constexpr int kBlocksDown = kRows / kBlockEdge / kWaves.down;
    uint8_t* layer = workgroup_lds() + tile.wave_deep() * kLayerBytes;
    HSL_UNROLL
    for (int i = 0; i < kBlocksDown * AnyTile::kBlocksAcross; ++i) {
      const int down = i % kBlocksDown;
      const int across = i / kBlocksDown;
      const int row = (down * kWaves.down + tile.wave_down()) * kBlockEdge + tile.lane_group() * kSumsPerLane;
      const int column = (across * kWaves.across + tile.wave_across()) * kBlockEdge + tile.lane_line();
      const Sums<AnyTile::kType> sums = tile.sums[pass * kBlocksDown + down][across];
      HSL_UNROLL
      for (int j = 0; j < kSumsPerLane; j += 4) {
        lds_at<Vector<Number, 4>>(layer + offset(row + j, column)) = {sums[j], sums[j + 1], sums[j + 2], sums[j + 3]};
      }
    }
  }

  HSL_DEVICE static void finish(const AnyTile& tile, int pass, int run) {
    const MultiplyArguments& arguments = *tile.arguments;
    const bool transposed = arguments.output_transposed;
    const int row = transposed ? run % (kRows / kRun) * kRun : run / (kColumns / kRun);
    const int column = transposed ? run / (kRows / kRun) : run % (kColumns / kRun) * kRun;
    const int left = tile.place.across * kColumns;
    const int rows_left = tile.rows() - pass * kRows - row;
    const int columns_left = arguments.columns - left - column;
    if (rows_left <= 0 || columns_left <= 0) return;
    const int top = tile.top() + pass * kRows;

    // Slots and offsets only move and mix the bits of an index, so the run's offsets follow from its first.
    const int first = offset_of_output(tile, row, column);
    Number sums[kRun] = {};
    HSL_UNROLL
    for (int i = 0; i < kRun; ++i) {
      uint8_t* from =
          workgroup_lds() + (first ^ (transposed ? offset_of_output(tile, i, 0) : offset_of_output(tile, 0, i)));
      sums[i] = lds_at<Number>(from);
      HSL_UNROLL
      for (int layer = 1; layer < AnyTile::kWaves.deep; ++layer) {
        sums[i] = add_sums(sums[i], lds_at<Number>(from + layer * kLayerBytes));
      }
    }
    const Run<AnyTile::kType, kRun> place{
        int64_t{tile.batch} * arguments.parts + tile.part, transposed ? left + column : top + row,
        transposed ? top + row : left + column, transposed ? rows_left : columns_left};
    place.finish(fresh_arguments<MultiplyArguments>().output.epilogue, sums);
  }

 private:
  using Number = Sum<AnyTile::kType>;
  static constexpr int kLayerBytes = kRows * kColumns * sizeof(Number);
  static_assert(AnyTile::kWaves.deep * kLayerBytes <= kLdsBytes);

  // Of a row slot and a column slot.
  HSL_DEVICE static int offset(int row, int column) {
    const int swizzle = (column ^ column / 8) % smaller(kRows / 4, 8) * 4;
    return (column * kRows + (row ^ swizzle)) * static_cast<int>(sizeof(Number));
  }
  HSL_DEVICE static int offset_of_output(const AnyTile& tile, int row, int column) {
    return offset(AnyTile::RowSlots::slot_of(row, tile.values_transposed()),
                  AnyTile::ColumnSlots::slot_of(column, tile.dense_transposed()));
  }
};

template <class AnyTile>
HSL_DEVICE void store_tile(AnyTile& tile) {
  using Pass = OutputPass<AnyTile>;
  constexpr int kPasses = AnyTile::kShape.rows / Pass::kRows;
  HSL_ROLLED
  for (int pass = 0; pass < kPasses; ++pass) {
    tile.forget();
    if (pass > 0) barrier();
    HSL_UNROLL
    for (int known = 0; known < kPasses; ++known) {
      if (known == pass) Pass::spill(tile, known);
    }
    barrier();
    HSL_ROLLED
    for (int run = tile.thread; run < Pass::kRuns; run += kThreads) Pass::finish(tile, pass, run);
  }
}

// The second kernel of a split product. The parts meet in a fixed order.
template <Type T>
HSL_DEVICE void reduce() {
  prefetch_arguments<ReduceArguments>();
  const auto& arguments = fresh_arguments<ReduceArguments>();
  const Output& output = arguments.output;
  const uint32_t runs_per_row = ceil_div<uint32_t>(output.columns, kShortRun);
  const uint32_t runs = runs_per_row * output.rows;
  const uint32_t run = gpu::block_index() * kReduceThreads + gpu::thread_index();
  if (run >= runs) return;
  const int64_t batch = __builtin_amdgcn_workgroup_id_z();
  const auto* parts =
      static_cast<const Vector<Sum<T>, kShortRun>*>(arguments.sums) + batch * arguments.parts * runs + run;
  Sum<T> sums[kShortRun] = {};
#pragma unroll 4
  for (int64_t part = 0; part < arguments.parts; ++part) {
    const auto more = load_global<Vector<Sum<T>, kShortRun>>(parts + part * runs);
    HSL_UNROLL
    for (int i = 0; i < kShortRun; ++i) sums[i] = add_sums(sums[i], more[i]);
  }
  const auto column = static_cast<int>(run % runs_per_row * kShortRun);
  const Run<T, kShortRun> place{batch, static_cast<int>(run / runs_per_row), column, output.columns - column};
  place.finish(output.epilogue, sums);
}

}  // namespace hipsparselt::amd
