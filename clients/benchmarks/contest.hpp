// The comparison of one case.
#pragma once

#include <array>
#include <bitset>

#include "benchmarks/case.hpp"

namespace clients {

// A kernel's fault leaves a process unable to use the GPU, so the contests run in a worker that can be replaced. This
// is what outlives a worker: who was running, and what has been learnt from earlier faults.
struct Ledger {
  static constexpr int kMostPeerConfigurations = 256;
  struct PeerFaults {
    bool in_search = false;
    std::bitset<kMostPeerConfigurations> in_configurations;
  };

  // cuSPARSELt has other kernels for each type and layout.
  PeerFaults& faults_for(const Problem& problem);

  Role running = kOurs;
  int running_configuration = -1;
  std::bitset<kRoleCount> crashed;  // in the current case
  bool header_is_printed = false;
  std::array<PeerFaults, 16 * kTypes.size()> peer_faults;
};

// Our speed over each contestant's, or 0 where it has no time.
using Ratios = std::array<double, kRoleCount>;

struct Standing {
  bool right = false;
  Ratios ratios{};
};

// Prints the case's line.
Standing hold_contest(const Case& of_case, Ledger& ledger);

}  // namespace clients
