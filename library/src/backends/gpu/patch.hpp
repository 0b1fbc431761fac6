// Four rows by a few columns of a matrix, held in one thread's registers whatever the matrix's orientation. A register
// holds one column of as many rows as fit, which is the form that the rules take.
#pragma once

#include <cstdint>

#include "backends/gpu/aligned_words.hpp"
#include "backends/gpu/intrinsics.hpp"
#include "core/portable.hpp"

namespace hipsparselt::gpu {

// Where a patch lies. Element is the unsigned integer of the matrix's element size, const for a source.
template <class Element>
struct PatchPlace {
  Element* corner;
  int64_t row_stride;
  int64_t depth_stride;
  int64_t rows_left;
  int64_t depth_left;  // a multiple of 2: the kept values of a group of four
};

template <class Element, int Columns>
class Patch {
 public:
  static constexpr int kRows = 4;
  static constexpr int kColumns = Columns;
  static constexpr int kGroups = Columns / 4;
  static constexpr int kBits = 8 * sizeof(Element);
  static constexpr int kLanes = 32 / kBits;      // the rows in a register
  static constexpr int kParts = kRows / kLanes;  // the registers in a column

  uint32_t columns[Columns][kParts] = {};

  [[nodiscard]] HSL_DEVICE uint32_t element(int row, int column) const {
    return static_cast<Element>(columns[column][row / kLanes] >> row % kLanes * kBits);
  }
  // The element must be zero until now.
  HSL_DEVICE void insert(int row, int column, uint32_t bits) {
    columns[column][row / kLanes] |= uint32_t{static_cast<Element>(bits)} << row % kLanes * kBits;
  }

  // Transposes each square of kLanes registers. After that they hold runs along the depth, as `run_word` numbers them.
  HSL_DEVICE void swap_squares() {
    HSL_UNROLL
    for (int distance = 1; distance < kLanes; distance *= 2) {
      HSL_UNROLL
      for (int i = 0; i < Columns / 2 * kParts; ++i) {
        const int column = i / kParts / distance * 2 * distance + i / kParts % distance;
        uint32_t& a = columns[column][i % kParts];
        uint32_t& b = columns[column + distance][i % kParts];
        const bool bytes = distance * kBits == 8;
        const uint32_t lows = bytes ? pick_bytes<0, 4, 2, 6>(a, b) : pick_bytes<0, 1, 4, 5>(a, b);
        b = bytes ? pick_bytes<1, 5, 3, 7>(a, b) : pick_bytes<2, 3, 6, 7>(a, b);
        a = lows;
      }
    }
  }

  HSL_DEVICE uint32_t& run_word(int row, int word) { return columns[word * kLanes + row % kLanes][row / kLanes]; }

  // Makes each 4 x 4 block its own transpose.
  HSL_DEVICE void transpose_blocks() {
    swap_squares();
    Patch swapped = *this;
    HSL_UNROLL
    for (int i = 0; i < Columns * kParts; ++i) {
      const int column = i / kParts;
      columns[column][i % kParts] = swapped.run_word(column % 4, column / 4 * kParts + i % kParts);
    }
  }

  // For a patch that is still zero, as places outside the matrix stay.
  HSL_DEVICE void load(const PatchPlace<const Element>& place) {
    const auto aligned = [](const Element* from, auto& words, bool) HSL_INLINE_LAMBDA { words.load(from); };
    const auto ragged = [](const Element* from, auto& words, bool is_last)
                            HSL_INLINE_LAMBDA { words.load_ragged(from, !is_last); };
    if (has_whole_runs(place)) {
      is_aligned(place, place.row_stride, kVectorBytes) ? each_run(place, aligned) : each_run(place, ragged);
      swap_squares();
    } else if (has_whole_columns(place)) {
      is_aligned(place, place.depth_stride, sizeof(Column)) ? each_column(place, aligned)
                                                            : each_column(apart(place), ragged);
    } else if (place.rows_left > 0 && place.depth_left > 0) {
      each_block<kBlocksInFlight>([&](Block& block, int first) HSL_INLINE_LAMBDA {
        each_element(place, first, [&](const Element* from, int line, int i, bool exists) HSL_INLINE_LAMBDA {
          block.insert(i, line, exists ? *from : 0);
        });
      });
      if (place.depth_stride == 1) transpose_blocks();
    }
  }

  // Leaves the patch in no particular state.
  HSL_DEVICE void store(const PatchPlace<Element>& place) {
    const auto aligned = [](Element* to, const auto& words, bool) HSL_INLINE_LAMBDA { words.store(to); };
    if (has_whole_runs(place) && is_aligned(place, place.row_stride, kVectorBytes)) {
      swap_squares();
      each_run(place, aligned);
    } else if (has_whole_columns(place) && is_aligned(place, place.depth_stride, sizeof(Column))) {
      each_column(place, aligned);
    } else if (place.rows_left > 0 && place.depth_left > 0) {
      each_block([&](Block& block, int first) HSL_INLINE_LAMBDA {
        if (place.depth_stride == 1) block.transpose_blocks();
        each_element(place, first, [&](Element* to, int line, int i, bool exists) HSL_INLINE_LAMBDA {
          if (exists) *to = static_cast<Element>(block.element(i, line));
        });
      });
    }
  }

  // Calls put(pointer, words, whether it is the last) for each of a whole patch's runs or columns, and leaves it in no
  // particular state.
  template <class Put>
  HSL_DEVICE void each_line(const PatchPlace<Element>& place, Put put) {
    if (place.depth_stride == 1) {
      swap_squares();
      each_run(place, put);
    } else {
      each_column(place, put);
    }
  }

  // Calls change(block, its first column) on each 4 x 4 block, in rare cases that are not worth much code. The loop
  // stays rolled, so the blocks rotate past a fixed place: registers cannot be indexed.
  template <int AtOnce = 1, class Change>
  HSL_DEVICE void each_block(Change change) {
#ifdef __CUDA_ARCH__
#pragma unroll AtOnce
#else
    HSL_ROLLED
#endif
    for (int first = 0; first < Columns; first += 4) {
      Block block;
      HSL_UNROLL
      for (int i = 0; i < 4 * kParts; ++i) block.columns[i / kParts][i % kParts] = columns[i / kParts][i % kParts];
      change(block, first);
      HSL_UNROLL
      for (int i = 0; i < Columns * kParts; ++i) {
        const int next = i / kParts + 4;
        columns[i / kParts][i % kParts] =
            next < Columns ? columns[next][i % kParts] : block.columns[next % 4][i % kParts];
      }
    }
  }

 private:
  using Run = AlignedWords<Columns / kLanes>;
  using Column = AlignedWords<kParts>;
  using Block = Patch<Element, 4>;
  static constexpr int kVectorBytes = alignof(Run);
  static constexpr int kBlocksInFlight = 4;  // at an edge, whose latency is all that a small matrix takes

  template <class E>
  HSL_DEVICE static bool is_whole(const PatchPlace<E>& place) {
    return place.rows_left >= kRows && place.depth_left >= Columns;
  }
  template <class E>
  HSL_DEVICE static bool has_whole_runs(const PatchPlace<E>& place) {
    return place.depth_stride == 1 && is_whole(place);
  }
  template <class E>
  HSL_DEVICE static bool has_whole_columns(const PatchPlace<E>& place) {
    return place.row_stride == 1 && place.depth_stride <= UINT32_MAX && is_whole(place);
  }
  template <class E>
  HSL_DEVICE static bool is_aligned(const PatchPlace<E>& place, int64_t pitch, uint64_t alignment) {
    return !kAccessesMustBeAligned ||
           (reinterpret_cast<uintptr_t>(place.corner) | pitch * sizeof(Element)) % alignment == 0;
  }

  // Keeps the compiler from working out the addresses of both ways to load before it knows which is taken.
  HSL_DEVICE static PatchPlace<const Element> apart(PatchPlace<const Element> place) {
#ifdef __CUDA_ARCH__
    asm volatile("" : "+l"(place.depth_stride));
#endif
    return place;
  }

  // These two call move(pointer, words, whether the line is the last), which may change the words.
  template <class E, class Move>
  HSL_DEVICE void each_run(const PatchPlace<E>& place, Move move) {
    HSL_UNROLL
    for (int row = 0; row < kRows; ++row) {
      Run run;
      HSL_UNROLL
      for (int i = 0; i < Columns / kLanes; ++i) run.words[i] = run_word(row, i);
      move(place.corner + row * place.row_stride, run, row == kRows - 1);
      HSL_UNROLL
      for (int i = 0; i < Columns / kLanes; ++i) run_word(row, i) = run.words[i];
    }
  }

  template <class E, class Move>
  HSL_DEVICE void each_column(const PatchPlace<E>& place, Move move) {
    const uint64_t stride = static_cast<uint32_t>(place.depth_stride);  // which makes the addresses cheaper
    HSL_UNROLL
    for (int k = 0; k < Columns; ++k) {
      Column column;
      HSL_UNROLL
      for (int i = 0; i < kParts; ++i) column.words[i] = columns[k][i];
      move(place.corner + k * stride, column, k == Columns - 1);
      HSL_UNROLL
      for (int i = 0; i < kParts; ++i) columns[k][i] = column.words[i];
    }
  }

  // Takes a block as it lies in memory, four elements of each of four lines, which needs few addresses.
  template <class E, class Move>
  HSL_DEVICE static void each_element(const PatchPlace<E>& place, int first, Move move) {
    const bool along = place.depth_stride == 1;
    const int rows = first < place.depth_left ? static_cast<int>(smaller<int64_t>(place.rows_left, kRows)) : 0;
    const bool has_second_pair = first + 2 < place.depth_left;  // of columns
    E* start = place.corner + first * place.depth_stride;
    HSL_UNROLL
    for (int line = 0; line < 4; ++line, start += along ? place.row_stride : place.depth_stride) {
      const int count = along ? (line < rows ? 4 : 0) : rows;
      HSL_UNROLL
      for (int i = 0; i < 4; ++i) move(start + i, line, i, i < count && ((along ? i : line) < 2 || has_second_pair));
    }
  }
};

}  // namespace hipsparselt::gpu
