#include "common/problem.hpp"

#include <sstream>

namespace clients {
namespace {

Layout lay_out(Type type, int64_t rows, int64_t columns, const Storage& storage, int batches) {
  Layout layout{type, rows, columns, storage.row_order, 0, 0, batches};
  layout.ld = round_up(layout.inner(), storage.ld_multiple) + storage.ld_padding;
  layout.stride = storage.broadcast ? 0 : layout.ld * layout.outer() + storage.batch_gap;
  if (storage.interleaved && !storage.broadcast) {
    layout.stride = layout.ld;
    layout.ld = layout.stride * batches + storage.batch_gap;
  }
  return layout;
}

std::ostream& operator<<(std::ostream& out, const Layout& layout) {
  return out << info(layout.type).name << (layout.row_order ? " row" : " column") << " order, ld " << layout.ld
             << ", stride " << layout.stride;
}

// None is 0 or 1, at which a fault could hide. The quarters keep products of small integers exact.
Matrix make_scale(const Layout& layout, Distribution distribution, uint64_t seed) {
  Matrix scale(layout);
  for (int64_t batch = 0; batch < layout.distinct_batches(); ++batch) {
    for (int64_t i = 0; i < layout.rows; ++i) {
      const int64_t offset = layout.offset(batch, i, 0);
      const uint64_t random = hash(hash(seed) + static_cast<uint64_t>(offset));
      const double quarters = 0.25 + 0.5 * static_cast<double>(random % 4);
      const double rest =
          distribution == Distribution::small_integers ? 0 : static_cast<double>(random >> 32) * 0x1p-35;
      scale.set(offset, quarters + rest);
    }
  }
  return scale;
}

Operands make_operands(const Problem& problem, Distribution distribution, uint64_t seed,
                       Matrix (*make)(const Layout&, Distribution, uint64_t)) {
  uint64_t next_seed = 8 * seed;
  const auto fill = [&](const Layout& layout) { return make(layout, distribution, next_seed++); };
  const Layout scales{Type::f32, problem.m, 1, false, problem.m, 0, problem.batches};
  Operands operands;
  operands.a = fill(problem.a_layout());
  operands.b = fill(problem.b_layout());
  if (problem.reads_c() || problem.c_type != problem.d_type) operands.c = fill(problem.c_layout());
  if (problem.alpha_vector) operands.alpha = fill(scales);
  if (problem.beta_vector) operands.beta = fill(scales);
  if (problem.bias_type) {
    operands.bias = fill({*problem.bias_type, problem.m, 1, false, problem.m, problem.bias_stride, problem.batches});
  }
  if (problem.gate_type) operands.gate = fill(problem.gate_layout());
  for (size_t i = 0; i < problem.scales.size(); ++i) {
    if (problem.scales[i] != Scaling::none)
      operands.scales[i] = make_scale(problem.scale_layout(i), distribution, next_seed++);
  }
  operands.sums_are_exact = distribution == Distribution::small_integers || problem.input == Type::i8;
  return operands;
}

}  // namespace

Layout Problem::a_layout() const {
  return lay_out(sparse_b ? dense_type() : input, transpose_a ? k : m, transpose_a ? m : k, a, batches);
}
Layout Problem::b_layout() const {
  return lay_out(sparse_b ? input : dense_type(), transpose_b ? n : k, transpose_b ? k : n, b, batches);
}
Layout Problem::c_layout() const { return lay_out(c_type, m, n, c, batches); }
Layout Problem::d_layout() const { return lay_out(d_type, m, n, d, batches); }
Layout Problem::gate_layout() const { return lay_out(gate_type.value_or(input), m, n, gate, batches); }

Layout Problem::scale_layout(size_t matrix) const {
  const int64_t length = scales[matrix] != Scaling::vector ? 1 : (matrix == kA ? m : n);
  return {Type::f32, length, 1, false, length, scales_per_batch && matrix <= kB ? length + 1 : 0, batches};
}

bool Problem::is_bare_sum() const {
  return alpha == 1 && !alpha_vector && !reads_c() && !bias_type && !gate_type && scales == PerMatrix<Scaling>{} &&
         activation.kind == Activation::Kind::none;
}

Problem Problem::without_epilogue() const {
  Problem bare = *this;
  bare.alpha = 1;
  bare.beta = 0;
  bare.alpha_vector = bare.beta_vector = false;
  bare.bias_type = bare.gate_type = std::nullopt;
  bare.scales = {};
  bare.activation = {};
  return bare;
}

Type Problem::default_bias_type() const {
  if (info(input).bytes == 2) return input;
  return is_fp8(input) && info(c_type).bytes == 2 ? c_type : Type::f32;
}

std::string describe(const Problem& problem) {
  std::ostringstream out;
  out << "M " << problem.m << ", N " << problem.n << ", K " << problem.k << ", batches " << problem.batches
      << (problem.sparse_b ? ", sparse B, " : ", sparse A, ") << (problem.transpose_a ? 'T' : 'N')
      << (problem.transpose_b ? 'T' : 'N') << "; A " << problem.a_layout() << "; B " << problem.b_layout() << "; C "
      << problem.c_layout() << "; D " << problem.d_layout() << "; alpha " << problem.alpha << ", beta " << problem.beta;
  if (problem.alpha_vector) out << ", alpha vector";
  if (problem.beta_vector) out << ", beta vector";
  if (problem.fast_accumulation) out << ", fast accumulation";
  for (size_t i = 0; i < problem.scales.size(); ++i) {
    if (problem.scales[i] == Scaling::none) continue;
    out << ", " << "ABCD"[i] << " scale " << kScalingNames[static_cast<size_t>(problem.scales[i])] << ", stride "
        << problem.scale_layout(i).stride;
  }
  if (problem.bias_type) out << ", " << info(*problem.bias_type).name << " bias, stride " << problem.bias_stride;
  const Activation& activation = problem.activation;
  if (activation.kind != Activation::Kind::none) {
    out << ", " << activation.name() << '(' << activation.first << ", " << activation.second << ')';
  }
  if (problem.gate_type) out << "; gate " << problem.gate_layout();
  return out.str();
}

Operands masked_operands(const Problem& problem, Distribution distribution, uint64_t seed) {
  Operands operands = make_operands(problem, distribution, seed, Matrix::random);
  apply_random_mask(problem.sparse_b ? operands.b : operands.a, problem.sparse_lines(), seed);
  return operands;
}

Operands periodic_operands(const Problem& problem, Distribution distribution, uint64_t seed) {
  return make_operands(problem, distribution, seed, Matrix::periodic);
}

}  // namespace clients
