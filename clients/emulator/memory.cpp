#include "emulator/memory.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <iterator>

#include "emulator/error.hpp"

namespace emulator {

void* Memory::allocate(size_t bytes, int device) {
  // The gap after each allocation keeps an overrun from landing in the next one.
  constexpr size_t kAlignment = 256;
  constexpr size_t kGap = 4096;
  // A huge allocation stays untouched, so that it costs nothing until it is used.
  constexpr size_t kMostFilled = size_t{1} << 26;
  if (bytes == 0) return nullptr;
  void* memory = nullptr;
  require(bytes < SIZE_MAX / 2 && posix_memalign(&memory, kAlignment, bytes + kGap) == 0, hipErrorOutOfMemory,
          "out of memory");
  std::memset(memory, 0xff, std::min(bytes, kMostFilled));
  const auto start = reinterpret_cast<uintptr_t>(memory);
  allocations_[start] = {start, bytes, device};
  return memory;
}

void Memory::release(void* memory) {
  if (memory == nullptr) return;
  require(allocations_.erase(reinterpret_cast<uintptr_t>(memory)) == 1, hipErrorInvalidValue, "it is no allocation");
  std::free(memory);
}

const Allocation* Memory::find(uintptr_t address) const {
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return nullptr;
  const Allocation& before = std::prev(after)->second;
  return before.holds(address, 1) ? &before : nullptr;
}

}  // namespace emulator
