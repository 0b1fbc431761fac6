// The devices that the emulator can be.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace emulator {

struct Chip {
  std::string_view arch;
  std::string_view features;  // as HIP appends them to the architecture
  std::string_view kernels;   // the architecture whose host build of the kernels it runs
  uint8_t elf_machine;        // the low byte of a code object's flags
  int major;
  int minor;
  int lanes;
  int compute_units;
  int lds_bytes;
  int lds_read_banks;
  bool has_fnuz_fp8;
};

inline constexpr std::array kChips = {
    Chip{"gfx942", ":sramecc+:xnack-", "gfx942", 0x4c, 9, 4, 64, 304, 65536, 32, true},
    Chip{"gfx950", ":sramecc+:xnack-", "gfx950", 0x4f, 9, 5, 64, 256, 163840, 64, false},
    Chip{"gfx1200", "", "gfx1201", 0x48, 12, 0, 32, 16, 65536, 32, false},
    Chip{"gfx1201", "", "gfx1201", 0x4e, 12, 0, 32, 32, 65536, 32, false},
    Chip{"gfx90a", ":sramecc+:xnack-", "gfx90a", 0x3f, 9, 0, 64, 104, 65536, 32, false},
};

inline constexpr int kMostLanes = 64;
inline constexpr int kMostThreads = 1024;

}  // namespace emulator
