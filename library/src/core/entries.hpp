// Between a compressed matrix and a list of its entries, CSR or COO. These are the steps for one entry or one group,
// which every backend shares out between its threads.
#pragma once

#include <cstdint>

#include "core/format.hpp"
#include "core/groups.hpp"
#include "core/portable.hpp"
#include "core/problem.hpp"

namespace hipsparselt {

// The numbers are hipsparseLtExtEntryFault_t's.
inline constexpr uint32_t kIndexOutOfRange = 1;
inline constexpr uint32_t kDuplicateEntry = 2;
inline constexpr uint32_t kTooManyInGroup = 4;
inline constexpr uint32_t kBadRowOffsets = 8;

// One compressed matrix, as a list sees it. The list's rows are either its lines or its positions along the depth.
struct ListedMatrix {
  SparseShape shape;
  CompressedLayout layout;
  bool rows_are_lines = true;
  int32_t base = 0;  // of every index

  [[nodiscard]] HSL_INLINE int32_t rows() const { return rows_are_lines ? shape.rows : shape.depth; }
  [[nodiscard]] HSL_INLINE int32_t columns() const { return rows_are_lines ? shape.depth : shape.rows; }

  [[nodiscard]] HSL_INLINE uint32_t load(const void* elements, int64_t index) const {
    if (layout.element_bytes == 1) return static_cast<const uint8_t*>(elements)[index];
    if (layout.element_bytes == 2) return static_cast<const uint16_t*>(elements)[index];
    return static_cast<const uint32_t*>(elements)[index];
  }

  HSL_INLINE void store(void* elements, int64_t index, uint32_t bits) const {
    if (layout.element_bytes == 1) static_cast<uint8_t*>(elements)[index] = static_cast<uint8_t>(bits);
    if (layout.element_bytes == 2) static_cast<uint16_t*>(elements)[index] = static_cast<uint16_t>(bits);
    if (layout.element_bytes == 4) static_cast<uint32_t*>(elements)[index] = bits;
  }

  [[nodiscard]] HSL_INLINE uint32_t magnitude(uint32_t bits) const {
    if (shape.type == Type::i8) return Lanes<Type::i8, uint32_t>::magnitude(bits);
    if (is_fnuz(shape.type)) return Lanes<Type::e4m3_fnuz, uint32_t>::magnitude(bits);
    return bits & ~0U >> (33 - 8 * layout.element_bytes);
  }
};

// Returns what the word held. Any number of threads may do this at once.
HSL_INLINE uint32_t set_bits(uint32_t* word, uint32_t bits) {  // NOLINT(readability-non-const-parameter): it is written
#if defined(__CUDA_ARCH__)
  return atomicOr(word, bits);
#elif defined(__HIP_DEVICE_COMPILE__)
  return __hip_atomic_fetch_or(word, bits, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
#else
  return __atomic_fetch_or(word, bits, __ATOMIC_RELAXED);
#endif
}

// The metadata nibble for each mask of a group's non-zeros, or 0 if they are too many.
template <Type T>
HSL_INLINE uint64_t positions_table() {
  uint64_t table = 0;
  for (uint32_t mask = 0; mask < 16; ++mask) {
    const Groups<T, uint32_t> group{{mask & 1, mask & 2, mask & 4, mask & 8}};
    if (group.surplus() == 0) table |= uint64_t{group.pack().positions & 15} << 4 * mask;
  }
  return table;
}

// Compresses a list in any order. A value's place depends on the rest of its group, so all entries are marked first.
struct Scatter {
  // Each begins when the one before has ended.
  enum class Pass : uint8_t { clear, mark, frame, place };
  static constexpr Pass kPasses[] = {Pass::clear, Pass::mark, Pass::frame, Pass::place};
  // A word of marks has a bit for each of these positions that holds a non-zero, then one for each that is listed.
  static constexpr int kMarkedPositions = 16;

  ListedMatrix matrix;
  int32_t count = 0;
  const int32_t* row_offsets = nullptr;  // for CSR
  const int32_t* rows = nullptr;         // for COO
  const int32_t* columns = nullptr;
  const void* values = nullptr;
  uint32_t* marks = nullptr;
  void* compressed = nullptr;
  uint32_t* faults = nullptr;
  uint64_t positions = matrix.shape.type == Type::f32 ? positions_table<Type::f32>() : positions_table<Type::i8>();

  // Calls use(pass) where the compiler knows which it is.
  template <class Use>
  HSL_INLINE static void with(Pass pass, Use use) {
    if (pass == Pass::clear) use(Pass::clear);
    if (pass == Pass::mark) use(Pass::mark);
    if (pass == Pass::frame) use(Pass::frame);
    if (pass == Pass::place) use(Pass::place);
  }

  HSL_INLINE static int64_t mark_words(const SparseShape& shape) { return shape.rows * mark_pitch(shape); }

  [[nodiscard]] HSL_INLINE int64_t items(Pass pass) const {
    if (pass == Pass::clear) return mark_words(matrix.shape);
    if (pass == Pass::frame) return described_rows() * described_octets();
    return pass == Pass::mark && row_offsets != nullptr ? larger(count, matrix.rows()) : count;
  }

  // Takes every step-th item from `first` up to `end`, which is at most items(pass).
  HSL_INLINE void run(Pass pass, int64_t first, int64_t end, int step) const {
    uint32_t found = 0;
    CsrRow row;
    for (int64_t item = first; item < end; item += step) {
      if (pass == Pass::clear) {
        marks[item] = 0;
        if (item == 0) *faults = 0;
      } else if (pass == Pass::frame) {
        frame(item);
      } else {
        if (pass == Pass::mark && row_offsets != nullptr && item < matrix.rows()) found |= check_offsets(item);
        if (item < count) found |= take_entry(pass, item, row);
      }
    }
    if (found != 0) set_bits(faults, found);
  }

 private:
  struct CsrRow {
    int64_t index = -1;
    int64_t end = 0;
  };

  HSL_INLINE static int64_t mark_pitch(const SparseShape& shape) {
    return ceil_div(int64_t{shape.depth}, kMarkedPositions);
  }
  [[nodiscard]] HSL_INLINE int64_t described_rows() const { return matrix.layout.described_rows(matrix.shape.rows); }
  [[nodiscard]] HSL_INLINE int64_t described_octets() const { return matrix.layout.described_depth() / 8; }
  [[nodiscard]] HSL_INLINE uint32_t* marks_of(int64_t line, int64_t k) const {
    // Laid out so that a sorted list walks them in order.
    return marks +
           (matrix.rows_are_lines ? line * mark_pitch(matrix.shape) + (k >> 4) : (k >> 4) * matrix.shape.rows + line);
  }
  [[nodiscard]] HSL_INLINE int64_t offset(int64_t row) const { return int64_t{row_offsets[row]} - matrix.base; }

  [[nodiscard]] HSL_INLINE uint32_t check_offsets(int64_t row) const {
    const bool right = offset(row) <= offset(row + 1) && (row != 0 || offset(0) == 0) &&
                       (row + 1 != matrix.rows() || offset(row + 1) == count);
    return right ? 0 : kBadRowOffsets;
  }

  // Entries come in ascending order. The answer is one of the matrix's rows, whatever the offsets hold.
  HSL_INLINE int64_t row_of(int64_t entry, CsrRow& row) const {
    if (row_offsets == nullptr) return int64_t{rows[entry]} - matrix.base;
    if (entry >= row.end) {
      int64_t low = smaller<int64_t>(row.index + 1, matrix.rows() - 1);
      for (int64_t high = entry < offset(low + 1) ? low : matrix.rows() - 1; low < high;) {
        const int64_t middle = (low + high) >> 1;
        entry < offset(middle + 1) ? high = middle : low = middle + 1;
      }
      row = {low, offset(low + 1)};
    }
    return row.index;
  }

  HSL_INLINE uint32_t take_entry(Pass pass, int64_t entry, CsrRow& last) const {
    const int64_t row = row_of(entry, last);
    const int64_t column = int64_t{columns[entry]} - matrix.base;
    if (row < 0 || row >= matrix.rows() || column < 0 || column >= matrix.columns()) return kIndexOutOfRange;
    const int64_t line = matrix.rows_are_lines ? row : column;
    const int64_t k = matrix.rows_are_lines ? column : row;
    const uint32_t value = matrix.load(values, entry);
    const bool non_zero = matrix.magnitude(value) != 0;
    if (pass == Pass::mark) {
      const uint32_t listed = 1U << kMarkedPositions << (k & 15);
      const uint32_t before = set_bits(marks_of(line, k), non_zero ? listed | listed >> kMarkedPositions : listed);
      return (before & listed) != 0 ? kDuplicateEntry : 0;
    }
    if (!non_zero) return 0;
    const uint32_t nibble = positions_of(*marks_of(line, k) >> (k & 12));
    if (nibble == 0) return kTooManyInGroup;
    const int slot = (k & 3) != (nibble & 3) ? 1 : 0;
    matrix.store(compressed, matrix.layout.values.offset(0, line, (k >> 2) * 2 + slot), value);
    return 0;
  }

  [[nodiscard]] HSL_INLINE uint32_t positions_of(uint32_t non_zeros) const {
    return static_cast<uint32_t>(positions >> (non_zeros & 15) * 4) & 15;
  }

  // Writes the metadata of eight positions, and zeros for their values.
  HSL_INLINE void frame(int64_t item) const {
    const CompressedLayout& layout = matrix.layout;
    const bool along = layout.values.column == 1;
    const int64_t inner = along ? described_octets() : described_rows();
    const int64_t line = along ? item / inner : item % inner;
    const int64_t octet = along ? item % inner : item / inner;
    const bool inside = line < matrix.shape.rows && 8 * octet < matrix.shape.depth;
    const uint32_t non_zeros = inside ? *marks_of(line, 8 * octet) >> (octet & 1) * 8 : 0;
    const uint32_t nibbles =
        valid_positions(matrix.shape.type, positions_of(non_zeros) | positions_of(non_zeros >> 4) << 4);
    auto* bytes = static_cast<uint8_t*>(compressed);
    if (layout.depth_per_byte() == 8) {
      bytes[layout.metadata_offset(0, line, octet)] = static_cast<uint8_t>(nibbles);
    } else {
      const uint32_t halves = positions_of_halves(nibbles);
      bytes[layout.metadata_offset(0, line, 2 * octet)] = static_cast<uint8_t>(halves);
      bytes[layout.metadata_offset(0, line, 2 * octet + 1)] = static_cast<uint8_t>(halves >> 8);
    }
    const int64_t values_left = layout.stored_values(matrix.shape.depth) - 4 * octet;  // a multiple of 2
    if (line >= matrix.shape.rows || values_left <= 0) return;
    HSL_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (i < 2 || values_left > 2) matrix.store(compressed, layout.values.offset(0, line, 4 * octet + i), 0);
    }
  }
};

// Lists a compressed matrix as CSR.
struct Gather {
  // What a GPU writes to columns[0] if a row does not match its offsets. All bits are set, so OR cannot change it.
  static constexpr int32_t kMismatchColumn = -1;

  ListedMatrix matrix;
  uint32_t threshold = 0;  // the greatest magnitude that is left out
  const void* compressed = nullptr;
  int32_t* row_offsets = nullptr;
  int32_t* total = nullptr;
  int32_t capacity = 0;  // of the next two
  int32_t* columns = nullptr;
  void* values = nullptr;

  [[nodiscard]] HSL_INLINE bool is_listed(uint32_t value) const { return matrix.magnitude(value) > threshold; }

  [[nodiscard]] HSL_INLINE int64_t get_offset(int32_t row) const { return int64_t{row_offsets[row]} - matrix.base; }

  // If this holds for every row, the offsets are those of this threshold, and the whole list fits the capacity.
  [[nodiscard]] HSL_INLINE bool matches_offsets(int32_t row, int64_t entry_count) const {
    return get_offset(row + 1) - get_offset(row) == entry_count && get_offset(row + 1) <= capacity &&
           (row != 0 || get_offset(0) == 0);
  }

  // The part of the list that a row may write, which lies within the capacity whatever the offsets hold.
  [[nodiscard]] HSL_INLINE int64_t begin(int32_t row) const { return larger<int64_t>(get_offset(row), 0); }
  [[nodiscard]] HSL_INLINE int64_t end(int32_t row) const { return smaller<int64_t>(begin(row + 1), capacity); }
};

}  // namespace hipsparselt
