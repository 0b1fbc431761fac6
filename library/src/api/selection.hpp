// What a hipsparseLtMatmulAlgSelection_t holds.
#pragma once

#include "api/opaque.hpp"
#include "core/backend.hpp"
#include "core/problem.hpp"
#include "tuning/choice.hpp"

namespace hipsparselt::api {

struct Selection {
  static constexpr Mark kMark = 0xd24a'91c7'5e03'b604;
  static constexpr const char* kName = "the algorithm selection";

  // What the configurations are counted for. Most programs never ask, so they are counted on demand.
  const Device* device = nullptr;
  Problem problem;

  tuning::Configuration configuration{};
  int search_iterations = 10;
  int split_k_mode = HIPSPARSELT_SPLIT_K_MODE_ONE_KERNEL;
  int split_k_buffers = 0;
};

}  // namespace hipsparselt::api
