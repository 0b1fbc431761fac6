// The pair of kernel and split that each ALG_CONFIG_ID above 0 stands for. Nothing here allocates.
//   1 to R     the R kernels that accept the problem, each with its best modelled split
//   above R    the most promising of the other pairs
#pragma once

#include <array>
#include <optional>
#include <span>

#include "core/backend.hpp"
#include "core/problem.hpp"
#include "tuning/choice.hpp"

namespace hipsparselt::tuning {

// Configuration 0 included. Programs written for upstream expect fewer than 100.
inline constexpr int kMaxConfigurationCount = 99;

// The pairs of ids 1 and up.
class NumberedPairs {
 public:
  NumberedPairs(const Device& device, const Problem& problem);

  [[nodiscard]] std::span<const Choice> get_pairs() const { return std::span(pairs_).first(count_); }

 private:
  // Numbers up to `count` more pairs that need at most `workspace_limit`, in the order of their estimates.
  void append_best_pairs(const Device& device, const Problem& problem, int count, size_t workspace_limit);

  std::array<Choice, kMaxConfigurationCount - 1> pairs_;
  int count_ = 0;
};

// None if the id has no pair for this problem.
std::optional<Choice> find_numbered_pair(const Device& device, const Problem& problem, int id);

// ALG_CONFIG_MAX_ID. A framework stores one id with its weights and sets it at every token count, so this also covers
// the pairs that exist only with fewer columns or batches, or with fast accumulation.
int count_configurations(const Device& device, const Problem& problem);

}  // namespace hipsparselt::tuning
