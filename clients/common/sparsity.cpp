#include "common/sparsity.hpp"

#include <algorithm>
#include <bit>
#include <compare>
#include <limits>
#include <numeric>
#include <vector>

namespace clients {
namespace {

// NaN counts as the largest.
double magnitude(double x) { return std::isnan(x) ? kInfinity : std::min(std::abs(x), 1e300); }

// The 90 ways to keep two elements of each row and column, or the 16 of them that keep one of each pair in both
// directions. Bit 4 * row + column stands for an element.
std::vector<uint32_t> tile_patterns(bool pairs) {
  std::vector<uint32_t> patterns;
  for (uint32_t mask = 0; mask < 1U << 16; ++mask) {
    bool balanced = true;
    for (int i = 0; i < 4; ++i) {
      balanced = balanced && std::popcount(mask & 0xfU << 4 * i) == 2 && std::popcount(mask & 0x1111U << i) == 2;
      if (pairs) balanced = balanced && std::popcount(mask & 3U << 4 * i) == 1 && std::popcount(mask & 0x11U << i) == 1;
    }
    if (balanced) patterns.push_back(mask);
  }
  return patterns;
}

// The weight of some elements. A NaN outweighs any number of infinities, and an infinity any finite sum.
struct Weight {
  int nan_count = 0;
  int infinity_count = 0;
  double finite_sum = 0;

  auto operator<=>(const Weight&) const = default;
};

Weight sum_weights(const std::array<double, 16>& magnitudes, uint32_t mask) {
  Weight weight;
  for (; mask != 0; mask &= mask - 1) {
    const double value = magnitudes[std::countr_zero(mask)];
    if (std::isfinite(value)) {
      weight.finite_sum += value;
    } else {
      ++(std::isnan(value) ? weight.nan_count : weight.infinity_count);
    }
  }
  return weight;
}

// TILE sums large finite substitutes for infinity and NaN, beside which these types' finite sums are rounded.
double get_tolerance_beside_non_finite(Type type) {
  if (type == Type::bf16 || type == Type::f32) return 0x1p92;
  return type == Type::e4m3 || type == Type::e4m3_fnuz ? 0x1p-5 : 0;
}

bool is_best_block(const Matrix& matrix, const Matrix& pruned, const Layout& lines, int64_t corner, int64_t rows_left) {
  static const std::array all_patterns = {tile_patterns(false), tile_patterns(true)};
  const std::vector<uint32_t>& patterns = all_patterns[keeps_one_of_two(lines.type) ? 1 : 0];
  std::array<double, 16> weights{};
  uint32_t kept = 0;
  for (int i = 0; i < 4 * std::min<int64_t>(rows_left, 4); ++i) {
    const int64_t at = corner + lines.offset(0, i / 4, i % 4);
    weights[i] = std::abs(matrix.value(at));
    if (pruned.bits(at) == 0) continue;
    if (pruned.bits(at) != matrix.bits(at)) return false;
    kept |= 1U << i;
  }
  Weight kept_weight = sum_weights(weights, kept);
  if (kept_weight.nan_count + kept_weight.infinity_count > 0) {
    kept_weight.finite_sum += get_tolerance_beside_non_finite(lines.type);
  }
  bool fits_a_pattern = false;
  for (const uint32_t pattern : patterns) {
    if (sum_weights(weights, pattern) > kept_weight) return false;
    fits_a_pattern = fits_a_pattern || (kept & ~pattern) == 0;
  }
  return fits_a_pattern;
}

struct Group {
  std::array<uint32_t, 2> values{};
  uint32_t nibble = 0;
};

Group compress_group(const Matrix& matrix, const Layout& lines, int64_t offset) {
  const int64_t step = lines.offset(0, 0, 1);
  const auto [low, high] = strip_positions(matrix, lines, offset);
  const bool has_low = matrix.value(offset + low * step) != 0;
  const bool has_high = matrix.value(offset + high * step) != 0;
  const auto bits = [&](int position) { return matrix.bits(offset + position * step); };
  const auto nibble = [](int first, int second) { return static_cast<uint32_t>(first + 4 * second); };
  if (keeps_one_of_two(lines.type)) {
    return {{has_low ? bits(low) : 0, has_high ? bits(high) : 0}, nibble(has_low ? low : 1, has_high ? high : 3)};
  }
  if (has_low && has_high) return {{bits(low), bits(high)}, nibble(low, high)};
  if (!has_low && !has_high) return {{0, 0}, nibble(2, 3)};
  const int only = has_low ? low : high;
  return only == 3 ? Group{{0, bits(3)}, nibble(2, 3)} : Group{{bits(only), 0}, nibble(only, 3)};
}

// Where a format puts things.
class Places {
 public:
  Places(const Layout& lines, Format format)
      : lines_(lines),
        hopper_(format == Format::hopper),
        element_(info(lines.type).bytes),
        spread_(hopper_ && element_ == 4 ? 2 : 1),
        line_bytes_(round_up(lines.columns / 2 * element_, hopper_ ? 16 : 1)),
        metadata_start_(lines.distinct_batches() * lines.rows * line_bytes_),
        batch_metadata_(hopper_ ? round_up(lines.rows, 64) * round_up(lines.columns * spread_, 64) / 8
                                : lines.rows * ceil_div(lines.columns, 8)) {}

  [[nodiscard]] int64_t size() const { return metadata_start_ + lines_.distinct_batches() * batch_metadata_; }

  [[nodiscard]] int64_t value(int64_t batch, int64_t row, int64_t kept) const {
    const int64_t start = batch * lines_.rows * line_bytes_;
    if (hopper_ || lines_.row_order) return start + row * line_bytes_ + kept * element_;
    return start + (kept * lines_.rows + row) * element_;
  }

  // The Hopper format describes each half of an f32 as a position of its own.
  [[nodiscard]] bool describes_halves() const { return spread_ == 2; }

  // The byte for the eight positions from k on.
  [[nodiscard]] int64_t metadata(int64_t batch, int64_t row, int64_t k) const {
    const int64_t start = metadata_start_ + batch * batch_metadata_;
    if (!hopper_) return start + row * ceil_div(lines_.columns, 8) + k / 8;
    // A 64 x 64 block is a word for each of 128 threads. A warp has 16 rows, and four threads share rows r and r + 8.
    // The 16 bytes of those four hold the two rows in turn, in runs of 16 positions (16-bit types) or 32 (8-bit).
    const int64_t block = row / 64 * ceil_div(lines_.columns * spread_, 64) + k * spread_ / 64;
    const int64_t quad = row % 64 / 16 * 8 + row % 8;
    const int64_t run_bytes = element_ == 1 ? 4 : 2;
    const int64_t byte = k * spread_ % 64 / 8;
    const int64_t run = byte / run_bytes * 2 + row % 16 / 8;
    return start + block * 512 + quad * 16 + run * run_bytes + byte % run_bytes;
  }

 private:
  Layout lines_;
  bool hopper_;
  int64_t element_;
  int64_t spread_;
  int64_t line_bytes_;
  int64_t metadata_start_;
  int64_t batch_metadata_;
};

}  // namespace

std::array<int, 2> strip_positions(const Matrix& matrix, const Layout& lines, int64_t offset) {
  std::array<double, 4> sizes{};
  for (int i = 0; i < 4; ++i) sizes[i] = magnitude(matrix.value(offset + lines.offset(0, 0, i)));
  if (keeps_one_of_two(lines.type)) return {sizes[1] > sizes[0] ? 1 : 0, sizes[3] > sizes[2] ? 3 : 2};
  const auto take_largest = [&] {
    const auto position = std::max_element(sizes.begin(), sizes.end()) - sizes.begin();
    sizes[position] = -1;
    return static_cast<int>(position);
  };
  const int first = take_largest();
  const int second = take_largest();
  return {std::min(first, second), std::max(first, second)};
}

Matrix strip_pruned(const Matrix& matrix, const Layout& lines) {
  Matrix pruned(matrix.layout());
  const int64_t count = lines.distinct_batches() * lines.rows;
#pragma omp parallel for if (lines.span() > kParallelElements)
  for (int64_t line = 0; line < count; ++line) {
    for (int64_t k = 0; k < lines.columns; k += 4) {
      const int64_t group = lines.offset(line / lines.rows, line % lines.rows, k);
      const auto [low, high] = strip_positions(matrix, lines, group);
      for (int i = 0; i < 4; ++i) {
        const int64_t at = group + lines.offset(0, 0, i);
        pruned.set_bits(at, i == low || i == high ? matrix.bits(at) : 0);
      }
    }
  }
  return pruned;
}

Matrix fill_shared_pairs(Matrix matrix, const Layout& lines) {
  if (!keeps_one_of_two(lines.type)) return matrix;
  for (int64_t line = 0; line < lines.distinct_batches() * lines.rows; ++line) {
    for (int64_t k = 0; k < lines.columns; k += 4) {
      const auto get_offset = [&](int i) { return lines.offset(line / lines.rows, line % lines.rows, k + i); };
      unsigned non_zeros = 0;
      for (int i = 0; i < 4; ++i) non_zeros |= matrix.value(get_offset(i)) != 0 ? 1U << i : 0;
      if (is_shared_pair(non_zeros)) matrix.set(get_offset(non_zeros % 2 == 0 ? 0 : 3), 1);
    }
  }
  return matrix;
}

bool is_best_tile_pruning(const Matrix& matrix, const Matrix& pruned, const Layout& lines) {
  const int64_t bands = ceil_div(lines.rows, 4);
  const int64_t count = lines.distinct_batches() * bands;
  bool best = true;
#pragma omp parallel for reduction(&& : best) if (lines.span() > kParallelElements)
  for (int64_t band = 0; band < count; ++band) {
    const int64_t row = band % bands * 4;
    for (int64_t k = 0; k < lines.columns; k += 4) {
      best = best && is_best_block(matrix, pruned, lines, lines.offset(band / bands, row, k), lines.rows - row);
    }
  }
  return best;
}

int64_t get_format_size(const Layout& lines, Format format) { return Places(lines, format).size(); }

int64_t compressed_size(const Layout& lines, Format format) {
  const int64_t size = get_format_size(lines, format);
  // The descriptor alone does not say which dimension is K.
  return lines.rows % 4 != 0 ? size : std::max(size, get_format_size(lines.transposed(), format));
}

Comparison compare_compressed(const Matrix& matrix, const Layout& lines, Format format, const Bytes& compressed) {
  const Places places(lines, format);
  if (std::ssize(compressed) < places.size()) return {false, std::ssize(compressed)};
  const int64_t count = lines.distinct_batches() * lines.rows;
  int64_t first_wrong = places.size();
#pragma omp parallel for reduction(min : first_wrong) if (lines.span() > kParallelElements)
  for (int64_t line = 0; line < count; ++line) {
    const int64_t batch = line / lines.rows;
    const int64_t row = line % lines.rows;
    const auto expect = [&](int64_t at, uint32_t byte) {
      if (compressed[at] != (byte & 255)) first_wrong = std::min(first_wrong, at);
    };
    for (int64_t k = 0; k < lines.columns; k += 8) {
      const bool has_second = k + 4 < lines.columns;
      const Group padding{.nibble = keeps_one_of_two(lines.type) ? 0xdU : 0xeU};
      const std::array groups = {compress_group(matrix, lines, lines.offset(batch, row, k)),
                                 has_second ? compress_group(matrix, lines, lines.offset(batch, row, k + 4)) : padding};
      if (places.describes_halves()) {
        for (int i = 0; i < 2; ++i) {
          const uint32_t nibble = groups[i].nibble;
          expect(places.metadata(batch, row, k + 4 * i),
                 (nibble % 4 == 0 ? 0x04 : 0x0e) | (nibble / 4 == 2 ? 0x40 : 0xe0));
        }
      } else {
        expect(places.metadata(batch, row, k), groups[0].nibble | groups[1].nibble << 4);
      }
      // Only the Hopper format stores zeros for the padding group.
      for (int i = 0; i < (has_second || format == Format::hopper ? 4 : 2); ++i) {
        const int64_t at = places.value(batch, row, k / 2 + i);
        for (int byte = 0; byte < info(lines.type).bytes; ++byte)
          expect(at + byte, groups[i / 2].values[i % 2] >> 8 * byte);
      }
    }
  }
  return {first_wrong == places.size(), first_wrong};
}

Matrix relaid(const Matrix& matrix, const Layout& layout) {
  Matrix result(layout);
  const int64_t count = layout.distinct_batches() * layout.rows;
#pragma omp parallel for if (layout.span() > kParallelElements)
  for (int64_t line = 0; line < count; ++line) {
    for (int64_t column = 0; column < layout.columns; ++column) {
      const int64_t from = matrix.layout().offset(line / layout.rows, line % layout.rows, column);
      result.set_bits(layout.offset(line / layout.rows, line % layout.rows, column),
                      matrix.value(from) == 0 ? 0 : matrix.bits(from));
    }
  }
  return result;
}

Entries entries_of(const Matrix& matrix, double threshold, int base) {
  const Layout& layout = matrix.layout();
  const int64_t bytes = info(layout.type).bytes;
  const auto is_listed = [&](int64_t row, int64_t column) {
    return !(std::abs(matrix.at(0, row, column)) <= threshold);
  };
  std::vector<int> offsets(layout.rows + 1);
  offsets[0] = base;
#pragma omp parallel for if (layout.span() > kParallelElements)
  for (int64_t row = 0; row < layout.rows; ++row) {
    for (int64_t column = 0; column < layout.columns; ++column) offsets[row + 1] += is_listed(row, column) ? 1 : 0;
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  const int64_t count = offsets.back() - base;
  Entries entries{base, offsets, std::vector<int>(count), std::vector<int>(count), Bytes(count * bytes)};
#pragma omp parallel for if (layout.span() > kParallelElements)
  for (int64_t row = 0; row < layout.rows; ++row) {
    for (int64_t column = 0, at = offsets[row] - base; column < layout.columns; ++column) {
      if (!is_listed(row, column)) continue;
      entries.rows[at] = static_cast<int>(row) + base;
      entries.columns[at] = static_cast<int>(column) + base;
      const uint32_t bits = matrix.bits(layout.offset(0, row, column));
      std::memcpy(&entries.values[at++ * bytes], &bits, bytes);
    }
  }
  return entries;
}

}  // namespace clients
