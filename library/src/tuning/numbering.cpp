#include "tuning/numbering.hpp"

#include <algorithm>
#include <cstdint>

#include "core/empty.hpp"
#include "core/error.hpp"
#include "tuning/memo.hpp"

namespace hipsparselt::tuning {
namespace {

constexpr int kMaxExtraPairCount = 40;
// One in this many extra ids is reserved for pairs that a search without a workspace can time.
constexpr int kWorkspaceFreeDivisor = 4;

double get_seconds(const Choice& choice) { return choice.estimate.seconds; }

int get_extra_capacity(int kernel_count) {
  return std::clamp(kMaxConfigurationCount - 1 - kernel_count, 0, kMaxExtraPairCount);
}

Choice find_best_split(const Device& device, const Problem& problem, int row, int max_split) {
  Choice best = estimate_pair(device, problem, row, 1);
  for (int split = 2; split <= max_split; ++split) {
    best = std::ranges::min(best, estimate_pair(device, problem, row, split), {}, get_seconds);
  }
  return best;
}

// The size of NumberedPairs, without its estimates.
int count_pairs(const Device& device, const Problem& problem) {
  int kernel_count = 0;
  int64_t other_split_count = 0;
  for_each_accepting_row(device, problem, [&](int id, int /*row*/, int max_split) {
    kernel_count = id;
    other_split_count += max_split - 1;
    return true;
  });
  return kernel_count + static_cast<int>(std::min<int64_t>(other_split_count, get_extra_capacity(kernel_count)));
}

struct CountKey {
  const Device* device = nullptr;
  Problem problem;

  [[nodiscard]] uint64_t hash() const { return hash_words({hash_of(problem), reinterpret_cast<uintptr_t>(device)}); }
  bool operator==(const CountKey&) const = default;
};

int compute_configuration_count(const CountKey& key) {
  // The fewest output tiles leave the most compute units for splits.
  Problem smallest = key.problem;
  smallest.columns = smallest.batches = smallest.sparse.batches = 1;
  smallest.dense.batch = 0;
  smallest.fast_accumulation = is_fp8(smallest.sparse.type);
  int pair_count = count_pairs(*key.device, key.problem);
  try {
    pair_count = std::max(pair_count, count_pairs(*key.device, smallest));
  } catch (const Error& error) {
    if (error.status() != Status::not_supported) throw;
  }
  return 1 + pair_count;
}

}  // namespace

NumberedPairs::NumberedPairs(const Device& device, const Problem& problem) {
  for_each_accepting_row(device, problem, [&](int /*id*/, int row, int max_split) {
    pairs_[count_++] = find_best_split(device, problem, row, max_split);
    return count_ < std::ssize(pairs_);
  });
  if (count_ == 0) return;
  const int capacity = get_extra_capacity(count_);
  const int final_count = count_ + capacity;
  // A search normally has the workspace of the model's choice, so the pairs that fit in it come before the others.
  const size_t usual_workspace = std::ranges::min(get_pairs(), {}, get_seconds).estimate.workspace_bytes;
  append_best_pairs(device, problem, capacity / kWorkspaceFreeDivisor, 0);
  append_best_pairs(device, problem, final_count - count_, usual_workspace);
  append_best_pairs(device, problem, final_count - count_, kAnyWorkspace);
}

void NumberedPairs::append_best_pairs(const Device& device, const Problem& problem, int count, size_t workspace_limit) {
  if (count == 0) return;
  const std::span<const Choice> numbered = get_pairs();
  Choice* const first = pairs_.data() + count_;
  int size = 0;
  for_each_accepting_row(device, problem, [&](int /*id*/, int row, int max_split) {
    for (int split = 1; split <= max_split && max_split > 1; ++split) {
      const Choice pair = estimate_pair(device, problem, row, split);
      Choice* const position = std::ranges::upper_bound(first, first + size, get_seconds(pair), {}, get_seconds);
      if (pair.estimate.workspace_bytes > workspace_limit || position == first + count ||
          std::ranges::any_of(numbered, [&](const Choice& other) { return other.runs_as(pair); })) {
        continue;
      }
      size = std::min(size + 1, count);
      std::shift_right(position, first + size, 1);
      *position = pair;
    }
    return true;
  });
  count_ += size;
}

std::optional<Choice> find_numbered_pair(const Device& device, const Problem& problem, int id) {
  // A kernel's own id needs no ranking.
  std::optional<Choice> found;
  for_each_accepting_row(device, problem, [&](int kernel_id, int row, int max_split) {
    if (kernel_id == id) found = find_best_split(device, problem, row, max_split);
    return !found;
  });
  if (found) return found;
  const NumberedPairs numbered(device, problem);
  const std::span<const Choice> pairs = numbered.get_pairs();
  return id <= std::ssize(pairs) ? std::optional(pairs[id - 1]) : std::nullopt;
}

int count_configurations(const Device& device, const Problem& problem) {
  if (is_empty(problem)) return kMaxConfigurationCount;
  static constinit Memo<CountKey, int> memo;
  return memo.get_or_compute({&device, problem}, compute_configuration_count);
}

}  // namespace hipsparselt::tuning
