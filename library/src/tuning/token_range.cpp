#include "tuning/token_range.hpp"

#include "core/error.hpp"
#include "tuning/saved.hpp"

namespace hipsparselt::tuning {

size_t RangeChoices::choose_all(const Device& device, const Problem& planned) {
  size_t workspace_bytes = 0;
  for (size_t index = 0; kTokenRangeMaxima[index] < planned.columns; ++index) {
    const Problem problem = with_token_count(planned, kTokenRangeMaxima[index]);
    try {
      const Saved saved = find_saved(device, problem);
      const Choice choice = saved.configuration.is_default() ? choose(device, problem, {}) : saved.choice;
      workspace_bytes = std::max(workspace_bytes, choice.estimate.workspace_bytes);
      if (std::max(choice.row, choice.split) > UINT8_MAX) continue;
      choices_[index] = {static_cast<uint8_t>(choice.row), static_cast<uint8_t>(choice.split)};
    } catch (const Error& error) {
      // cuSPARSELt rejects some token counts. That must fail the calls that have them, and not the plan.
      if (error.status() != Status::not_supported) throw;
    }
  }
  return workspace_bytes;
}

Choice RangeChoices::get_choice(const Device& device, const Problem& problem) const {
  const auto [row, split] = choices_[TokenRange(problem.columns).index];
  return split == 0 ? choose(device, problem, {}) : estimate_pair(device, problem, row, split);
}

}  // namespace hipsparselt::tuning
