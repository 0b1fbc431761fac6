// The 2:4 rules and the compressed formats, restated from the documentation in the plainest way.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "common/matrix.hpp"

namespace clients {

// In all of these, `lines` views the matrix so that the sparsity runs along its rows.

// f32 is 1:2, which is one kind of 2:4.
constexpr bool keeps_one_of_two(Type type) { return type == Type::f32; }

// The positions, ascending, that STRIP keeps of the group that begins at `offset`.
std::array<int, 2> strip_positions(const Matrix& matrix, const Layout& lines, int64_t offset);

Matrix strip_pruned(const Matrix& matrix, const Layout& lines);

// Whether a group's non-zeros, one bit each, are two that share a pair. Compress rejects such a group of f32.
constexpr bool is_shared_pair(unsigned non_zeros) { return non_zeros == 0b0011 || non_zeros == 0b1100; }
// Gives each such group of f32 a third non-zero, so that it counts as unpruned.
Matrix fill_shared_pairs(Matrix matrix, const Layout& lines);

// Whether `pruned` is a TILE pruning of `matrix`: in every 4 x 4 block, one of the patterns with the greatest sum.
// Patterns are ordered by their count of NaNs first, and then by their count of infinities.
bool is_best_tile_pruning(const Matrix& matrix, const Matrix& pruned, const Layout& lines);

enum class Format : uint8_t { plain, hopper };

// The bytes that the matrix occupies.
int64_t get_format_size(const Layout& lines, Format format);
// What the size queries answer.
int64_t compressed_size(const Layout& lines, Format format);

// Whether `compressed` holds the matrix, STRIP-pruned. Otherwise `first_wrong` is the place of a wrong byte.
struct Comparison {
  bool equal = true;
  int64_t first_wrong = 0;
};
Comparison compare_compressed(const Matrix& matrix, const Layout& lines, Format format, const Bytes& compressed);

// The same elements in another layout, as decompress gives them: with +0 for either zero.
Matrix relaid(const Matrix& matrix, const Layout& layout);

// A matrix as CSR and as COO at once.
struct Entries {
  int base = 0;
  std::vector<int> offsets;
  std::vector<int> rows;
  std::vector<int> columns;
  Bytes values;

  [[nodiscard]] bool is_same_csr(const Entries& other) const {
    return offsets == other.offsets && columns == other.columns && values == other.values;
  }
};

// The elements of the first batch whose magnitude is not at or below the threshold, sorted.
Entries entries_of(const Matrix& matrix, double threshold, int base);

}  // namespace clients
