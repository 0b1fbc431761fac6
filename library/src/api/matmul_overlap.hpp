// What a matmul writes, D and the workspace, may not overlap anything else that it uses.
#pragma once

#include <cstddef>

#include "api/plan.hpp"
#include "core/backend.hpp"

namespace hipsparselt::api {

// Throws invalid_value, naming both operands. D may be the same matrix as C or the gate.
void require_disjoint_operands(const Plan& plan, const Product& product, size_t workspace_bytes);

}  // namespace hipsparselt::api
