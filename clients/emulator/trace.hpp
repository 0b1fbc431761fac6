// Counts what a launch would cost the hardware: LDS cycles with their bank conflicts, and cache lines through L1.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <ostream>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "emulator/chip.hpp"
#include "emulator/memory.hpp"

namespace emulator {

class Trace {
 public:
  struct Access {
    const void* site;  // in the kernel's code
    uintptr_t address;
    size_t bytes;
    bool writes;
    const Allocation* allocation;  // null for LDS
  };

  explicit Trace(const Chip& chip) : chip_(chip) {}

  // Each workgroup starts with a cold L1.
  void start_workgroup();
  // The lanes of a wave run one after another. Their n-th accesses from one site make one instruction.
  void record(int lane, const Access& access);
  void wave_stopped();
  void count_matrix_instruction() { ++counts_["matrix_instructions"]; }
  // One line of JSON.
  void write(std::ostream& out, std::string_view kernel, size_t workgroups) const;

 private:
  struct Instruction {
    Access access;
    uint64_t active_lanes = 0;
    std::array<uintptr_t, kMostLanes> addresses{};
  };
  struct Site {
    std::array<size_t, kMostLanes> visits{};
    std::vector<size_t> instructions;
  };

  void count_lds(const Instruction& instruction);
  void count_global(const Instruction& instruction);
  bool is_cached(uintptr_t line);

  const Chip& chip_;
  std::unordered_map<const void*, Site> sites_;
  std::vector<Instruction> instructions_;
  std::list<uintptr_t> cached_lines_;  // most recently used first
  std::unordered_map<uintptr_t, std::list<uintptr_t>::iterator> cache_index_;
  std::map<std::string_view, size_t> counts_;
  std::map<size_t, size_t> fetched_bytes_;  // by the size of the allocation
};

}  // namespace emulator
