// Matrices in host memory, and the seeded data that fills them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "common/numbers.hpp"

namespace clients {

using Bytes = std::vector<uint8_t>;

constexpr int64_t ceil_div(int64_t x, int64_t unit) { return (x + unit - 1) / unit; }
constexpr int64_t round_up(int64_t x, int64_t unit) { return ceil_div(x, unit) * unit; }

// Below this many elements, waking the threads costs more than they save.
inline constexpr int64_t kParallelElements = 1 << 16;

constexpr uint64_t hash(uint64_t x) {
  x = (x ^ x >> 31) * 0x9e3779b97f4a7c15U + 1;
  x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9U;
  return x ^ x >> 32;
}

// What a matrix descriptor says.
struct Layout {
  Type type = Type::f32;
  int64_t rows = 0;
  int64_t columns = 0;
  bool row_order = false;
  int64_t ld = 0;
  int64_t stride = 0;
  int batches = 1;

  [[nodiscard]] int64_t inner() const { return row_order ? columns : rows; }
  [[nodiscard]] int64_t outer() const { return row_order ? rows : columns; }
  [[nodiscard]] int distinct_batches() const { return stride == 0 ? 1 : batches; }
  [[nodiscard]] int64_t offset(int64_t batch, int64_t row, int64_t column) const {
    return batch * stride + (row_order ? row * ld + column : row + column * ld);
  }
  // From the first element to the last.
  [[nodiscard]] int64_t span() const {
    return rows == 0 || columns == 0 || batches == 0 ? 0 : offset(batches - 1, rows - 1, columns - 1) + 1;
  }
  [[nodiscard]] size_t bytes() const { return static_cast<size_t>(span() * info(type).bytes); }
  // The same memory, read the other way.
  [[nodiscard]] Layout transposed() const { return {type, columns, rows, !row_order, ld, stride, batches}; }
};

enum class Distribution : uint8_t {
  small_integers,  // -2 to 2, whose sums are exact even in FP8 instructions
  gaussian,
  positive,  // the magnitudes of Gaussian values
  uniform,   // -0.5 to 0.5
  sine,
};

class Matrix {
 public:
  Matrix() = default;
  // All poison.
  explicit Matrix(const Layout& layout);
  Matrix(const Layout& layout, Bytes bytes);

  // The padding stays poison.
  static Matrix random(const Layout& layout, Distribution distribution, uint64_t seed);
  // Memory that repeats after a prime number of elements. Only one period is held, so any size costs the same.
  static Matrix periodic(const Layout& layout, Distribution distribution, uint64_t seed);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const Bytes& bytes() const { return bytes_; }

  [[nodiscard]] uint32_t bits(int64_t offset) const {
    const int64_t at = offset < held_ ? offset : offset % kPeriod;
    if (element_bytes_ == 1) return load<uint8_t>(at);
    return element_bytes_ == 2 ? load<uint16_t>(at) : load<uint32_t>(at);
  }
  [[nodiscard]] double value(int64_t offset) const {
    return values_ != nullptr ? values_[bits(offset)] : decode(layout_.type, bits(offset));
  }
  [[nodiscard]] double at(int64_t batch, int64_t row, int64_t column) const {
    return value(layout_.offset(batch, row, column));
  }

  void set_bits(int64_t offset, uint32_t bits) {
    if (element_bytes_ == 1) store<uint8_t>(offset, bits);
    if (element_bytes_ == 2) store<uint16_t>(offset, bits);
    if (element_bytes_ == 4) store<uint32_t>(offset, bits);
  }
  void set(int64_t offset, double value) { set_bits(offset, encode(layout_.type, value)); }

  // Whether everything between the lines and between the batches is still poison.
  [[nodiscard]] bool padding_is_poison() const;

 private:
  static constexpr int64_t kPeriod = 1048573;

  template <class Word>
  [[nodiscard]] uint32_t load(int64_t offset) const {
    Word word = 0;
    std::memcpy(&word, bytes_.data() + offset * int64_t{sizeof(Word)}, sizeof(Word));
    return word;
  }
  template <class Word>
  void store(int64_t offset, uint32_t bits) {
    const auto word = static_cast<Word>(bits);
    std::memcpy(bytes_.data() + offset * int64_t{sizeof(Word)}, &word, sizeof(Word));
  }

  Layout layout_;
  Bytes bytes_;
  int element_bytes_ = 1;
  int64_t held_ = 0;
  const float* values_ = nullptr;
};

// Multiplies the matrix by a random 2:4 mask (for f32, 1:2) along the rows of `lines`, a view of it.
// Negative values leave -0.
void apply_random_mask(Matrix& matrix, const Layout& lines, uint64_t seed);

}  // namespace clients
