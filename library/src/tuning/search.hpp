// Finds the fastest configuration by timing those that the model thinks likely.
#pragma once

#include <cstddef>
#include <vector>

#include "core/backend.hpp"
#include "tuning/choice.hpp"

namespace hipsparselt::tuning {

struct Trial {
  Configuration configuration;
  Choice choice;
  double seconds = 0;
};

// What a search needs from its plan. Sizes are in bytes.
struct SearchSpace {
  // These two number the configurations. The search may run on a partition, and with less aligned pointers.
  const Device& device;
  const Problem& problem;
  bool includes_configuration_zero = true;  // as the name of the model's choice
  size_t workspace_limit = 0;
  size_t min_reported_workspace = 0;  // under any configuration
};

struct SearchResult {
  Configuration winner;
  std::vector<Trial> trials;  // none where there was nothing to choose between
};

// Times numbered pairs only, so the winner's id alone reproduces it. Leaves the product's inputs as they were, and D
// undefined unless it is one of them.
SearchResult search(const SearchSpace& space, const Device& device, const Product& product, int iterations);

}  // namespace hipsparselt::tuning
