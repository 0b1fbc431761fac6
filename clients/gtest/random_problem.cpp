#include "random_problem.hpp"

#include <algorithm>

namespace clients {
namespace {

// Up to about 2^bits. Each power of two is as likely as any other, and so are the edges of tiles.
int64_t draw_size(int bits) {
  const int64_t scale = int64_t{1} << draw_below(bits);
  const int64_t size = scale + draw_below(scale);
  return one_in(3) ? std::max<int64_t>(1, round_up(size, ceil_div(scale, 2)) + draw_from<int>({0, 0, 1, -1})) : size;
}

void draw_shape(Problem& problem, int64_t volume) {
  problem.m = draw_size(11);
  problem.n = draw_size(11);
  problem.batches = one_in(4) ? static_cast<int>(draw_size(3)) : 1;
  int64_t eights = draw_size(10);
  // A short edge costs about as much as one of 16, to fill and to check.
  const auto cost = [](int64_t edge) { return std::max<int64_t>(edge, 16); };
  while (cost(problem.m) * cost(problem.n) * 8 * cost(eights) * problem.batches > volume) {
    int64_t& longest =
        *std::ranges::max({&problem.m, &problem.n, &eights}, {}, [](const int64_t* edge) { return *edge; });
    longest = ceil_div(longest, 2);
  }
  problem.k = 8 * eights - (one_in(3) ? 4 : 0);
}

void draw_storage(Problem& problem) {
  set_layout(problem, one_in(3) ? 0 : draw_below(kLayoutCount));
  // The fastest kernels need every operand tidy at once.
  const bool untidy = one_in(2);
  for (Storage* storage : {&problem.a, &problem.b, &problem.c, &problem.d, &problem.gate}) {
    storage->broadcast = storage != &problem.d && one_in(5);
    storage->ld_multiple = untidy ? int64_t{1} << draw_below(6) : 16;
    const int64_t unit = untidy ? 1 : 16;
    storage->ld_padding = one_in(4) ? unit * draw_below(9) : 0;
    storage->batch_gap = one_in(3) ? unit * draw_below(40) : 0;
  }
}

// For a bias or a gate.
Type draw_side_type(Type input) {
  if (input == Type::f32) return input;
  std::vector types = {Type::f32, Type::f16, Type::bf16};
  if (input == Type::i8) types.insert(types.end(), {Type::i8, Type::i32});
  if (is_fp8(input)) types.insert(types.end(), {input, partner_of(input)});
  return draw_from(types);
}

Activation draw_activation(Type output) {
  using Kind = Activation::Kind;
  const auto kind = static_cast<Kind>(draw_below(Activation::kNames.size()));
  if (output == Type::i8 && (kind == Kind::sigmoid || kind == Kind::tanh)) return {};
  return {kind, draw_from<float>({1, 0.5, -0.25, 0, 3}), draw_from<float>({1, 15, 100, -1})};
}

}  // namespace

Problem draw_problem(int64_t volume) {
  Problem problem;
  problem.input = draw_from(input_types());
  problem.mixed_fp8 = is_fp8(problem.input) && one_in(3);
  set_outputs(problem, draw_from(outputs_for(problem.input)));
  draw_shape(problem, volume);
  draw_storage(problem);
  if (one_in(2)) problem.alignment = info(problem.input).bytes;
  return rounded_for_backend(problem);
}

void draw_epilogue(Problem& problem) {
  // Kernels have straight code for the common epilogues, which have few parts.
  const auto rarity = draw_from<int64_t>({1000, 8, 4, 2});
  if (one_in(rarity)) problem.alpha = draw_from<float>({0.5, -3, 0.1F, 0});
  if (one_in(rarity)) problem.beta = draw_from<float>({1, -2, 0.3F});
  problem.alpha_vector = one_in(rarity);
  problem.beta_vector = one_in(2 * rarity);
  if (one_in(rarity)) {
    for (const MatrixIndex matrix : {kA, kB})
      problem.scales[matrix] = static_cast<Scaling>(one_in(2) ? 2 : draw_below(3));
    problem.scales_per_batch = one_in(2);
  }
  for (const MatrixIndex matrix : {kC, kD})
    problem.scales[matrix] = one_in(2 * rarity) ? Scaling::scalar : Scaling::none;
  if (one_in(rarity / 2 + 1)) {
    problem.bias_type = one_in(2) ? draw_side_type(problem.input) : problem.default_bias_type();
    problem.bias_stride = one_in(3) ? problem.m + draw_below(5) : 0;
  }
  if (one_in(rarity)) problem.activation = draw_activation(problem.d_type);
  if (one_in(2 * rarity)) problem.gate_type = draw_side_type(problem.input);
}

Placement draw_placement() {
  return {.misaligned = one_in(6), .skew = 1 + static_cast<int>(draw_below(15)), .guarded = !one_in(3)};
}

}  // namespace clients
