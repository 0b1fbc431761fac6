#include "tuning/search.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "tuning/numbering.hpp"
#include "tuning/stopwatch.hpp"

namespace hipsparselt::tuning {
namespace {

// Candidates are those whose estimate is within this factor of the best.
constexpr double kModelTolerance = 2.5;
constexpr size_t kMostCandidates = 40;
// One timing can be off by this factor, so the leaders within it are timed again.
constexpr double kTimingTolerance = 1.15;
constexpr size_t kMostChallengers = 4;
constexpr int kFinalRounds = 5;
// What a challenger must gain to replace the model's choice.
constexpr double kMeasurableGain = 1.02;

// Best estimate first, which makes the first the model's choice for this call.
std::vector<Trial> find_candidates(const SearchSpace& space, const Device& device, const Product& product) {
  std::vector<Trial> trials;
  const Choice model_choice = choose_within(device, product.problem, space.workspace_limit);
  if (space.includes_configuration_zero) trials.push_back({{}, model_choice});
  const NumberedPairs numbered(space.device, space.problem);
  int id = 0;
  for (const Choice& planned : numbered.get_pairs()) {
    ++id;
    const Kernel& kernel = kernel_of(device, product.problem, planned);
    if (space.includes_configuration_zero && planned.runs_as(model_choice)) continue;
    if (planned.split > device.max_split(kernel, product.problem)) continue;
    const Estimate estimate = device.estimate(kernel, product.problem, planned.split);
    // A plan that replays the id reports what the planned problem needs, so that must do for these pointers too.
    const size_t replay_workspace = larger(planned.estimate.workspace_bytes, space.min_reported_workspace);
    if (planned.estimate.workspace_bytes <= space.workspace_limit &&
        estimate.workspace_bytes <= smaller(replay_workspace, space.workspace_limit)) {
      trials.push_back({{id}, {planned.row, planned.split, estimate}});
    }
  }
  const auto modelled = [](const Trial& trial) { return trial.choice.estimate.seconds; };
  std::ranges::stable_sort(trials, {}, modelled);
  trials.resize(std::min(trials.size(), kMostCandidates));
  while (!trials.empty() && modelled(trials.back()) > kModelTolerance * modelled(trials.front())) trials.pop_back();
  return trials;
}

// The incumbent, then the challengers that are fastest or within noise of it.
std::vector<Trial*> find_finalists(std::vector<Trial>& trials) {
  std::vector<Trial*> finalists;
  finalists.reserve(trials.size());
  for (Trial& trial : trials) finalists.push_back(&trial);
  std::ranges::sort(finalists.begin() + 1, finalists.end(), {}, &Trial::seconds);
  finalists.resize(std::min(finalists.size(), 1 + kMostChallengers));
  const double fastest = std::ranges::min(trials, {}, &Trial::seconds).seconds;
  finalists.erase(std::remove_if(finalists.begin() + 1, finalists.end(),
                                 [&](const Trial* trial) { return trial->seconds > kTimingTolerance * fastest; }),
                  finalists.end());
  return finalists;
}

// The finalists take turns, and turns to go first, so that a drifting clock favours none. Each keeps its median.
void hold_final(Stopwatch& stopwatch, std::span<Trial* const> finalists, int iterations) {
  std::vector<std::array<double, kFinalRounds>> seconds(finalists.size());
  for (int round = 0; round < kFinalRounds; ++round) {
    for (size_t turn = 0; turn < finalists.size(); ++turn) {
      const size_t at = (turn + round) % finalists.size();
      seconds[at][round] = stopwatch.seconds(finalists[at]->choice, iterations);
    }
  }
  for (size_t at = 0; at < finalists.size(); ++at) {
    std::ranges::sort(seconds[at]);
    finalists[at]->seconds = seconds[at][kFinalRounds / 2];
  }
}

const Trial& race(Stopwatch& stopwatch, std::vector<Trial>& trials, int iterations) {
  for (const Trial& trial : trials) stopwatch.warm_up(trial.choice);
  for (Trial& trial : trials) trial.seconds = stopwatch.seconds(trial.choice, iterations);
  const std::vector<Trial*> finalists = find_finalists(trials);
  if (finalists.size() > 1) hold_final(stopwatch, finalists, iterations);
  const Trial& incumbent = trials.front();
  const Trial& fastest = *std::ranges::min(finalists, {}, &Trial::seconds);
  return fastest.seconds * kMeasurableGain < incumbent.seconds ? fastest : incumbent;
}

}  // namespace

SearchResult search(const SearchSpace& space, const Device& device, const Product& product, int iterations) {
  std::vector<Trial> trials = find_candidates(space, device, product);
  if (trials.size() <= 1) return {trials.empty() ? Configuration{} : trials.front().configuration, {}};
  Stopwatch stopwatch(device, product);
  const Configuration winner = race(stopwatch, trials, iterations).configuration;
  return {winner, std::move(trials)};
}

}  // namespace hipsparselt::tuning
