// The flags. A case file's keys are the same flags, and go through the same parser.
#include <hipsparselt/hipsparselt.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <map>
#include <utility>

#include "benchmarks/case_file.hpp"
#include "benchmarks/flags.hpp"

namespace clients {
namespace {

// The names stay out of the help's left column, which they would make too wide to read.
template <class Names, class... Filters>
CLI::Validator one_of(const Names& names, Filters... filters) {
  std::vector<std::string> list;
  for (const auto& name : names) {
    if constexpr (requires { name.first; }) {
      list.emplace_back(name.first);
    } else {
      list.emplace_back(name);
    }
  }
  return CLI::Validator(CLI::IsMember(list, filters...)).description("");
}

CLI::Validator between(int64_t least, int64_t most) { return CLI::Validator(CLI::Range(least, most)).description(""); }

void add_problem_options(CLI::App& app, Flags& flags) {
  Problem& problem = flags.direct.problem;
  const CLI::Validator positive = between(1, INT32_MAX);
  // As transforms, these replace the value with the listed spelling.
  const CLI::Validator type = one_of(types_by_name(), CLI::ignore_case);
  const CLI::Validator order = one_of(std::array{"C", "R"}, CLI::ignore_case);
  const CLI::Validator transpose = one_of(std::array{"N", "T"}, CLI::ignore_case);
  const CLI::Validator compute_type =
      one_of(std::array{"f32_r", "s", "f16_r", "h", "tf32_r", "tf32f_r", "i32_r"}, CLI::ignore_case);
  app.option_defaults()->group("The problem");
  app.add_option("-f,--function", flags.direct.function_name,
                 "spmm, prune, check, compress, decompress, export, import, prune_and_compress, from_csr, from_coo, "
                 "to_csr, plan or launch; also with _batched or _strided_batched")
      ->check(one_of(functions_by_name()));
  app.add_option("-m,--sizem", problem.m, "Rows of op(A) and D (128)")->check(positive);
  app.add_option("-n,--sizen", problem.n, "Columns of op(B) and D (128)")->check(positive);
  app.add_option("-k,--sizek", problem.k, "K, a multiple of 4 (128)")->check(positive);
  app.add_option("--batch_count,--batch", problem.batches, "(1)")->check(positive);
  app.add_flag("--sparse_b", problem.sparse_b, "B is the sparse operand");
  app.add_option("-r,--precision", flags.precision,
                 "f16_r (default), bf16_r, i8_r, f8_r, bf8_r, f8_fnuz_r, bf8_fnuz_r, f32_r; outputs also i32_r")
      ->transform(type);
  app.add_option("--compute_type", flags.compute_type,
                 "f32_r or s; also f16_r or h, or for f32 tf32_r and tf32f_r; i32_r for i8")
      ->transform(compute_type);
  app.add_option("--transposeA,--transA", flags.transpose_a, "N (default) or T")->transform(transpose);
  app.add_option("--transposeB,--transB", flags.transpose_b, "N (default) or T")->transform(transpose);
  app.add_option("--order", flags.order, "C (default) or R")->transform(order);
  for (const auto& [name, matrix] : {std::pair<std::string, MatrixFlags*>{"a", &flags.a},
                                     {"b", &flags.b},
                                     {"c", &flags.c},
                                     {"d", &flags.d},
                                     {"gate", &flags.gate}}) {
    app.add_option("--" + name + "_type", matrix->type, "(the precision)")->transform(type);
    app.add_option("--ld" + name.substr(0, 1), matrix->ld, "Leading dimension (-1: the least)")
        ->check(between(-1, UINT32_MAX));
    app.add_option("--stride_" + name, matrix->stride, "Batch stride (-1: the least; 0 broadcasts an input)")
        ->check(between(-1, INT64_MAX));
    if (name != "gate") app.add_option("--order_" + name, matrix->order, "(the order)")->transform(order);
  }
  app.add_flag("--any_stride", flags.any_stride, "Do not raise strides that are too small");
  app.add_option("--ld_padding", flags.ld_padding, "Add this to each leading dimension that is not given")
      ->check(between(0, INT32_MAX));
  app.add_flag("--misaligned", flags.direct.placement.misaligned, "Align pointers to their element and no more");
  app.add_flag("--HMM", flags.direct.placement.managed, "Use managed memory");
  app.add_option("--initialization", flags.initialization,
                 "hpl (default), gaussian (default with --compare), positive, rand_int or trig_float")
      ->check(one_of(distributions_by_name()));

  app.option_defaults()->group("The epilogue");
  app.add_option("--alpha", problem.alpha, "(1)");
  app.add_option("--beta", problem.beta, "(0)");
  app.add_flag("--alpha_vector_scaling", problem.alpha_vector, "One alpha for each row of D");
  app.add_flag("--beta_vector_scaling", problem.beta_vector, "One beta for each row of D");
  app.add_flag("--fast_accum", problem.fast_accumulation, "FP8 sums at the matrix instruction's own precision");
  const CLI::Validator scaling = one_of(kScalingNames);
  const CLI::Validator scalar = one_of(std::array{"none", "scalar"});
  app.add_option("--a_scale", flags.a.scale, "none (default), scalar, or vector: one for each row of D")
      ->check(scaling);
  app.add_option("--b_scale", flags.b.scale, "none (default), scalar, or vector: one for each column of D")
      ->check(scaling);
  app.add_option("--c_scale", flags.c.scale, "none (default) or scalar")->check(scalar);
  app.add_option("--d_scale", flags.d.scale, "none (default) or scalar")->check(scalar);
  app.add_flag("--scales_per_batch", problem.scales_per_batch, "Each batch has its own scales of A and B");
  app.add_flag("--bias_vector", flags.bias, "Add a bias");
  app.add_option("--bias_stride", problem.bias_stride, "(0: one bias for all batches)")->check(between(0, INT32_MAX));
  app.add_option("--bias_type", flags.bias_type, "(the library's default)")->transform(type);
  app.add_flag("--gate_residual", flags.gate_residual, "Apply a gate");
  app.add_option("--activation_type", flags.activation,
                 "none, relu, clippedrelu, gelu, abs, leakyrelu, sigmoid, tanh or silu")
      ->check(one_of(Activation::kNames));
  app.add_option("--activation_arg1", flags.activation_first,
                 "Threshold or slope (0); GELU's scale or the factor inside tanh (1)");
  app.add_option("--activation_arg2", flags.activation_second, "Upper bound (inf); the factor outside tanh (1)");
}

void add_method_options(CLI::App& app, Flags& flags) {
  Case& direct = flags.direct;
  const CLI::Validator positive = between(1, INT32_MAX);
  const CLI::Validator duration = CLI::Validator(CLI::Range(0.0, 3600.0)).description("");
  const CLI::Validator label(
      [](const std::string& text) {
        const bool plain = std::ranges::all_of(text, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
        return plain ? "" : "use only letters, digits and _";
      },
      "");
  app.option_defaults()->group("The run");
  app.add_option("-i,--iters", direct.iterations, "Timed calls (10)")->check(positive);
  app.add_option("-j,--cold_iters", direct.cold_iterations, "Calls before those (2)")->check(between(0, INT32_MAX));
  app.add_option("-v,--verify", flags.verify, "1 also prints the error against a reference on the host")
      ->check(between(0, 1));
  app.add_flag("--search", direct.search,
               "Search for the best configuration first, and save it in HIPSPARSELT_TUNING_FILE");
  app.add_option("--search_iters", direct.search_iterations, "(10)")->check(positive);
  app.add_option("--solution_index", direct.configuration, "The configuration (0: the model's choice)")
      ->check(between(0, 99));
  app.add_option("--split_k", direct.split, "Parts that the configuration cuts K into (1)")->check(positive);
  app.add_option("--prune_algo", flags.prune_algorithm, "0 for TILE, 1 for STRIP (default)")->check(between(0, 1));
  app.add_flag("--other_order", flags.direct.other_order, "decompress writes the order that its source did not have");
  app.add_option("--threshold", flags.direct.threshold, "to_csr leaves out magnitudes up to this (default 0)");
  app.add_option("--func_version", flags.function_version, "2 uses the functions that end in 2")->check(between(1, 2));
  for (const char* name : {"--algo", "--workspace"}) app.add_option(name)->description("Accepted; has no effect");
  app.add_flag("--c_noalias_d")->description("Accepted; has no effect");

  app.option_defaults()->group("With --compare");
  app.add_option(
         "--contestants", flags.contestants,
         "Beside ours: any of cusparselt, cusparselt_search, dense, copy (these four by default), search, plain")
      ->delimiter(',')
      ->check(one_of(kRoleNames));
  app.add_option("--seconds", direct.seconds, "Time for each contestant (by the method)")->check(duration);
  app.add_option("--time_scale", direct.time_scale, "Multiplies that time (1)")->check(duration);
  app.add_option("--rounds", direct.rounds, "Turns for each contestant, of which its best counts (GPU: 1, CPU: 3)")
      ->check(positive);
  app.add_flag("--interleave", direct.interleave, "Launch an unrelated small kernel after every call");
  app.add_flag("--each_configuration", direct.each_configuration, "Add a line for every promising kernel and split");
  app.add_option("--group", direct.group, "A label for the results")->check(label);
}

void add_sweep_options(CLI::App& app, SweepSettings& sweep) {
  app.option_defaults()->group("The sweep");
  CLI::Option* flag = app.add_flag("--sweep", sweep.is_wanted,
                                   "Rank every operation, type, layout and epilogue by its distance from the limit");
  app.add_option("--seed", sweep.seed, "For the shapes (a new one each time)")->needs(flag);
  app.add_option("--only", sweep.words, "Words that a case's name must have, such as: spmm bf16 large")->needs(flag);
  app.add_option("--deadline", sweep.deadline, "Seconds after which it ranks what it has")
      ->check(CLI::PositiveNumber)
      ->needs(flag);
}

// Turns settings into a case.
class CaseParser {
 public:
  CaseParser() {
    app_.set_help_flag();
    add_problem_options(app_, flags_);
    add_method_options(app_, flags_);
  }

  // Upstream's files write the sizes in capitals.
  [[nodiscard]] std::string long_name(const std::string& key) const {
    const CLI::Option* option =
        app_.get_option_no_throw(key.size() == 1 ? CLI::detail::to_lower("-" + key) : "--" + key);
    if (option == nullptr) throw std::invalid_argument("there is no setting called '" + key + "'");
    return option->get_name();
  }

  void apply(const std::string& name, const std::string& value) {
    if (value.empty()) throw std::invalid_argument(name + " has no value");
    app_.parse(std::vector<std::string>{name + "=" + value});
  }

  [[nodiscard]] bool has(const std::string& name) const { return app_.get_option_no_throw(name) != nullptr; }

  Case finish(bool compare) { return resolve(std::exchange(flags_, {}), compare); }

 private:
  CLI::App app_;
  Flags flags_;
};

// The command line overrides the file, and cases that become equal that way run once.
std::vector<Case> cases_in_file(const std::string& path, const CLI::App& command_line, bool compare) {
  CaseParser parser;
  std::map<std::string, std::string> overrides;
  for (const CLI::Option* option : command_line.get_options()) {
    if (option->count() > 0 && parser.has(option->get_name()))
      overrides[option->get_name()] = CLI::detail::join(option->results());
  }
  std::vector<Case> cases;
  using Values = std::map<std::string, std::string>;
  std::map<Values, Values> file_values_by_result;
  int duplicate_count = 0;
  for (const FileCase& entry : read_case_file(path)) {
    int line = entry.line;
    try {
      Values values;
      for (const Setting& setting : entry.settings) {
        line = setting.line;
        const std::string name = parser.long_name(setting.key);
        if (const auto [earlier, is_new] = values.emplace(name, setting.value); !is_new) {
          throw std::invalid_argument(name + " is given twice in one case, as " + earlier->second + " and as " +
                                      setting.value);
        }
        parser.apply(name, setting.value);
      }
      const Values file_values = values;
      line = entry.line;
      for (const auto& [name, value] : overrides) parser.apply(name, values[name] = value);
      Case parsed = parser.finish(compare);
      if (file_values_by_result.emplace(values, file_values).first->second == file_values) {
        cases.push_back(std::move(parsed));
      } else {
        ++duplicate_count;
      }
    } catch (const std::exception& error) {
      fail_at(path, line, error.what());
    }
  }
  if (duplicate_count > 0) {
    std::cerr << path << ": skipping " << duplicate_count << " cases that the command line's flags made duplicates.\n";
  }
  return cases;
}

}  // namespace

std::optional<Run> parse_command_line(int argc, char** argv) {
  CLI::App app("Times the library's calls, and with --compare its peers' too. Results go to stdout as CSV.",
               "hipsparselt-bench");
  Run run;
  Flags flags;
  std::vector<std::string> files;
  std::string filter;
  app.set_version_flag("--version", "hipSPARSELt " + std::to_string(hipsparseltVersionMajor) + "." +
                                        std::to_string(hipsparseltVersionMinor) + "." +
                                        std::to_string(hipsparseltVersionPatch));
  app.add_flag("--compare", run.compare, "Time cold, verified calls beside the other libraries that are installed");
  app.add_option("--yaml,--data", files, "Case files. Flags given here override theirs")->check(CLI::ExistingFile);
  app.add_option("--function_filter", filter, "Run only the cases whose function contains this");
  app.add_flag("--log_function_name", run.log_function_name, "Start each line with the function");
  app.add_option("--device", run.device, "(0)")->check(between(0, INT32_MAX));
  add_problem_options(app, flags);
  add_method_options(app, flags);
  add_sweep_options(app, run.sweep);
  try {
    if (argc == 1) throw CLI::CallForHelp();
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  }
  if (run.sweep.is_wanted) {
    for (const CLI::Option* option : app.parse_order()) {
      if (option->get_group() != "The sweep" && option->get_name() != "--device")
        throw std::invalid_argument("the sweep makes its own cases, so " + option->get_name() + " does not apply");
    }
    return run;
  }
  if (files.empty()) run.cases = {resolve(flags, run.compare)};
  for (const std::string& path : files) {
    for (Case& one : cases_in_file(path, app, run.compare)) run.cases.push_back(std::move(one));
  }
  std::erase_if(run.cases, [&](const Case& one) { return one.function_name.find(filter) == std::string::npos; });
  if (run.cases.empty()) throw std::invalid_argument("no case's function contains '" + filter + "'");
  return run;
}

}  // namespace clients
