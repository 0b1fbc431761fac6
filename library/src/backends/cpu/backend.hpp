// The CPU backend: host pointers, the plain format, and calls that return when the work is done.
#pragma once

#include "core/backend.hpp"

namespace hipsparselt::cpu {

extern const Backend kBackend;

}  // namespace hipsparselt::cpu
