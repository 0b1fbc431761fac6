#include "tuning/choice.hpp"

#include <algorithm>
#include <cstdio>
#include <optional>
#include <span>

#include "core/empty.hpp"
#include "core/error.hpp"
#include "tuning/memo.hpp"
#include "tuning/numbering.hpp"

namespace hipsparselt::tuning {
namespace {

struct ChoiceKey {
  const Device* device = nullptr;
  Problem problem;
  Configuration configuration;
  size_t workspace_limit = kAnyWorkspace;  // for id 0

  [[nodiscard]] uint64_t hash() const {
    return hash_words({hash_of(problem), reinterpret_cast<uintptr_t>(device) + workspace_limit,
                       pack_word(configuration.id, configuration.split)});
  }
  bool operator==(const ChoiceKey&) const = default;
};

[[noreturn]] void fail_no_kernel(const Device& device, const Problem& problem) {
  fail(Status::not_supported, device.info().arch, " has no kernel for ", describe(problem));
}

Choice least_estimate(const ChoiceKey& key, int requested_split) {
  const Device& device = *key.device;
  const std::span<const Kernel> kernels = device.kernels(key.problem.sparse.type);
  const bool hinted = requested_split > 1;
  Choice best;
  for_each_accepting_row(device, key.problem, [&](int /*id*/, int row, int max_split) {
    for (int split = 1; split <= (hinted ? std::min(requested_split, max_split) : max_split); ++split) {
      const Estimate estimate = device.estimate(kernels[row], key.problem, split);
      if (estimate.workspace_bytes > key.workspace_limit) continue;
      const bool better = hinted && split != best.split ? split > best.split : estimate.seconds < best.estimate.seconds;
      if (best.split == 0 || better) best = {row, split, estimate};
    }
    return true;
  });
  if (best.split == 0) fail_no_kernel(device, key.problem);
  return best;
}

// None if the row does not accept the problem.
std::optional<Choice> try_row(const Device& device, const Problem& problem, int row, int requested_split) {
  const Kernel& kernel = device.kernels(problem.sparse.type)[row];
  const int split = std::min(requested_split, device.max_split(kernel, problem));
  if (split == 0) return std::nullopt;
  return estimate_pair(device, problem, row, split);
}

Choice compute_choice(const ChoiceKey& key) {
  const auto [id, split] = key.configuration;
  if (id == 0) return least_estimate(key, split);
  const std::optional<Choice> pair = find_numbered_pair(*key.device, key.problem, id);
  if (!pair) return least_estimate(key, 1);
  return split == Configuration::kUnsetSplit ? *pair : *try_row(*key.device, key.problem, pair->row, split);
}

Choice get_choice(const ChoiceKey& key) {
  static constinit Memo<ChoiceKey, Choice> memo;
  return memo.get_or_compute(key, compute_choice);
}

}  // namespace

void require_kernel(const Device& device, const Problem& problem) {
  const auto accepts = [&](const Kernel& kernel) { return device.max_split(kernel, problem) > 0; };
  if (std::ranges::none_of(device.kernels(problem.sparse.type), accepts)) fail_no_kernel(device, problem);
}

Choice choose(const Device& device, const Problem& problem, Configuration configuration) {
  return is_empty(problem) ? Choice{.split = 1, .estimate = {}} : get_choice({&device, problem, configuration});
}

Choice choose_within(const Device& device, const Problem& problem, size_t workspace_limit) {
  return get_choice({&device, problem, {}, workspace_limit});
}

Choice choose_again(const Device& device, const Problem& problem, Configuration configuration, const Choice& planned,
                    size_t workspace_limit) {
  if (configuration.id == 0) return get_choice({&device, problem, configuration, workspace_limit});
  // A split that came with the id may shrink to keep the kernel.
  const int min_split = configuration.split == Configuration::kUnsetSplit ? 1 : planned.split;
  for (int split = planned.split; split >= min_split; --split) {
    const std::optional<Choice> kept = try_row(device, problem, planned.row, split);
    if (kept && kept->estimate.workspace_bytes <= workspace_limit) return *kept;
  }
  return choose_within(device, problem, workspace_limit);
}

Choice adapt_choice(const Device& device, const Problem& problem, const Choice& choice, size_t workspace_limit) {
  const std::optional<Choice> kept = try_row(device, problem, choice.row, choice.split);
  return kept && kept->estimate.workspace_bytes <= workspace_limit ? *kept
                                                                   : choose_within(device, problem, workspace_limit);
}

std::string describe(const SparseShape& shape) {
  return concat("sparse ", shape.rows, " x ", shape.depth, " ", shape.type);
}

std::string describe(const Problem& problem) {
  return concat(describe(problem.sparse), " times ", problem.sparse.depth, " x ", problem.columns,
                problem.dense_type != problem.sparse.type ? concat(" ", problem.dense_type) : "", " (strides ",
                problem.dense.row, ", ", problem.dense.column, ") to ", problem.output_type,
                problem.batches > 1 ? concat(" in ", problem.batches, " batches") : "");
}

std::string describe(const Device& device, const Problem& problem, const Choice& choice) {
  if (is_empty(problem)) return "no kernel";
  return concat(kernel_of(device, problem, choice).name, ", split ", choice.split, ", modelled ",
                describe_seconds(choice.estimate.seconds));
}

std::string describe_seconds(double seconds) {
  char text[32];
  std::snprintf(text, sizeof text, "%.2f us", seconds * 1e6);
  return text;
}

}  // namespace hipsparselt::tuning
