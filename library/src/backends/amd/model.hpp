// The chips, the kernel rows, and how long a row takes on a chip. The figures are AMD's or follow from them; none has
// been measured with these kernels.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "backends/amd/launch.hpp"
#include "core/backend.hpp"

namespace hipsparselt::amd {

// Rates are for one compute unit, so that they also fit a chip that is partitioned or has some disabled.
struct Chip {
  std::string_view arch;
  int lanes;
  bool has_fnuz_fp8;
  double sustained_hertz;
  int block_step_cycles;  // a SIMD's time for one step of a 16 x 16 block
  int lds_read_bytes_per_cycle;
  double memory_bytes_per_second;
  size_t last_level_cache_bytes;
};

inline constexpr std::array kChips = {
    Chip{"gfx942", 64, true, 1.5e9, 32, 128, 4.0e12 / 304, size_t{256} << 20},
    Chip{"gfx950", 64, false, 1.7e9, 16, 256, 6.4e12 / 256, size_t{256} << 20},
    Chip{"gfx1200", 32, false, 2.5e9, 32, 128, 0.30e12 / 16, size_t{32} << 20},
    Chip{"gfx1201", 32, false, 2.5e9, 32, 128, 0.61e12 / 32, size_t{64} << 20},
};

inline constexpr double kLaunchSeconds = 1.9e-6;

struct Row {
  const char* name;
  TileShape shape;
  Order value_order;
  Order dense_order;
};

#define HSL_ROW(type, name, shape, value_order, dense_order) Row{#name, shape, Order::value_order, Order::dense_order},
inline constexpr std::array kRows = {HSL_AMD_KERNELS(HSL_ROW, any)};
#undef HSL_ROW

// How a row cuts a problem.
struct Division {
  Division(const TileShape& shape, const Problem& problem);
  // Shortens the tiles to bring in the compute units that the last turn would leave idle.
  Division(const TileShape& shape, const Problem& problem, int split, int compute_units);

  // In one batch.
  [[nodiscard]] int64_t tiles() const { return tiles_down * tiles_across; }

  int tile_rows;
  int64_t tiles_down;
  int64_t tiles_across;
  int steps;
  int rounds;
};

inline bool is_depth_contiguous(const Strides& dense) { return dense.row == 1; }

int max_split(const Row& row, const Problem& problem);
Estimate estimate(const Chip& chip, int compute_units, const Row& row, const Problem& problem, int split);
// Dense operations that the matrix instructions can do, for elements of that many bytes.
double operations_per_second(const Chip& chip, int compute_units, int element_bytes);

// A split product's partial sums start at this alignment within the workspace.
inline constexpr size_t kWorkspaceAlignment = kCacheLineBytes;

}  // namespace hipsparselt::amd
