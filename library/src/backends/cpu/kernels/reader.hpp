// Reads either operand, in either orientation, as the elements that the arithmetic takes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/instruction_set.hpp"
#include "backends/cpu/kernels/arithmetic.hpp"
#include "backends/cpu/kernels/vector.hpp"
#include "core/numbers.hpp"
#include "core/types.hpp"

namespace hipsparselt::cpu::HSL_CPU_ISA {

// kLanes elements, as f32.
template <Type T>
HSL_INLINE Floats load_floats(const void* from) {
#ifdef HSL_X86
  if constexpr (T == Type::f16) return HSL_X86(cvtph_ps)(load<NativeHalf>(from));
  if constexpr (is_fp8(T) && T != Type::e5m2_fnuz) {
    // The same fields make an f16 that is only a power of two too small. E5M2 FNUZ has exponents that f16 lacks.
    using F = SmallFloat<T>;
    const auto codes = bit_cast<Halves>(load_bytes_as_halves(from));
    Halves halves = codes << 8;
    if constexpr (!F::kHasInfinity) {
      const auto is_nan = (is_fnuz(T) ? codes : codes & 0x7f) == static_cast<uint16_t>(F::kNan);
      halves = (halves & 0x8000) | (halves >> 1 & 0x3f80) | bit_cast<Halves>(is_nan);
    }
    return Floats(HSL_X86(cvtph_ps)(bit_cast<NativeHalf>(halves))) * power_of_two(15 - F::kBias);
  }
#endif
  const Words bits = load_extended<bytes_of(T), 4>(from);
  if constexpr (T == Type::f32) {
    return bit_cast<Floats>(bits);
  } else if constexpr (T == Type::bf16) {
    return bit_cast<Floats>(bits << 16);
  } else if constexpr (T == Type::i32) {
    return __builtin_convertvector(bit_cast<Vector<int32_t>>(bits), Floats);
  } else if constexpr (T == Type::i8) {
    return __builtin_convertvector(bit_cast<Vector<int32_t>>((bits ^ 128) - 128), Floats);
  } else {
    uint32_t lanes[kLanes];
    float values[kLanes];
    store(lanes, bits);
    HSL_KEEP_LOOP
    for (int i = 0; i < kLanes; ++i) values[i] = decode_small_float<T>(lanes[i]);
    return load<Floats>(values);
  }
}

// The bf16 bits of an FP8 type's 128 magnitudes.
template <Type T>
[[gnu::noinline]] const uint16_t* bf16_magnitudes() {
  alignas(kVectorBytes) static uint16_t table[128];
  [[maybe_unused]] static const bool kFilled = [] {
    for (int code = 0; code < 128; ++code) {
      table[code] = from_float<Type::bf16>(to_float<T>(static_cast<uint8_t>(code)));
    }
    return true;
  }();
  return table;
}

template <Type T>
class Reader {
 public:
  static constexpr Arithmetic kArithmetic = arithmetic_for(T);
  using U = Unit<kArithmetic>;
  static constexpr int kSourceBytes = U::kPerVector * bytes_of(T);  // that fill a vector

  HSL_INLINE Reader() {
    if constexpr (kLooksUp) magnitudes_ = bf16_magnitudes<T>();
  }

  // Consecutive elements.
  [[nodiscard]] HSL_INLINE Words whole(const void* from) const {
    if constexpr (kArithmetic == Arithmetic::f32) {
      return bit_cast<Words>(load_floats<T>(from));
    } else {
      return convert(load_extended<bytes_of(T), U::kBytes>(from));
    }
  }

  // Consecutive elements of a line that is contiguous, with zeros past its end.
  [[nodiscard]] HSL_INLINE Words along(const Lines& lines, int line, int k) const {
    Words spare;
    const std::byte* from = lines.data + line * lines.line_stride + int64_t{k} * bytes_of(T);
    return whole(padded<kSourceBytes>(from, int64_t{lines.depth - k} * bytes_of(T), spare));
  }

  // The same for the first few lines.
  template <int Count>
  HSL_INLINE void along(const Lines& lines, int k, Words (&square)[Count]) const {
    Words spare[Count];
    const std::byte* from = lines.data + int64_t{k} * bytes_of(T);
    int64_t pitch = lines.line_stride;
    if (lines.count < Count || lines.depth - k < U::kPerVector) [[unlikely]] {
      HSL_KEEP_LOOP
      for (int i = 0; i < Count; ++i) {
        spare[i] = load_first(from + i * pitch, i < lines.count ? int64_t{lines.depth - k} * bytes_of(T) : 0);
      }
      from = reinterpret_cast<const std::byte*>(spare);
      pitch = kVectorBytes;
    }
    HSL_UNROLL_FULLY
    for (int i = 0; i < Count; ++i, from += pitch) square[i] = whole(from);
  }

  // One step of kLanes lines that lie side by side, with zeros past the edges.
  [[nodiscard]] HSL_INLINE Words across(const Lines& lines, int line, int k) const {
    if (k >= lines.depth) return Words{};
    Words spare;
    const auto source = [&](int element) HSL_INLINE_LAMBDA {
      const std::byte* from = lines.data + (k + element) * lines.depth_stride + int64_t{line} * bytes_of(T);
      return padded<kLanes * bytes_of(T)>(from, int64_t{lines.count - line} * bytes_of(T), spare);
    };
    if constexpr (U::kPerLane == 1) {
      return whole(source(0));
    } else {
      Words bits{};
      HSL_UNROLL_FULLY
      for (int i = 0; i < U::kPerLane; ++i) {
        // The count of kept values is only a multiple of 2, so a line may end in the middle of a step of four.
        if (i < 2 || k + 2 < lines.depth) bits |= load_extended<bytes_of(T), 4>(source(i)) << 8 * U::kBytes * i;
      }
      return convert(bits);
    }
  }

 private:
  static constexpr bool kLooksUp = is_fp8(T) && kArithmetic == Arithmetic::bf16;

  // From elements that are zero-extended to the arithmetic's size.
  [[nodiscard]] HSL_INLINE Words convert(Words bits) const {
    if constexpr (kArithmetic == Arithmetic::i32) {
      return (bits ^ 128) - 128;
    } else if constexpr (kArithmetic == Arithmetic::i16) {
      return bit_cast<Words>((bit_cast<Vector<uint16_t>>(bits) ^ 128) - 128);
#ifdef __AVX512F__
    } else if constexpr (kLooksUp) {
      const auto codes = bit_cast<Vector<uint16_t>>(bits);
      const auto look_up = [&](const uint16_t* table) HSL_INLINE_LAMBDA {
        return bit_cast<Vector<uint16_t>>(
            _mm512_permutex2var_epi16(load<Native>(table), bit_cast<Native>(codes), load<Native>(table + 32)));
      };
      const auto value = ((codes & 64) != 0 ? look_up(magnitudes_ + 64) : look_up(magnitudes_)) | (codes << 8 & 0x8000);
      return bit_cast<Words>(is_fnuz(T) ? (codes == SmallFloat<T>::kNan ? value | 0x7fff : value) : value);
#endif
    } else {
      return bits;
    }
  }

  const uint16_t* magnitudes_ = nullptr;
};

// A slice is one vector of a row's kept values, and the two vectors of a dense column that they choose from.
inline constexpr int kChunkSlices = kChunkSteps / kLanes;

// The packed order is: chunk, group of columns, slice, half, column, so that kernels read straight through. A slice's
// first half holds its even quads and the second its odd ones, which is how the stream kernel meets them.
template <Type T>
void pack_dense(const Lines& source, std::byte* packed) {
  using U = Reader<T>::U;
  const Reader<T> reader;
  const Lines dense = source;
  const int slices = ceil_div(dense.depth, 2 * U::kPerVector);
  const int columns = dense.count;
  const auto put = [&](unsigned slice, unsigned column, Words first, Words second) HSL_INLINE_LAMBDA {
    const size_t group = column / kGroupColumns * kGroupColumns;
    const size_t width = smaller<size_t>(columns - group, kGroupColumns);
    std::byte* to = packed + (slice / kChunkSlices * static_cast<size_t>(columns) + group) * kChunkDenseBytes +
                    (slice % kChunkSlices * width * 2 + column - group) * kVectorBytes;
    unzip<kQuad>(first, second);
    store(to, first ^ U::kDenseOffset);
    store(to + width * kVectorBytes, second ^ U::kDenseOffset);
  };

  if (dense.depth_stride == bytes_of(T)) {
    for (int column = 0; column < columns; ++column) {
      for (int slice = 0; slice < slices; ++slice) {
        const int k = slice * 2 * U::kPerVector;
        put(slice, column, reader.along(dense, column, k), reader.along(dense, column, k + U::kPerVector));
      }
    }
    return;
  }
  for (int slice = 0; slice < slices; ++slice) {
    for (int column = 0; column < columns; column += kLanes) {
      Words halves[2][kLanes];
      HSL_KEEP_LOOP
      for (int half = 0; half < 2; ++half) {
        HSL_KEEP_LOOP
        for (int i = 0; i < kLanes; ++i) {
          halves[half][i] = reader.across(dense, column, ((2 * slice + half) * kLanes + i) * U::kPerLane);
        }
        transpose(halves[half]);
      }
      HSL_KEEP_LOOP
      for (int i = 0, end = smaller(kLanes, columns - column); i < end; ++i)
        put(slice, column + i, halves[0][i], halves[1][i]);
    }
  }
}

}  // namespace hipsparselt::cpu::HSL_CPU_ISA
