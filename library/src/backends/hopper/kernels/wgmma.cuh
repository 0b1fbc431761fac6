// The sparse matrix instruction: a warpgroup multiplies 64 rows by 64 dense bytes of depth.
//
// Lane l of warp w holds, as sums[4 * j + i], the output at
//   row 16 * w + l / 4 + 8 * (i / 2),   column 8 * j + 2 * (l % 4) + i % 2.
#pragma once

#include <cstdint>
#include <type_traits>

#include "backends/gpu/intrinsics.hpp"
#include "backends/hopper/kernels/ptx.cuh"
#include "backends/hopper/tiles.hpp"
#include "core/types.hpp"

namespace hipsparselt::hopper {

// The outputs that a thread holds of 16 columns, as an epilogue Fragment's shape.
struct UnitShape {
  static constexpr int kCount = 8;
  HSL_INLINE static constexpr int row(int i) { return i / 2 % 2 * 8; }
  HSL_INLINE static constexpr int column(int i) { return i / 4 * 8 + i % 2; }
};
HSL_DEVICE int first_row_of(int thread) { return thread / 32 * 16 + thread % 32 / 4; }
HSL_DEVICE int first_column_of(int thread) { return thread % 4 * 2; }

template <TileShape Tile>
using TileSums = uint32_t[Tile.blocks][Tile.columns / 2];

// Holds the bits of a unit's sums at first, and then its outputs.
using Unit = float[UnitShape::kCount];

// The units of a warpgroup's tile that a thread block finishes.
struct Share {
  int first;
  int end;
};

// Takes so many units from `unit` on, which is a multiple of their number. Registers cannot be indexed, so a tree of
// branches finds them. The moves are opaque to keep them branches.
template <TileShape Tile, int First = 0, int End = Tile.units(), int Units>
HSL_DEVICE void pick_units(const TileSums<Tile>& sums, int unit, Unit (&x)[Units]) {
  constexpr int kMiddle = (First + End) / 2 / Units * Units;
  if constexpr (End - First == Units) {
    HSL_UNROLL
    for (int i = 0; i < Units * UnitShape::kCount; ++i) {
      asm volatile("mov.b32 %0, %1;"
                   : "=f"(x[i / UnitShape::kCount][i % UnitShape::kCount])
                   : "r"(sums[Tile.block_of(First)][Tile.column_of(First) / 2 + i]));
    }
  } else if (unit < kMiddle) {
    pick_units<Tile, First, kMiddle>(sums, unit, x);
  } else {
    pick_units<Tile, kMiddle, End>(sums, unit, x);
  }
}

// One instruction's kept values: in shared memory, or in registers. Word i of a lane is then bytes
// 16 * (i / 2) + 4 * (l % 4) on, of the row that sums[2 * (i % 2)] has.
struct DescribedValues {
  uint64_t descriptor;
};
struct HeldValues {
  uint32_t words[4];
};

template <int Columns>
struct Wgmma;

// clang-format off
// `head` and `tail` are the last operands. Only values in shared memory have a layout, which comes between them.
#define HSL_WGMMA(shape, head, layout, tail, columns, places, held, ...)                                    \
  if constexpr (std::is_same_v<Values, HeldValues>) {                                                       \
    uint64_t unused = 0;                                                                                    \
    asm volatile("{.reg .pred p; setp.ne.b32 p, %3, 0; wgmma.mma_async.sp.sync.aligned.m64n" #columns shape \
                 " " places ", " held ", %1, %2, " head tail ";}"                                           \
                 : "=l"(unused), "+l"(dense), "+r"(metadata), "+r"(accumulate), __VA_ARGS__                 \
                 : "r"(values.words[0]), "r"(values.words[1]), "r"(values.words[2]), "r"(values.words[3])); \
  } else {                                                                                                  \
    asm volatile("{.reg .pred p; setp.ne.b32 p, %3, 0; wgmma.mma_async.sp.sync.aligned.m64n" #columns shape \
                 " " places ", %0, %1, %2, " head layout tail ";}"                                          \
                 : "+l"(values.descriptor), "+l"(dense), "+r"(metadata), "+r"(accumulate), __VA_ARGS__);    \
  }
#define HSL_WGMMA_16_BIT(shape, ...)                                                                         \
  if constexpr (Selector == 0 && !Transposing) { HSL_WGMMA(shape, "0, p, 1, 1", ", 0", ", 0", __VA_ARGS__) } \
  if constexpr (Selector == 1 && !Transposing) { HSL_WGMMA(shape, "1, p, 1, 1", ", 0", ", 0", __VA_ARGS__) } \
  if constexpr (Selector == 0 && Transposing) { HSL_WGMMA(shape, "0, p, 1, 1", ", 0", ", 1", __VA_ARGS__) }  \
  if constexpr (Selector == 1 && Transposing) { HSL_WGMMA(shape, "1, p, 1, 1", ", 0", ", 1", __VA_ARGS__) }
#define HSL_WGMMA_TF32(shape, ...)                                                     \
  if constexpr (Selector == 0) { HSL_WGMMA(shape, "0, p, 1, 1", "", "", __VA_ARGS__) } \
  if constexpr (Selector == 1) { HSL_WGMMA(shape, "1, p, 1, 1", "", "", __VA_ARGS__) }
#define HSL_WGMMA_FP8(shape, ...)                                                                    \
  if constexpr (Dense == Type::e4m3) { HSL_WGMMA(shape ".e4m3", "0, p, 1, 1", "", "", __VA_ARGS__) } \
  if constexpr (Dense == Type::e5m2) { HSL_WGMMA(shape ".e5m2", "0, p, 1, 1", "", "", __VA_ARGS__) }
#define HSL_WGMMA_WIDTH(columns, ...)                                                                              \
  template <>                                                                                                      \
  struct Wgmma<columns> {                                                                                          \
    template <Type T, Type Dense, int Selector, bool Transposing, class Values>                                    \
    HSL_DEVICE static void run(uint32_t* sums, Values values, uint64_t dense, uint32_t metadata, int accumulate) { \
      if constexpr (T == Type::f16) { HSL_WGMMA_16_BIT("k32.f32.f16.f16", columns, __VA_ARGS__) }                  \
      if constexpr (T == Type::bf16) { HSL_WGMMA_16_BIT("k32.f32.bf16.bf16", columns, __VA_ARGS__) }               \
      if constexpr (T == Type::f32) { HSL_WGMMA_TF32("k16.f32.tf32.tf32", columns, __VA_ARGS__) }                  \
      if constexpr (T == Type::e4m3) { HSL_WGMMA_FP8("k64.f32.e4m3", columns, __VA_ARGS__) }                       \
      if constexpr (T == Type::e5m2) { HSL_WGMMA_FP8("k64.f32.e5m2", columns, __VA_ARGS__) }                       \
      if constexpr (T == Type::i8) { HSL_WGMMA("k64.s32.s8.s8", "0, p", "", "", columns, __VA_ARGS__) }            \
    }                                                                                                              \
  };
// clang-format on
#include "wgmma_widths.inc"

HSL_DEVICE void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
HSL_DEVICE void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int Pending>
HSL_DEVICE void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

// Keeps the compiler from moving reads of the sums above the wait for them.
template <int Count>
HSL_DEVICE void pin(uint32_t (&sums)[Count]) {
  HSL_UNROLL
  for (int i = 0; i < Count; ++i) asm volatile("" : "+r"(sums[i])::"memory");
}

// The low word of a matrix descriptor: an address in units of 16 bytes, to which such offsets can be added.
HSL_DEVICE uint32_t matrix_address(uint32_t address) { return address / 16 & 0x3fff; }

// Describes swizzled lines of LineBytes. Strips matter only when the lines run across the columns.
template <int LineBytes, int StripBytes = 16>
HSL_DEVICE uint64_t describe_lines(uint32_t matrix) {
  constexpr uint64_t kSwizzle = LineBytes == 128 ? 1 : (LineBytes == 64 ? 2 : 3);
  constexpr uint64_t kHigh = kSwizzle << 30 | 8 * LineBytes / 16;
  return kHigh << 32 | (matrix + (StripBytes / 16 << 16));
}

// A thread's metadata for half a step.
template <Type T>
using HalfStepMetadata = uint32_t[bytes_of(T) == 1 ? 2 : 1];

// A kernel serves every pair of types that it loads and sums as it does T: only its main loop is compiled for each.
// Calls visit(TypeTag<sparse>, TypeTag<dense>).
template <Type T, bool WithF32, class Visit>
HSL_DEVICE void with_operand_types(Type sparse, Type dense, Visit visit) {
  const auto alike = [&](auto tag) HSL_INLINE_LAMBDA { visit(tag, tag); };
  const auto by_dense = [&](auto tag) HSL_INLINE_LAMBDA {
    if (dense == Type::e4m3) {
      visit(tag, TypeTag<Type::e4m3>{});
    } else {
      visit(tag, TypeTag<Type::e5m2>{});
    }
  };
  if constexpr (T == Type::i8 || T == Type::f32) {
    alike(TypeTag<T>{});
  } else if constexpr (is_fp8(T)) {
    if (sparse == Type::e4m3) {
      by_dense(TypeTag<Type::e4m3>{});
    } else {
      by_dense(TypeTag<Type::e5m2>{});
    }
  } else if (sparse == Type::bf16) {
    alike(TypeTag<Type::bf16>{});
  } else if (!WithF32 || sparse == Type::f16) {
    alike(TypeTag<Type::f16>{});
  } else if constexpr (WithF32) {
    alike(TypeTag<Type::f32>{});
  }
}

// The values of a half step's two instructions.
template <class Values>
struct HalfStepValues {
  Values first;
  Values second;
};

HSL_DEVICE HalfStepValues<DescribedValues> values_at(uint32_t matrix) {
  return {{describe_lines<kLineBytes>(matrix)}, {describe_lines<kLineBytes>(matrix + 2)}};
}

// Half a step for one block: 64 bytes of each row's values by 128 bytes of each dense column, given as a matrix
// address. StripColumns is 0 when the dense operand's depth is contiguous.
template <Type T, Type Dense, int Columns, int StripColumns, class Values>
HSL_DEVICE void multiply_half_step(uint32_t* sums, const HalfStepValues<Values>& values, uint32_t dense,
                                   const HalfStepMetadata<T>& metadata, bool accumulate) {
  constexpr bool kTransposing = StripColumns != 0;
  constexpr int kDenseLineBytes = kTransposing ? 2 * StripColumns : kLineBytes;
  constexpr int kStripBytes = kTransposing ? 64 * kDenseLineBytes : 16;
  constexpr int kDenseAdvance = kTransposing ? 32 * kDenseLineBytes : kLineBytes / 2;
  // At 16 bits one word serves both instructions, from different lanes of each quad.
  constexpr int kSecondWord = bytes_of(T) == 1 ? 1 : 0;
  Wgmma<Columns>::template run<T, Dense, 0, kTransposing>(
      sums, values.first, describe_lines<kDenseLineBytes, kStripBytes>(dense), metadata[0], accumulate);
  Wgmma<Columns>::template run<T, Dense, 1 - kSecondWord, kTransposing>(
      sums, values.second, describe_lines<kDenseLineBytes, kStripBytes>(dense + kDenseAdvance / 16),
      metadata[kSecondWord], 1);
}

}  // namespace hipsparselt::hopper
