// Whether two strided tensors share a byte. The test is exact, so disjoint slices of one tensor do not overlap.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "core/problem.hpp"
#include "core/types.hpp"

namespace hipsparselt {

struct Extents {
  int64_t batches = 1;
  int64_t rows = 1;
  int64_t columns = 1;
};

// Batches of matrices in memory. No stride is negative, and the span is below 2^63 bytes.
struct TensorView {
  const void* data = nullptr;
  Type type = Type::i8;
  Strides strides;
  Extents extents;

  [[nodiscard]] bool is_empty() const { return extents.batches == 0 || extents.rows == 0 || extents.columns == 0; }
  // From the first byte to the last.
  [[nodiscard]] int64_t get_span_bytes() const {
    if (is_empty()) return 0;
    return (strides.offset(extents.batches - 1, extents.rows - 1, extents.columns - 1) + 1) * bytes_of(type);
  }
};

inline TensorView view_array(const void* data, int64_t count, Type type = Type::i8) {
  return {data, type, {.column = 1}, {.columns = count}};
}

// The addresses from a view's first byte to its last. Views whose ranges do not intersect cannot overlap.
struct AddressRange {
  uintptr_t begin;
  uintptr_t end;

  explicit AddressRange(const TensorView& view)
      : begin(reinterpret_cast<uintptr_t>(view.data)), end(begin + static_cast<uintptr_t>(view.get_span_bytes())) {}
  [[nodiscard]] bool intersects(const AddressRange& other) const { return begin < other.end && other.begin < end; }
};

namespace diophantine {

__extension__ using Integer = __int128;  // two spans together may exceed 63 bits

// coefficient * x, for any x from 0 to `bound`.
struct Term {
  Integer coefficient = 0;
  Integer bound = 0;
};

inline Integer compute_gcd(Integer a, Integer b) {
  while (b != 0) a = std::exchange(b, a % b);
  return a;
}

// The least x for which step * x % modulus lies in [low, high], where 0 < low <= high < modulus. It recurses as
// Euclid's algorithm does, on the number of times that step * x wraps.
inline std::optional<Integer> find_first_residue(Integer step, Integer modulus, Integer low, Integer high) {
  if (step == 0) return std::nullopt;
  if (const Integer x = ceil_div(low, step); step * x <= high) return x;
  const auto wrap_count = find_first_residue(modulus % step, step, step - high % step, step - low % step);
  return wrap_count ? std::optional(ceil_div(low + modulus * *wrap_count, step)) : std::nullopt;
}

// Whether some sum of the terms lies in [target - slack, target]. It reorders the terms.
inline bool has_solution(std::span<Term> terms, Integer target, Integer slack) {
  Integer max_sum = 0;
  Integer divisor = 0;
  for (const Term& term : terms) {
    max_sum += term.coefficient * term.bound;
    divisor = compute_gcd(divisor, term.coefficient);
  }
  if (target < 0 || target - slack > max_sum || (divisor != 0 && target % divisor > slack)) return false;
  if (terms.size() <= 1) return true;

  // The values of x that leave the other terms a target within their range.
  const auto get_range = [&](const Term& term) {
    const Integer shortfall = target - slack - (max_sum - term.coefficient * term.bound);
    return std::pair(ceil_div(std::max<Integer>(shortfall, 0), term.coefficient),
                     std::min(term.bound, target / term.coefficient));
  };
  std::iter_swap(terms.begin(), std::ranges::min_element(terms, {}, [&](const Term& term) {
                   const auto [first, last] = get_range(term);
                   return last - first;
                 }));
  const Term branch = terms.front();
  const auto [first, last] = get_range(branch);
  if (first > last) return false;
  if (terms.size() == 2) {
    const Integer modulus = terms[1].coefficient;
    const Integer residue = (target - branch.coefficient * last) % modulus;
    if (residue <= slack) return true;
    const auto x =
        find_first_residue(branch.coefficient % modulus, modulus, modulus - residue, modulus - residue + slack);
    return x && *x <= last - first;
  }
  for (Integer x = first; x <= last; ++x) {
    if (has_solution(terms.subspan(1), target - branch.coefficient * x, slack)) return true;
  }
  return false;
}

}  // namespace diophantine

// A shared byte's offset from the first byte of `a`, plus its offset back from the last byte of `b`, is the distance
// between those two. That is a bounded linear Diophantine equation in the indices, as in numpy.shares_memory.
[[gnu::noinline]] inline bool shares_byte(const TensorView& a, const TensorView& b, diophantine::Integer distance) {
  using diophantine::Integer;
  using diophantine::Term;
  const auto get_term = [](const TensorView& view, int64_t stride, int64_t extent) {
    return Term{Integer{stride} * bytes_of(view.type), extent - 1};
  };
  std::array terms = {
      get_term(a, a.strides.batch, a.extents.batches),  get_term(a, a.strides.row, a.extents.rows),
      get_term(a, a.strides.column, a.extents.columns), get_term(b, b.strides.batch, b.extents.batches),
      get_term(b, b.strides.row, b.extents.rows),       get_term(b, b.strides.column, b.extents.columns)};
  std::ranges::sort(terms, {}, &Term::coefficient);
  // Contiguous axes become slack, and axes with one stride become one term.
  Integer slack = bytes_of(a.type) + bytes_of(b.type) - 2;
  size_t count = 0;
  for (const Term term : terms) {
    if (term.bound == 0 || term.coefficient <= slack + 1) {
      slack += term.coefficient * term.bound;
    } else if (count > 0 && terms[count - 1].coefficient == term.coefficient) {
      terms[count - 1].bound += term.bound;
    } else {
      terms[count++] = term;
    }
  }
  return diophantine::has_solution(std::span(terms).first(count), distance, slack);
}

// For a `b` that starts `offset` bytes after `a`, whatever their pointers are.
inline bool overlaps_at_offset(const TensorView& a, const TensorView& b, int64_t offset) {
  if (a.is_empty() || b.is_empty() || offset >= a.get_span_bytes() || offset <= -b.get_span_bytes()) return false;
  return shares_byte(a, b, diophantine::Integer{offset} + b.get_span_bytes() - 1);
}

// A view with a null pointer is an absent operand.
inline bool overlaps(const TensorView& a, const TensorView& b) {
  const auto offset = static_cast<int64_t>(reinterpret_cast<uintptr_t>(b.data) - reinterpret_cast<uintptr_t>(a.data));
  return a.data != nullptr && b.data != nullptr && overlaps_at_offset(a, b, offset);
}

// Any two batches are a translation of the first and a later one.
inline bool has_overlapping_batches(const TensorView& view) {
  if (view.extents.batches < 2) return false;
  TensorView first = view;
  TensorView others = view;
  first.extents.batches = 1;
  --others.extents.batches;
  return overlaps_at_offset(first, others, view.strides.batch * bytes_of(view.type));
}

// Whether two views of one shape have the same bytes for each element, so that an elementwise update works in place.
inline bool is_same_memory(const TensorView& a, const TensorView& b) {
  return a.data == b.data && bytes_of(a.type) == bytes_of(b.type) &&
         (a.extents.batches == 1 || a.strides.batch == b.strides.batch) &&
         (a.extents.rows == 1 || a.strides.row == b.strides.row) &&
         (a.extents.columns == 1 || a.strides.column == b.strides.column);
}

}  // namespace hipsparselt
