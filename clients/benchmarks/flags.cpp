#include "benchmarks/flags.hpp"

#include <algorithm>
#include <iostream>
#include <stdexcept>

namespace clients {
namespace {

using Kind = Activation::Kind;

template <class Names>
size_t index_of(const Names& names, const std::string& name) {
  return static_cast<size_t>(std::ranges::find(names, name) - names.begin());
}

Type type_or(const std::string& name, Type fallback) { return name.empty() ? fallback : types_by_name().at(name); }

void resolve_types(const Flags& flags, Problem& problem) {
  const Type precision = types_by_name().at(flags.precision);
  const Type a = type_or(flags.a.type, precision);
  const Type b = type_or(flags.b.type, a);
  if (b != a && b != partner_of(a)) {
    throw std::invalid_argument("a_type and b_type differ, and are not the two FP8 types of one flavour");
  }
  problem.input = problem.sparse_b ? b : a;
  problem.mixed_fp8 = a != b;
  problem.d_type = type_or(flags.d.type, type_or(flags.c.type, precision));
  problem.c_type = type_or(flags.c.type, problem.d_type);
  if (flags.bias) problem.bias_type = type_or(flags.bias_type, problem.default_bias_type());
  if (flags.gate_residual) problem.gate_type = type_or(flags.gate.type, problem.input);
  const std::string& compute = flags.compute_type;
  const bool is_alias =
      problem.input == Type::f32 ? compute == "tf32_r" || compute == "tf32f_r" : compute == "f16_r" || compute == "h";
  const bool fits = problem.input == Type::i8 ? compute == "i32_r" : compute == "f32_r" || compute == "s" || is_alias;
  if (!compute.empty() && !fits) {
    throw std::invalid_argument("compute_type " + compute + " does not go with " + info(problem.input).flag);
  }
}

void resolve_storage(const Flags& flags, const MatrixFlags& matrix, const std::string& name, Problem& problem,
                     Storage Problem::* member, Layout (Problem::*layout)() const) {
  const auto raised = [](const std::string& flag, int64_t given, int64_t least) {
    if (given < least) std::cerr << "Raising " << flag << " from " << given << " to " << least << ".\n";
    return std::max(given, least);
  };
  Storage& storage = problem.*member;
  storage.row_order = (matrix.order.empty() ? flags.order : matrix.order) == "R";
  const int64_t least_ld = (problem.*layout)().ld;
  storage.ld_padding =
      matrix.ld < 0 ? flags.ld_padding : raised("ld" + name.substr(0, 1), matrix.ld, least_ld) - least_ld;
  const Layout single = (problem.*layout)();
  constexpr double kMostElements = 0x1p50;
  if (static_cast<double>(std::max(single.stride, matrix.stride)) * problem.batches > kMostElements) {
    throw std::invalid_argument("the matrix " + name + " is too large for any memory");
  }
  storage.broadcast = matrix.stride == 0 && (flags.any_stride || (name != "c" && name != "d"));
  if (matrix.stride < 0 || storage.broadcast) return;
  storage.batch_gap =
      (flags.any_stride ? matrix.stride : raised("stride_" + name, matrix.stride, single.stride)) - single.stride;
}

}  // namespace

const std::map<std::string, Function>& functions_by_name() {
  static const auto functions = [] {
    std::map<std::string, Function> names;
    for (size_t i = 0; i < kFunctionNames.size(); ++i) {
      for (const char* suffix : {"", "_batched", "_strided_batched"}) {
        names[std::string(kFunctionNames[i]) + suffix] = static_cast<Function>(i);
      }
    }
    return names;
  }();
  return functions;
}

const std::map<std::string, Type>& types_by_name() {
  static const auto types = [] {
    std::map<std::string, Type> names = {{"h", Type::f16}, {"s", Type::f32}};
    for (size_t i = 0; i < kTypes.size(); ++i) names[kTypes[i].flag] = names[kTypes[i].name] = static_cast<Type>(i);
    return names;
  }();
  return types;
}

const std::map<std::string, Distribution>& distributions_by_name() {
  static const std::map<std::string, Distribution> distributions = {{"rand_int", Distribution::small_integers},
                                                                    {"trig_float", Distribution::sine},
                                                                    {"hpl", Distribution::uniform},
                                                                    {"gaussian", Distribution::gaussian},
                                                                    {"positive", Distribution::positive}};
  return distributions;
}

Case resolve(const Flags& flags, bool compare) {
  Case result = flags.direct;
  if (result.function_name.empty() && !compare) throw std::invalid_argument("no function is given: try -f spmm");
  if (result.function_name.empty()) result.function_name = "spmm";
  result.function = functions_by_name().at(result.function_name);
  result.distribution = compare ? Distribution::gaussian : Distribution::uniform;
  if (!flags.initialization.empty()) result.distribution = distributions_by_name().at(flags.initialization);
  result.tile_pruning = flags.prune_algorithm == 0;
  result.by_descriptor = flags.function_version == 2;
  result.verify = flags.verify != 0;
  result.roles.set(kOurs);
  for (const std::string& name : flags.contestants) result.roles.set(index_of(kRoleNames, name));

  Problem& problem = result.problem;
  if (problem.k % 4 != 0) throw std::invalid_argument("k is " + std::to_string(problem.k) + ", not a multiple of 4");
  problem.transpose_a = flags.transpose_a == "T";
  problem.transpose_b = flags.transpose_b == "T";
  resolve_types(flags, problem);
  resolve_storage(flags, flags.a, "a", problem, &Problem::a, &Problem::a_layout);
  resolve_storage(flags, flags.b, "b", problem, &Problem::b, &Problem::b_layout);
  resolve_storage(flags, flags.c, "c", problem, &Problem::c, &Problem::c_layout);
  resolve_storage(flags, flags.d, "d", problem, &Problem::d, &Problem::d_layout);
  MatrixFlags gate = flags.gate;
  gate.order = flags.d.order;
  resolve_storage(flags, gate, "gate", problem, &Problem::gate, &Problem::gate_layout);

  const auto scaling = [](const MatrixFlags& matrix) {
    return static_cast<Scaling>(index_of(kScalingNames, matrix.scale));
  };
  problem.scales = {scaling(flags.a), scaling(flags.b), scaling(flags.c), scaling(flags.d)};
  const auto kind = static_cast<Kind>(index_of(Activation::kNames, flags.activation));
  const bool scales = kind == Kind::gelu || kind == Kind::tanh;
  problem.activation = {kind, flags.activation_first.value_or(scales ? 1 : 0),
                        flags.activation_second.value_or(scales ? 1 : kInfinity)};
  return result;
}

}  // namespace clients
