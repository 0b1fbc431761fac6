#include "common/reference.hpp"

#include <algorithm>
#include <array>
#include <sstream>

#include "common/sparsity.hpp"

namespace clients {
namespace {

using Kind = Activation::Kind;

// One truncation to f32, or two roundings.
constexpr double kF32Step = 0x1p-23;

std::vector<int64_t> spread_over(int64_t size, int64_t count) {
  count = std::min(count, size);
  std::vector<int64_t> picks;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t start = i * size / count;
    const auto width = static_cast<uint64_t>((i + 1) * size / count - start);
    picks.push_back(start + static_cast<int64_t>(hash(static_cast<uint64_t>(i)) % width));
  }
  picks.front() = 0;
  picks.back() = size - 1;
  return picks;
}

// A true value, and the range that a correct computation in f32 stays in.
struct Bounded {
  double value = 0;
  double low = 0;
  double high = 0;

  void widen(double by) {
    if (!std::isfinite(value)) return;
    low -= by;
    high += by;
  }
  // Where the value is exact and f32 holds it, nothing is lost, so small integers compare exactly.
  void round_to_f32() {
    if (low != high || static_cast<float>(value) != value) widen(kF32Step * std::max(std::abs(low), std::abs(high)));
  }
  void multiply(double factor) {
    *this = {value * factor, std::min(low * factor, high * factor), std::max(low * factor, high * factor)};
    round_to_f32();
  }
  void add(const Bounded& other) {
    *this = {value + other.value, low + other.low, high + other.high};
    round_to_f32();
  }
};

Bounded exactly(double x) { return {x, x, x}; }

double activate(const Activation& activation, double x) {
  const double a = activation.first;
  const double b = activation.second;
  if (std::isnan(x)) return x;
  switch (activation.kind) {
    case Kind::relu:
      return std::max(x, 0.0);
    case Kind::clipped_relu:
      return std::min(x > a ? x : 0, b);
    case Kind::gelu:
      return a * 0.5 * x * (1 + std::tanh(0.7978845608028654 * x * (1 + 0.044715 * x * x)));
    case Kind::abs:
      return std::abs(x);
    case Kind::leaky_relu:
      return x > 0 ? x : a * x;
    case Kind::sigmoid:
      return 1 / (1 + std::exp(-x));
    case Kind::tanh:
      return b * std::tanh(a * x);
    case Kind::silu:
      return x / (1 + std::exp(-x));
    case Kind::none:
      break;
  }
  return x;
}

Bounded activate(const Activation& activation, const Bounded& x) {
  Bounded y = exactly(activate(activation, x.value));
  if (x.low < x.high) {
    // The extremes lie at the ends of the range, at a kink, on either side of a jump, or at the bottom of GELU's or
    // SiLU's dip.
    const double jump = activation.first;
    for (const double point : {x.low, x.high, 0.0, -0.7524614, -1.2784645, jump, std::nextafter(jump, kInfinity)}) {
      const double there = activate(activation, std::clamp(point, x.low, x.high));
      y.low = std::min(y.low, there);
      y.high = std::max(y.high, there);
    }
  }
  const bool transcendental = activation.kind == Kind::gelu || activation.kind == Kind::sigmoid ||
                              activation.kind == Kind::tanh || activation.kind == Kind::silu;
  if (transcendental) y.widen(16 * kF32Step * (std::abs(y.value) + 0.25));
  y.round_to_f32();
  return y;
}

Bounded finish(const Problem& problem, const Operands& operands, int64_t batch, int64_t i, int64_t j, Bounded x) {
  const auto apply_scale = [&](Bounded& target, MatrixIndex matrix, int64_t place) {
    const Scaling scaling = problem.scales[matrix];
    if (scaling != Scaling::none)
      target.multiply(operands.scales[matrix].at(batch, scaling == Scaling::vector ? place : 0, 0));
  };
  x.round_to_f32();
  apply_scale(x, kA, i);
  apply_scale(x, kB, j);
  if (problem.alpha == 0 && !problem.alpha_vector) x = {};
  x.multiply(problem.alpha_vector ? operands.alpha.value(i) : problem.alpha);
  if (problem.reads_c()) {
    Bounded c = exactly(operands.c.at(batch, i, j));
    c.round_to_f32();
    apply_scale(c, kC, 0);
    c.multiply(problem.beta_vector ? operands.beta.value(i) : problem.beta);
    x.add(c);
  }
  if (problem.bias_type) x.add(exactly(operands.bias.at(batch, i, 0)));
  if (problem.activation.kind != Kind::none) x = activate(problem.activation, x);
  if (problem.gate_type) {
    const double gate = operands.gate.at(batch, i, j);
    x.multiply(gate);
    x.add(exactly(gate));
  }
  apply_scale(x, kD, 0);
  return x;
}

// A sum's error as a share of the product of its lines' norms, which bounds every partial sum. Each addition may
// truncate to f32. FP8 instructions truncate each product to 13 bits of the accumulator, which holds all of K with fast
// accumulation, and otherwise a small part. Both factors of an f32 product may be truncated to TF32.
double summing_error(const Problem& problem, const Operands& operands) {
  if (operands.sums_are_exact) return 0;
  const auto depth = static_cast<double>(problem.k);
  if (is_fp8(problem.input)) return (16 + (problem.fast_accumulation ? depth / 4 : 0)) * 0x1p-13 + depth / 2 * kF32Step;
  return depth / 2 * kF32Step + (problem.input == Type::f32 ? 2 * 0x1p-10 : 0);
}

// The relative Frobenius error that the sums may have. On random data the bound above is far too wide to tell a sum
// from zero, because nearly all of the products cancel.
double get_norm_tolerance(const Problem& problem) {
  const auto k = static_cast<double>(problem.k);
  if (is_fp8(problem.input)) return 0.005 + (problem.fast_accumulation ? k * 0x1p-16 : 0);
  return 0x1p-16 + k * 0x1p-25 + (problem.input == Type::f32 ? 0x1p-10 : 0);
}

constexpr int64_t kPanelWidth = 32;

// The sampled lines of the dense operand, side by side in panels so that the sums vectorise.
struct Panels {
  std::vector<float> values;
  std::vector<double> norms;
};

Panels pack(const Matrix& matrix, const Layout& lines, int64_t batch, const std::vector<int64_t>& picks) {
  const int64_t count = std::ssize(picks);
  const int64_t depth = lines.columns;
  Panels panels{std::vector<float>(round_up(count, kPanelWidth) * depth), std::vector<double>(count)};
#pragma omp parallel for schedule(static, kPanelWidth) if (count * depth > kParallelElements)
  for (int64_t line = 0; line < count; ++line) {
    float* to = &panels.values[line / kPanelWidth * kPanelWidth * depth + line % kPanelWidth];
    double squares = 0;
    for (int64_t k = 0; k < depth; ++k) {
      const double x = matrix.value(lines.offset(batch, picks[line], k));
      to[k * kPanelWidth] = static_cast<float>(x);
      squares += x * x;
    }
    panels.norms[line] = std::sqrt(squares);
  }
  return panels;
}

struct SparseLine {
  struct Term {
    double value;
    int64_t k;
  };
  std::vector<Term> terms;
  double norm = 0;

  SparseLine(const Matrix& matrix, const Layout& lines, int64_t batch, int64_t row, bool unpruned) {
    terms.reserve(lines.columns);
    for (int64_t k = 0; k < lines.columns; k += unpruned ? 2 : 4) {
      for (const int position :
           unpruned ? std::array{0, 1} : strip_positions(matrix, lines, lines.offset(batch, row, k))) {
        const double x = matrix.value(lines.offset(batch, row, k + position));
        if (x != 0) terms.push_back({x, k + position});
        norm += x * x;
      }
    }
    norm = std::sqrt(norm);
  }
};

#ifdef __x86_64__
[[gnu::target_clones("avx512f", "avx2", "default")]]
#endif
std::array<double, kPanelWidth> multiply(const SparseLine& line, const float* panel) {
  std::array<double, kPanelWidth> sums{};
  // NOLINTNEXTLINE(modernize-loop-convert): clang fails to emit the iterators of a cloned function
  for (size_t i = 0; i < line.terms.size(); ++i) {
    const SparseLine::Term& term = line.terms[i];
    const float* row = panel + term.k * kPanelWidth;
#pragma omp simd
    for (int64_t j = 0; j < kPanelWidth; ++j) sums[j] += term.value * row[j];
  }
  return sums;
}

struct Tally {
  int64_t wrong = 0;
  std::string example;
  double squared_error = 0;
  double squared_norm = 0;
  double squared_sum_error = 0;
  double squared_sum_norm = 0;

  // For a D that holds the bare sums. `scale` is the size that a sum has without correlation, which keeps a few sums
  // that happen to cancel from failing.
  void count_sum(Type type, double expected, double scale, double actual) {
    if (!std::isfinite(expected) || !std::isfinite(scale) || !std::isfinite(actual)) return;
    const double rounding_error = std::ldexp(std::max(std::abs(expected), std::ldexp(1, 1 - info(type).exponent_bias)),
                                             -info(type).mantissa_bits - 1);
    const double error = std::max(std::abs(actual - expected) - rounding_error, 0.0);
    squared_sum_error += error * error;
    squared_sum_norm += std::max(expected * expected, scale * scale);
  }

  void count(Type type, const Bounded& expected, double actual, const std::array<int64_t, 3>& place) {
    const double target = std::clamp(expected.value, -info(type).largest - 1, info(type).largest);
    if (std::isfinite(expected.value)) {
      squared_error += (actual - target) * (actual - target);
      squared_norm += target * target;
    }
    if (actual == expected.value) return;
    const double low = round_to(type, expected.low);
    const double high = round_to(type, expected.high);
    if (std::isnan(low) ? std::isnan(actual) : low <= actual && actual <= high) return;
    if (wrong++ > 0) return;
    std::ostringstream out;
    out.precision(10);
    out << "batch " << place[0] << ", row " << place[1] << ", column " << place[2] << " is " << actual << ", not "
        << low;
    if (low < high) out << " to " << high;
    example = out.str();
  }
};

}  // namespace

Sample Sample::all(const Layout& layout) {
  return {spread_over(layout.batches, layout.batches), spread_over(layout.rows, layout.rows),
          spread_over(layout.columns, layout.columns)};
}

Sample Sample::spread(const Layout& layout, int64_t count) {
  return {spread_over(layout.batches, kSpreadBatches), spread_over(layout.rows, count),
          spread_over(layout.columns, count)};
}

Verdict judge(const Problem& problem, const Operands& operands, const Sample& sample, const Matrix& d) {
  const bool swapped = problem.sparse_b;
  const std::vector<int64_t>& sparse_picks = swapped ? sample.columns : sample.rows;
  const std::vector<int64_t>& dense_picks = swapped ? sample.rows : sample.columns;
  const int64_t sparse_count = std::ssize(sparse_picks);
  const int64_t dense_count = std::ssize(dense_picks);
  const Layout sparse_lines = problem.sparse_lines();
  const double error_share = summing_error(problem, operands);
  const bool bare = problem.is_bare_sum();
  const bool checks_norm = bare && error_share != 0 && !is_integer(problem.d_type) && !is_fp8(problem.d_type);
  Problem without_c = problem;
  without_c.beta = 0;
  const bool adds_i32_exactly = problem.d_type == Type::i32 && problem.beta == 1 && without_c.is_bare_sum();
  Verdict verdict;
  Tally total;
  for (int64_t b = 0; b < std::ssize(sample.batches); ++b) {
    const int64_t batch = sample.batches[b];
    const Panels panels = pack(swapped ? operands.a : operands.b, problem.dense_lines(), batch, dense_picks);
    std::vector<Tally> tallies(sparse_count);
#pragma omp parallel for if (sparse_count * (dense_count + problem.k) > kParallelElements / 4)
    for (int64_t r = 0; r < sparse_count; ++r) {
      const SparseLine line(swapped ? operands.b : operands.a, sparse_lines, batch, sparse_picks[r],
                            operands.is_dense_product);
      std::array<double, kPanelWidth> sums{};
      for (int64_t c = 0; c < dense_count; ++c) {
        if (c % kPanelWidth == 0) sums = multiply(line, &panels.values[c * problem.k]);
        const int64_t i = swapped ? c : r;
        const int64_t j = swapped ? r : c;
        Bounded x = exactly(sums[c % kPanelWidth]);
        if (error_share != 0) x.widen(error_share * line.norm * panels.norms[c]);
        if (checks_norm) {
          const double scale = line.norm * panels.norms[c] / std::sqrt(static_cast<double>(problem.k));
          tallies[r].count_sum(problem.d_type, x.value, scale, d.at(b, i, j));
        }
        // A bare i8 sum reaches an i32 D whole, and only a sum beyond 2^24 would lose by passing through f32.
        if (adds_i32_exactly) {
          x = exactly(x.value + operands.c.at(batch, sample.rows[i], sample.columns[j]));
        } else if (!bare || (problem.d_type != Type::i32 && std::abs(x.value) > 0x1p24)) {
          x = finish(problem, operands, batch, sample.rows[i], sample.columns[j], x);
        }
        tallies[r].count(problem.d_type, x, d.at(b, i, j), {batch, sample.rows[i], sample.columns[j]});
      }
    }
    for (const Tally& tally : tallies) {
      if (verdict.wrong == 0) verdict.example = tally.example;
      verdict.wrong += tally.wrong;
      total.squared_error += tally.squared_error;
      total.squared_norm += tally.squared_norm;
      total.squared_sum_error += tally.squared_sum_error;
      total.squared_sum_norm += tally.squared_sum_norm;
    }
  }
  const double tolerance = get_norm_tolerance(problem);
  if (verdict.wrong == 0 && total.squared_sum_error > tolerance * tolerance * total.squared_sum_norm) {
    verdict.wrong = std::ssize(sample.batches) * sparse_count * dense_count;
    verdict.example = "the relative Frobenius error of the sums is " +
                      std::to_string(std::sqrt(total.squared_sum_error / total.squared_sum_norm)) +
                      "; expected at most " + std::to_string(tolerance);
  }
  verdict.relative_error = total.squared_error == 0 ? 0 : std::sqrt(total.squared_error / total.squared_norm);
  return verdict;
}

}  // namespace clients
