// The build tries this to learn whether a compiler knows a chip's builtins and can link its code.
#include "backends/amd/kernels/chip.hpp"

HSL_KERNEL(hipsparselt::amd::kThreads) void probe() { hipsparselt::amd::barrier(); }
