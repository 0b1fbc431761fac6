#include "benchmarks/sweep_cases.hpp"

#include <algorithm>
#include <functional>
#include <random>

#include "common/plan.hpp"

namespace clients {
namespace {

using Random = std::mt19937_64;
// One way to depart from a plain linear layer.
using Change = std::function<void(Case&)>;
// Changes that exclude each other.
using Factor = std::vector<Change>;

// Each dimension is drawn from between its figure and a quarter more.
struct Size {
  const char* name;
  int64_t side;  // of the weights
  int64_t tokens;
};

// Large cases take tens of microseconds or more on a GPU, and about a millisecond on a CPU.
std::vector<Size> product_sizes(bool on_gpu) {
  if (on_gpu) return {{"small", 768, 48}, {"thin", 6144, 4}, {"large", 3584, 1536}};
  return {{"small", 192, 24}, {"thin", 2048, 1}, {"large", 1280, 192}};
}

std::vector<Size> weight_sizes(bool on_gpu) {
  if (on_gpu) return {{"small", 512, 16}, {"large", 3072, 16}};
  return {{"small", 192, 16}, {"large", 1280, 16}};
}

Case linear_layer(Type input, const Size& size, Random& random) {
  const auto draw = [&](int64_t least, int64_t multiple) {
    return round_up(least + static_cast<int64_t>(random() % static_cast<uint64_t>(least / 4 + 2)), multiple);
  };
  Case layer;
  layer.group = size.name;
  layer.distribution = Distribution::gaussian;
  Problem& problem = layer.problem;
  problem.m = draw(size.side, 32);
  problem.k = draw(size.side, 32);
  problem.n = draw(size.tokens, 1);
  problem.input = input;
  problem.c_type = problem.d_type = info(input).bytes == 1 ? Type::bf16 : input;
  for (Storage* storage : {&problem.a, &problem.b, &problem.c, &problem.d, &problem.gate}) storage->ld_multiple = 16;
  return layer;
}

bool is_supported(const Problem& problem) {
  try {
    const Plan plan(ours(), problem);
    return true;
  } catch (const Refusal& refusal) {
    if (refusal.status() != HIPSPARSE_STATUS_NOT_SUPPORTED) throw;
    return false;
  }
}

// An operand's transposition and its order have the same effect, so the order stays.
Factor orientations() {
  Factor changes;
  for (int bits = 1; bits < 16; ++bits) {
    changes.emplace_back([bits](Case& of_case) {
      Problem& problem = of_case.problem;
      problem.transpose_a = (bits & 1) == 0;
      problem.transpose_b = (bits & 2) != 0;
      problem.set_output_order((bits & 4) != 0);
      problem.sparse_b = (bits & 8) != 0;
      if (!problem.sparse_b) return;
      std::swap(problem.m, problem.n);
      std::swap(problem.a, problem.b);
    });
  }
  return changes;
}

void make_ld_odd(Case& of_case) {
  Problem& problem = of_case.problem;
  for (Storage* storage : {&problem.a, &problem.b, &problem.c, &problem.d, &problem.gate}) storage->ld_padding = 1;
}

void misalign_pointers(Case& of_case) { of_case.placement.misaligned = true; }

void misalign(Case& of_case) {
  make_ld_odd(of_case);
  misalign_pointers(of_case);
}

// The same weights as four batches, which share the tokens.
void cut_into_batches(Case& of_case) {
  Problem& problem = of_case.problem;
  problem.batches = 4;
  problem.m /= problem.batches;
  problem.b.broadcast = true;
}

Factor activations() {
  using Kind = Activation::Kind;
  Factor changes;
  for (size_t i = 1; i < Activation::kNames.size(); ++i) {
    const auto kind = static_cast<Kind>(i);
    changes.emplace_back([kind](Case& of_case) {
      of_case.problem.activation = {kind, kind == Kind::leaky_relu ? 0.125F : 1, kind == Kind::clipped_relu ? 6.0F : 1};
    });
  }
  return changes;
}

Factor outputs(const Problem& plain) {
  Factor changes;
  for (size_t i = 0; i < kTypes.size(); ++i) {
    const auto output = static_cast<Type>(i);
    Problem problem = plain;
    problem.c_type = problem.d_type = output;
    if (output == plain.d_type || !is_supported(problem)) continue;
    changes.emplace_back([output](Case& of_case) { of_case.problem.c_type = of_case.problem.d_type = output; });
  }
  return changes;
}

Factor mixed_pairs(Problem problem) {
  problem.mixed_fp8 = true;
  if (problem.dense_type() == problem.input || !is_supported(problem)) return {};
  return {[](Case& of_case) { of_case.problem.mixed_fp8 = true; }};
}

// For each channel, for each token, for both, and one for each matrix.
Factor scales() {
  using enum Scaling;
  Factor changes;
  for (const PerMatrix<Scaling>& kinds : std::initializer_list<PerMatrix<Scaling>>{
           {vector}, {none, vector}, {vector, vector}, {scalar, scalar, scalar, scalar}}) {
    changes.emplace_back([kinds](Case& of_case) { of_case.problem.scales = kinds; });
  }
  return changes;
}

// In the order in which they must be applied.
std::vector<Factor> product_factors(const Problem& plain) {
  return {
      {make_ld_odd, misalign_pointers, misalign, cut_into_batches},
      orientations(),
      mixed_pairs(plain),
      outputs(plain),
      scales(),
      {[](Case& of_case) { of_case.problem.alpha = 0.75; }, [](Case& of_case) { of_case.problem.alpha_vector = true; }},
      {[](Case& of_case) { of_case.problem.beta = 0.5; },
       [](Case& of_case) { of_case.problem.alpha_vector = of_case.problem.beta_vector = true; }},
      {[](Case& of_case) { of_case.problem.bias_type = of_case.problem.default_bias_type(); }},
      activations(),
      {[type = plain.d_type](Case& of_case) { of_case.problem.gate_type = type; }},
  };
}

// The full cross product would take hours. So each change is tried alone, and then in a few random mixtures.
void add_products(const Case& plain, Random& random, std::vector<Case>& cases) {
  constexpr int kMixtures = 4;
  const std::vector<Factor> factors = product_factors(plain.problem);
  cases.push_back(plain);
  for (const Factor& factor : factors) {
    for (const Change& change : factor) change(cases.emplace_back(plain));
  }
  for (int i = 0; i < kMixtures; ++i) {
    Case& mixture = cases.emplace_back(plain);
    for (const Factor& factor : factors) {
      if (!factor.empty() && random() % 2 == 0) factor[random() % factor.size()](mixture);
    }
    if (!is_supported(mixture.problem)) cases.pop_back();
  }
}

void add_layouts_of_weights(const Case& weights, Random& random, std::vector<Case>& cases) {
  const auto add = [&](bool k_is_contiguous) -> Case& {
    cases.emplace_back(weights).problem.transpose_a = k_is_contiguous;
    return cases.back();
  };
  add(true);
  add(false);
  make_ld_odd(add(random() % 2 == 0));
  misalign(add(random() % 2 == 0));
  if (!weights.has_list()) cut_into_batches(add(random() % 2 == 0));
}

void add_weight_operations(Case weights, Random& random, std::vector<Case>& cases) {
  for (size_t i = 0; i < kFunctionNames.size(); ++i) {
    weights.function = static_cast<Function>(i);
    if (!weights.prepares_weights()) continue;
    const bool has_variant = weights.function == Function::prune || weights.function == Function::decompress;
    for (const bool variant : {false, true}) {
      weights.tile_pruning = weights.other_order = variant;
      if (!variant || has_variant) add_layouts_of_weights(weights, random, cases);
    }
  }
}

}  // namespace

std::vector<Case> sweep_cases(uint64_t seed) {
  const bool on_gpu = device().is_real_gpu();
  Random random(seed);
  std::vector<Case> cases;
  for (size_t i = 0; i < kTypes.size(); ++i) {
    const auto input = static_cast<Type>(i);
    for (const Size& size : product_sizes(on_gpu)) {
      const Case plain = linear_layer(input, size, random);
      if (is_supported(plain.problem)) add_products(plain, random, cases);
    }
    for (const Size& size : weight_sizes(on_gpu)) {
      const Case plain = linear_layer(input, size, random);
      if (is_supported(plain.problem)) add_weight_operations(plain, random, cases);
    }
  }
  // A slow spell of the machine then falls on no group in particular, and a sweep that is cut short is a fair sample.
  std::ranges::shuffle(cases, random);
  return cases;
}

}  // namespace clients
