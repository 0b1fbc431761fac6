// A product as its caller describes it, and its operands on the host.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/matrix.hpp"
#include "common/numbers.hpp"

namespace clients {

// How a matrix lies in memory, whatever its size.
struct Storage {
  bool row_order = false;
  int64_t ld_multiple = 1;  // the least leading dimension is rounded up to this,
  int64_t ld_padding = 0;   // and then this is added
  int64_t batch_gap = 0;
  bool broadcast = false;
  bool interleaved = false;  // the batch stride is what ld would be, as in a [token][head][feature] tensor
};

struct Activation {
  enum class Kind : uint8_t { none, relu, clipped_relu, gelu, abs, leaky_relu, sigmoid, tanh, silu };
  static constexpr std::array kNames = {"none",      "relu",    "clippedrelu", "gelu", "abs",
                                        "leakyrelu", "sigmoid", "tanh",        "silu"};

  Kind kind = Kind::none;
  float first = 0;   // clipped ReLU's threshold, GELU's scaling, leaky ReLU's slope, or the factor inside tanh
  float second = 0;  // clipped ReLU's upper bound, or the factor outside tanh

  [[nodiscard]] const char* name() const { return kNames[static_cast<size_t>(kind)]; }
};

// A vector has a factor for each row of D if it scales A, and for each column if it scales B.
enum class Scaling : uint8_t { none, scalar, vector };
inline constexpr std::array kScalingNames = {"none", "scalar", "vector"};

// One for each of A, B, C and D, in that order.
template <class Value>
using PerMatrix = std::array<Value, 4>;
enum MatrixIndex : uint8_t { kA, kB, kC, kD };

// The defaults are a linear layer's layout: K contiguous in A and B, and M in C and D.
struct Problem {
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  int batches = 1;
  Type input = Type::f16;
  bool mixed_fp8 = false;  // the dense operand has the input's partner for its type
  Type c_type = Type::f16;
  Type d_type = Type::f16;
  bool sparse_b = false;
  bool transpose_a = true;
  bool transpose_b = false;
  Storage a;
  Storage b;
  Storage c;
  Storage d;
  Storage gate;
  uint32_t alignment = 16;  // that the descriptors of A and B claim
  float alpha = 1;
  float beta = 0;
  bool alpha_vector = false;
  bool beta_vector = false;
  PerMatrix<Scaling> scales{};
  bool scales_per_batch = false;  // those of A and B
  std::optional<Type> bias_type;  // no bias without one
  int64_t bias_stride = 0;
  std::optional<Type> gate_type;  // likewise
  Activation activation;
  bool fast_accumulation = false;  // HIPSPARSELT_EXT_MATMUL_FAST_ACCUM; other libraries keep their default

  [[nodiscard]] Type dense_type() const { return mixed_fp8 ? partner_of(input) : input; }

  [[nodiscard]] Layout a_layout() const;
  [[nodiscard]] Layout b_layout() const;
  [[nodiscard]] Layout c_layout() const;
  [[nodiscard]] Layout d_layout() const;
  [[nodiscard]] Layout gate_layout() const;
  [[nodiscard]] Layout scale_layout(size_t matrix) const;
  // A and B viewed as lines of length K: M x K and N x K.
  [[nodiscard]] Layout a_lines() const { return transpose_a ? a_layout().transposed() : a_layout(); }
  [[nodiscard]] Layout b_lines() const { return transpose_b ? b_layout() : b_layout().transposed(); }
  [[nodiscard]] Layout sparse_layout() const { return sparse_b ? b_layout() : a_layout(); }
  [[nodiscard]] Layout sparse_lines() const { return sparse_b ? b_lines() : a_lines(); }
  [[nodiscard]] Layout dense_lines() const { return sparse_b ? a_lines() : b_lines(); }

  // The lines of the dense operand.
  [[nodiscard]] int64_t& tokens() { return sparse_b ? m : n; }

  [[nodiscard]] bool reads_c() const { return beta != 0 || beta_vector; }
  [[nodiscard]] bool is_bare_sum() const;
  [[nodiscard]] Problem without_epilogue() const;
  [[nodiscard]] Type default_bias_type() const;
  void set_output_order(bool row_order) { c.row_order = d.row_order = gate.row_order = row_order; }
};

// Enough to set the problem up again.
std::string describe(const Problem& problem);

// Those that the call does not need are empty.
struct Operands {
  Matrix a;
  Matrix b;
  Matrix c;
  Matrix alpha;
  Matrix beta;
  Matrix bias;
  Matrix gate;
  PerMatrix<Matrix> scales;
  bool sums_are_exact = false;
  bool is_dense_product = false;  // nothing is pruned, as in a dense library
};

// With poison in all padding, and the sparse operand under a random mask.
Operands masked_operands(const Problem& problem, Distribution distribution, uint64_t seed);
// Periodic, so of any size. The sparse operand is still to be pruned.
Operands periodic_operands(const Problem& problem, Distribution distribution, uint64_t seed);

}  // namespace clients
