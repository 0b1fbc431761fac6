// Validates the arguments of one matmul call, and binds them to its plan.
#pragma once

#include "api/plan.hpp"
#include "core/backend.hpp"
#include "hipsparselt/hipsparselt-ext.h"

namespace hipsparselt::api {

using Arguments = hipsparseLtExtMatmulArguments_t;

// Checks structSize and tokenCount, and fills in the defaults of alpha, beta and C.
Arguments load_arguments(const Plan& plan, const Arguments* arguments);

// For a D that is not empty.
Product bind_arguments(const Plan& plan, const Arguments& arguments);

}  // namespace hipsparselt::api
