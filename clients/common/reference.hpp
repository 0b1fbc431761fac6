// Judges D against a product in double precision.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/matrix.hpp"
#include "common/problem.hpp"

namespace clients {

// The elements of D to look at: every combination of these, each list ascending.
struct Sample {
  std::vector<int64_t> batches;
  std::vector<int64_t> rows;
  std::vector<int64_t> columns;

  static constexpr int kSpreadBatches = 3;

  static Sample all(const Layout& layout);
  // Up to `count` rows and columns from all over the matrix, and a few batches. The first and last are among them.
  static Sample spread(const Layout& layout, int64_t count);
};

struct Verdict {
  int64_t wrong = 0;          // elements outside what the arithmetic allows; all, if the error's norm is
  std::string example;        // the first of them
  double relative_error = 0;  // in the Frobenius norm, against the product saturated but not rounded
};

// Element (b, i, j) of `d` is the one at the sample's b-th batch, i-th row and j-th column. The sparse operand counts
// as STRIP-pruned, which changes nothing if it is 2:4 already.
Verdict judge(const Problem& problem, const Operands& operands, const Sample& sample, const Matrix& d);

}  // namespace clients
