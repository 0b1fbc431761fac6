// The allocations that kernels and copies may reach.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

namespace emulator {

struct Allocation {
  static constexpr int kEveryDevice = -1;  // managed or pinned memory

  uintptr_t start = 0;
  size_t bytes = 0;
  int device = kEveryDevice;

  [[nodiscard]] bool holds(uintptr_t address, size_t count) const {
    return address - start < bytes && count <= bytes - (address - start);
  }
};

class Memory {
 public:
  // The contents are arbitrary, and in practice NaN for every floating-point type but FNUZ.
  void* allocate(size_t bytes, int device);
  void release(void* memory);
  // The allocation with that first byte, or null.
  [[nodiscard]] const Allocation* find(uintptr_t address) const;

 private:
  std::map<uintptr_t, Allocation> allocations_;
};

}  // namespace emulator
