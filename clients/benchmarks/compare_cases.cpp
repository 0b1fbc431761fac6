// Runs the contests in a worker process, and replaces it when a contestant kills it.
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <map>
#include <memory>
#include <span>
#include <system_error>
#include <utility>

#include "benchmarks/contest.hpp"
#include "benchmarks/modes.hpp"

namespace clients {
namespace {

// Memory that a worker writes and its parent reads. It lasts as long as the process.
template <class Value>
std::span<Value> shared_array(size_t count) {
  void* memory = mmap(nullptr, count * sizeof(Value), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  const std::span values(static_cast<Value*>(memory), count);
  std::ranges::uninitialized_value_construct(values);
  return values;
}

struct State {
  bool device_is_open = false;
  bool device_is_announced = false;
  size_t next_case = 0;
  Ledger ledger;

  void advance() {
    ++next_case;
    ledger.crashed.reset();
  }
};

void work(const Run& run, State& state, std::span<Standing> standings) {
  open_device(run.device);
  state.device_is_open = true;
  if (!std::exchange(state.device_is_announced, true)) std::cerr << device().summary() << '\n';
  ProgressReport progress;
  for (; state.next_case < run.cases.size(); state.advance()) {
    progress.at(state.next_case, run.cases.size());
    state.ledger.running = kOurs;
    state.ledger.running_configuration = -1;
    standings[state.next_case] = hold_contest(run.cases[state.next_case], state.ledger);
  }
}

// The parent never touches the GPU or starts a thread, so the fork is safe.
void run_worker(const Run& run, State& state, std::span<Standing> standings) {
  state.device_is_open = false;
  const pid_t worker = fork();
  if (worker < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (worker > 0) {
    int status = 0;
    waitpid(worker, &status, 0);
    // Whoever read the results has had enough.
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGPIPE) std::_Exit(EXIT_FAILURE);
    if (WIFSIGNALED(status)) std::cerr << "The worker ended with signal " << WTERMSIG(status) << ".\n";
    return;
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    work(run, state, standings);
  } catch (const std::exception& error) {
    std::cerr << error.what() << ".\n";
  }
  std::_Exit(EXIT_SUCCESS);
}

// Each fault rules something out, so the run always comes to an end.
void learn_from_fault(const Case& of_case, State& state) {
  Ledger& ledger = state.ledger;
  Ledger::PeerFaults& faults = ledger.faults_for(of_case.problem);
  std::cerr << "Case " << state.next_case + 1 << ", " << kRoleNames[ledger.running] << " failed: ";
  if (ledger.running == kOurs) {
    std::cerr << describe(of_case.problem) << '\n';
    state.advance();
  } else if (ledger.running == kCusparseltSearch && !faults.in_search) {
    std::cerr << "timing its configurations one by one instead.\n";
    faults.in_search = true;
  } else if (ledger.running_configuration >= 0) {
    std::cerr << "leaving out its configuration " << ledger.running_configuration << ".\n";
    faults.in_configurations.set(ledger.running_configuration);
  } else {
    std::cerr << "leaving it out.\n";
    ledger.crashed.set(ledger.running);
  }
}

void print_geometric_means(const Run& run, std::span<const Standing> standings) {
  std::map<std::pair<std::string, int>, std::vector<double>> ratios;
  for (size_t i = 0; i < standings.size(); ++i) {
    const std::string group = run.cases[i].group.empty() ? "all" : run.cases[i].group;
    for (int role = 0; role < kRoleCount; ++role) {
      if (standings[i].ratios[role] > 0) ratios[{group, role}].push_back(standings[i].ratios[role]);
    }
  }
  std::cerr.precision(3);
  for (const auto& [key, values] : ratios) {
    double logarithms = 0;
    for (const double value : values) logarithms += std::log(value);
    std::cerr << key.first << ": speed over " << kRoleNames[key.second] << ": geometric mean "
              << std::exp(logarithms / static_cast<double>(values.size())) << ", least " << std::ranges::min(values)
              << ", cases " << values.size() << '\n';
  }
}

}  // namespace

int compare_cases(const Run& run) {
  State& state = shared_array<State>(1).front();
  const std::span<Standing> standings = shared_array<Standing>(run.cases.size());
  while (state.next_case < run.cases.size()) {
    run_worker(run, state, standings);
    if (!state.device_is_open) return EXIT_FAILURE;
    if (state.next_case < run.cases.size()) learn_from_fault(run.cases[state.next_case], state);
  }
  print_geometric_means(run, standings);
  const auto failures = std::ranges::count(standings, false, &Standing::right);
  if (failures > 0) std::cerr << failures << " of " << standings.size() << " cases failed or gave a wrong result.\n";
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace clients
