#include "benchmarks/labels.hpp"

#include <algorithm>

namespace clients {

std::string kernel_label(const Plan& plan) {
  const hipsparseLtExtPlanInfo_t chosen = plan.info();
  return chosen.kernel.name + (chosen.splitK > 1 ? " split " + std::to_string(chosen.splitK) : "");
}

std::string layout_label(const Case& of_case) {
  const Problem& problem = of_case.problem;
  const auto order = [](const Storage& storage) { return storage.row_order ? 'R' : 'C'; };
  std::string label = {'S',
                       problem.sparse_b ? 'B' : 'A',
                       ' ',
                       problem.transpose_a ? 'T' : 'N',
                       problem.transpose_b ? 'T' : 'N',
                       ' ',
                       order(problem.a),
                       order(problem.b),
                       order(problem.d)};
  const int64_t padding = std::max({problem.a.ld_padding, problem.b.ld_padding, problem.d.ld_padding});
  if (of_case.function == Function::decompress && of_case.other_order) label += " other order";
  if (padding != 0) label += " ld+" + std::to_string(padding);
  return of_case.placement.misaligned ? label + " misaligned" : label;
}

std::string input_label(const Problem& problem) {
  const std::string sparse = info(problem.input).name;
  return problem.dense_type() == problem.input ? sparse : sparse + "*" + info(problem.dense_type()).name;
}

std::string epilogue_label(const Problem& problem) {
  std::string label;
  const auto add = [&](bool present, const std::string& name) {
    if (present) label.append(label.empty() ? "" : " ").append(name);
  };
  add(problem.alpha != 1 && !problem.alpha_vector, "alpha");
  add(problem.alpha_vector, "alpha_vector");
  for (size_t i = 0; i < problem.scales.size(); ++i) {
    add(problem.scales[i] != Scaling::none,
        "abcd"[i] + std::string(problem.scales[i] == Scaling::vector ? "_scales" : "_scale"));
  }
  add(problem.fast_accumulation, "fast_accum");
  add(problem.reads_c(), problem.beta_vector ? "beta_vector" : "beta");
  add(problem.bias_type.has_value(), "bias");
  add(problem.activation.kind != Activation::Kind::none, problem.activation.name());
  add(problem.gate_type.has_value(), "gate");
  return label;
}

std::string function_label(const Case& of_case) {
  if (of_case.function == Function::prune) return of_case.tile_pruning ? "prune_tile" : "prune_strip";
  return kFunctionNames[static_cast<size_t>(of_case.function)];
}

}  // namespace clients
