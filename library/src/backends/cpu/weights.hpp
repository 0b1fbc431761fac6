// Prune, check and compress for whole matrices, on as many threads as they are worth.
#pragma once

#include "backends/cpu/weight_routines.hpp"
#include "core/backend.hpp"

namespace hipsparselt::cpu {

// Of the instruction set that the processor and HIPSPARSELT_CPU_ISA allow.
const WeightRoutines& weight_routines(Type type);

void prune(const Weights& weights, PruneRule rule, const void* in, void* out);
bool is_pruned(const Weights& weights, const void* in);
// Throws invalid_value, before it writes, if the only two non-zeros of an f32 group share a pair.
void compress(const Weights& weights, const void* in, void* compressed);

}  // namespace hipsparselt::cpu
