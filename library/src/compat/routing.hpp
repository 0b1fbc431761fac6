// Who answers a program that was written for cuSPARSELt.
#pragma once

#include "compat/cusparselt.hpp"

namespace hipsparselt::compat {

// NVIDIA's library, or null if there is none. It touches no GPU.
const cusparselt::Calls* nvidias_calls();

// Ours or NVIDIA's, with cuSPARSELt's numbers either way. The first call decides for the process, since objects
// cannot pass from one library to the other.
const cusparselt::Calls& serving_calls();

}  // namespace hipsparselt::compat
