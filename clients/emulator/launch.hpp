// Runs a kernel, one workgroup at a time, with a fibre for each lane.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "emulator/chip.hpp"
#include "emulator/code_object.hpp"
#include "emulator/memory.hpp"

namespace emulator {

inline constexpr size_t kMostArgumentBytes = 1024;

struct Launch {
  const Chip* chip;
  const Kernel* kernel;
  std::array<unsigned, 3> grid;
  unsigned threads;
  // A kernel takes one struct. Any that is too large for registers is passed as this one is, on the stack.
  struct alignas(16) Argument {
    std::array<std::byte, kMostArgumentBytes> bytes;
  } argument;
};

// Throws at the kernel's first fault. One launch runs at a time.
void run(const Launch& launch, const Memory& memory);

}  // namespace emulator
