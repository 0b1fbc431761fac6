// Runs the epilogue over a block of sums, in runs along the axis on which D is contiguous.
#pragma once

#include <cstdint>
#include <cstring>

#include "backends/cpu/instruction_set.hpp"
#include "backends/cpu/kernels/reader.hpp"
#include "backends/cpu/kernels/vector.hpp"
#include "core/epilogue.hpp"

namespace hipsparselt::cpu::HSL_CPU_ISA {

using AllTypes = TypeList<Type::bf16, Type::f16, Type::f32, Type::i8, Type::i32, Type::e4m3, Type::e5m2,
                          Type::e4m3_fnuz, Type::e5m2_fnuz>;

inline constexpr int kRunVectors = kRunLength / kLanes;

// The epilogue's fragment: vectors of outputs, each within one line of a block, so that short lines fill it too.
struct Run {
  struct Piece {
    int line;
    int place;
    int count;  // from its start to the end of the line
  };

  Block block;
  bool along_rows;  // a line is a column
  Piece pieces[kRunVectors];

  [[nodiscard]] HSL_INLINE int64_t step(const Strides& strides) const {
    return along_rows ? strides.row : strides.column;
  }

  // Calls visit(index of the piece's first output, its address, its count).
  template <class Element, class Visit>
  HSL_INLINE void for_each_piece(Element* data, const Strides& strides, Visit visit) const {
    Element* corner = data + strides.offset(block.batch, block.row, block.column);
    const int64_t along = step(strides);
    const int64_t across = along_rows ? strides.column : strides.row;
    for (int i = 0; i < kRunVectors; ++i) {
      visit(i * kLanes, corner + pieces[i].line * across + pieces[i].place * along, pieces[i].count);
    }
  }

  // For an operand that is constant or contiguous along the lines.
  template <Type T>
  HSL_INLINE void read_vectors(const Operand& operand, float (&x)[kRunLength]) const {
    const auto* data = static_cast<const Bits<T>*>(operand.data);
    if (step(operand.strides) == 0) {
      for_each_piece(data, operand.strides, [&](int first, const Bits<T>* from, int) HSL_INLINE_LAMBDA {
        store(x + first, Words{} + bit_cast<uint32_t>(to_float<T>(*from)));
      });
      return;
    }
    for_each_piece(data, operand.strides, [&](int first, const Bits<T>* from, int count) HSL_INLINE_LAMBDA {
      Words spare;
      store(x + first, load_floats<T>(padded<kLanes * bytes_of(T)>(from, count * bytes_of(T), spare)));
    });
  }

  // One copy serves every operand and input type.
  [[gnu::noinline]] void read(const Operand& operand, float (&x)[kRunLength]) const {
    const int64_t along = step(operand.strides);
    AllTypes::with(operand.type, [&]<Type T>(TypeTag<T>) HSL_INLINE_LAMBDA {
      if (along <= 1) return read_vectors<T>(operand, x);
      Bits<T> gathered[kRunLength] = {};
      for_each_piece(static_cast<const Bits<T>*>(operand.data), operand.strides,
                     [&](int first, const Bits<T>* from, int count) HSL_INLINE_LAMBDA {
                       HSL_KEEP_LOOP
                       for (int i = 0, end = smaller(count, kLanes); i < end; ++i)
                         gathered[first + i] = from[i * along];
                     });
      HSL_KEEP_LOOP
      for (int i = 0; i < kRunLength; i += kLanes) store(x + i, load_floats<T>(gathered + i));
    });
  }

  // Only scales are known to be f32.
  template <class Types>
  HSL_INLINE void load(Role /*role*/, const Operand& operand, float (&x)[kRunLength]) const {
    if constexpr (std::is_same_v<Types, TypeList<Type::f32>>) {
      read_vectors<Type::f32>(operand, x);
    } else {
      read(operand, x);
    }
  }

  template <class Element>
  [[gnu::noinline]] void write(const Epilogue& epilogue, const Element* bits) const {
    constexpr int kBytes = sizeof(Element);
    const int64_t along = step(epilogue.d_strides);
    // A block's lines are too short for the processor to learn them.
    const int64_t ahead = 4 * (along_rows ? epilogue.d_strides.column : epilogue.d_strides.row);
    for_each_piece(static_cast<Element*>(epilogue.d), epilogue.d_strides,
                   [&](int first, Element* to, int count) HSL_INLINE_LAMBDA {
                     if (along == 1) {
                       __builtin_prefetch(to + ahead, 1);
                       if (count < kLanes)
                         return store_first(to, load_first(bits + first, kLanes * kBytes), count * kBytes);
                       std::memcpy(to, bits + first, kLanes * kBytes);
                       return;
                     }
                     HSL_KEEP_LOOP
                     for (int i = 0, end = smaller(count, kLanes); i < end; ++i) to[i * along] = bits[first + i];
                   });
  }
};

template <Type Input>
[[gnu::noinline]] void finish_run(const Epilogue& epilogue, const Run& run, const uint32_t* from, int64_t pitch) {
  alignas(kVectorBytes) Sum<Input> sums[kRunLength];
  alignas(kVectorBytes) float x[kRunLength];
  for (int i = 0; i < kRunVectors; ++i) {
    store(sums + i * kLanes, load<Words>(from + run.pieces[i].line * pitch + run.pieces[i].place));
  }
  apply_epilogue<Input>(epilogue, run, sums, x);
  using Outputs = std::conditional_t<
      Input == Type::i8, SideTypes<Input>,
      TypeList<Type::bf16, Type::f16, Type::f32, Type::e4m3, Type::e5m2, Type::e4m3_fnuz, Type::e5m2_fnuz>>;
  Outputs::with(epilogue.d_type, [&]<Type T>(TypeTag<T>) HSL_INLINE_LAMBDA {
    alignas(kVectorBytes) Bits<T> bits[kRunLength];
#ifdef HSL_X86
    if constexpr (T == Type::f16) {
      for (int i = 0; i < kRunLength; i += kLanes) {
        store(bits + i, HSL_X86(cvtps_ph)(load<Floats>(x + i), _MM_FROUND_TO_NEAREST_INT));
      }
    } else
#endif
    {
      convert_outputs<T>(epilogue, x, bits);
    }
    run.write(epilogue, bits);
  });
}

// The lines of sums lie `pitch` apart.
template <Type Input>
void finish_lines(const Epilogue& epilogue, const Block& block, bool along_rows, const uint32_t* sums, int64_t pitch) {
  const int lines = along_rows ? block.columns : block.rows;
  const int length = along_rows ? block.rows : block.columns;
  Run run{block, along_rows, {}};
  for (int line = 0, place = 0; line < lines;) {
    for (Run::Piece& piece : run.pieces) {
      piece = line < lines ? Run::Piece{line, place, length - place} : Run::Piece{};
      place = place + kLanes < length ? place + kLanes : 0;
      line += place == 0 ? 1 : 0;
    }
    finish_run<Input>(epilogue, run, sums, pitch);
  }
}

// Only the type of the sums matters, so f16 stands for every floating-point input.
template <Type Input>
void finish(const Epilogue& epilogue, const Block& block, const Sums& sums) {
  // Mostly empty vectors would waste more than scattering the outputs costs.
  constexpr int kFewestColumns = 5;
  if (epilogue.d_strides.row == 1 || block.columns < kFewestColumns) {
    return finish_lines<Input>(epilogue, block, /*along_rows=*/true, sums.data, sums.pitch);
  }
  alignas(kVectorBytes) uint32_t lines[kLanes][kMaxBlockColumns];
  for (int first = 0; first < block.rows; first += kLanes) {
    for (int column = 0; column < block.columns; column += kLanes) {
      Words square[kLanes];
      HSL_UNROLL_FULLY
      for (int i = 0; i < kLanes; ++i) {
        square[i] = load<Words>(sums.data + smaller(column + i, block.columns - 1) * sums.pitch + first);
      }
      transpose(square);
      HSL_UNROLL_FULLY
      for (int i = 0; i < kLanes; ++i) store(&lines[i][column], square[i]);
    }
    const Block part{block.batch, block.row + first, block.column, smaller(kLanes, block.rows - first), block.columns};
    finish_lines<Input>(epilogue, part, /*along_rows=*/false, lines[0], kMaxBlockColumns);
  }
}

}  // namespace hipsparselt::cpu::HSL_CPU_ISA
