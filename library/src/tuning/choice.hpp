// Which of a device's kernels runs a problem, by the backend's model of the hardware. Nothing here allocates, but for
// the text that describes a choice.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "core/backend.hpp"
#include "core/problem.hpp"

namespace hipsparselt::tuning {

// What the caller asks for: ALG_CONFIG_ID and SPLIT_K.
//   id 0    the row and split with the least estimate. A split above 1 is honoured as far as any row can.
//   id i    the pair that numbering.hpp gives it. A split that is set replaces the pair's, as far as its row can.
struct Configuration {
  static constexpr int kUnsetSplit = 0;

  int id = 0;
  int split = kUnsetSplit;

  // Programs write back the split of 1 that they read for id 0.
  [[nodiscard]] bool is_default() const { return id == 0 && split <= 1; }
  bool operator==(const Configuration&) const = default;
};

// What runs.
struct Choice {
  int row = 0;  // in Device::kernels, so it holds on every device of the arch
  int split = 0;
  Estimate estimate;

  [[nodiscard]] bool runs_as(const Choice& other) const { return row == other.row && split == other.split; }
};

inline constexpr size_t kAnyWorkspace = SIZE_MAX;

// Calls visit(id, row, max_split) for each row that accepts the problem, until it returns false.
template <class Visit>
void for_each_accepting_row(const Device& device, const Problem& problem, const Visit& visit) {
  int id = 0;
  int row = 0;
  for (const Kernel& kernel : device.kernels(problem.sparse.type)) {
    const int max_split = device.max_split(kernel, problem);
    if (max_split > 0 && !visit(++id, row, max_split)) return;
    ++row;
  }
}

inline const Kernel& kernel_of(const Device& device, const Problem& problem, const Choice& choice) {
  return device.kernels(problem.sparse.type)[choice.row];
}

inline Choice estimate_pair(const Device& device, const Problem& problem, int row, int split) {
  return {row, split, device.estimate(device.kernels(problem.sparse.type)[row], problem, split)};
}

// Throws not_supported if no row accepts the problem.
void require_kernel(const Device& device, const Problem& problem);

// Falls back on configuration 0 where the one asked for does not exist for this problem. An empty problem has no
// kernel.
Choice choose(const Device& device, const Problem& problem, Configuration configuration);
// The model's choice among the pairs that need at most `workspace_limit`.
Choice choose_within(const Device& device, const Problem& problem, size_t workspace_limit);

// For a call that differs from its plan in alignment, workspace or device. A kernel that the caller named stays if it
// can.
Choice choose_again(const Device& device, const Problem& problem, Configuration configuration, const Choice& planned,
                    size_t workspace_limit);

// Applies the choice for a token range to a problem with fewer tokens. It costs one estimate if the kernel accepts
// that.
Choice adapt_choice(const Device& device, const Problem& problem, const Choice& choice, size_t workspace_limit);

// For the log.
std::string describe(const SparseShape& shape);
std::string describe(const Problem& problem);
std::string describe(const Device& device, const Problem& problem, const Choice& choice);
std::string describe_seconds(double seconds);

}  // namespace hipsparselt::tuning
