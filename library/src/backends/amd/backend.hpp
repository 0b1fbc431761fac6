// The AMD backend: sparse matrix instructions on gfx942, gfx950, gfx1200 and gfx1201.
#pragma once

#include "core/backend.hpp"

namespace hipsparselt::amd {

extern const Backend kBackend;

}  // namespace hipsparselt::amd
