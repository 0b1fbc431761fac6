// The sparse matrix instructions: D (16 x 16) += A (16 x k, 2:4 along k) x B (k x 16).
#pragma once

#include <span>

#include "emulator/chip.hpp"
#include "emulator/lane.hpp"

namespace emulator {

// Throws if the instruction has no such index set, or if a group's positions do not ascend.
void execute(const Chip& chip, const MatrixInstruction& instruction, std::span<MatrixRegisters> lanes);

}  // namespace emulator
