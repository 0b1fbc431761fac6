// One module of product kernels, for the input type HSL_INPUT and its like, with HSL_TRANSPOSING and HSL_PROMOTES each
// 0 or 1. The host finds them by name.
#include "backends/hopper/kernels/spmm.cuh"

namespace hipsparselt::hopper {

inline constexpr Type kInput = Type::HSL_INPUT;

template <int Warpgroups, int Blocks, int Columns, bool Skewed>
inline constexpr TileShape kTile{bytes_of(kInput),     Warpgroups, Blocks,           Columns,
                                 HSL_TRANSPOSING != 0, Skewed,     HSL_PROMOTES != 0};

// The kernel of a tile that has no registers for promotion is empty, and never launched.
template <TileShape Tile>
HSL_DEVICE void run_if_supported(const SpmmArguments& arguments) {
  if constexpr (!Tile.promotes || Tile.can_promote()) spmm<kInput, Tile>(arguments);
}

#define HSL_JOIN(a, b, c) a##b##c
#define HSL_NAME(input, rest) HSL_JOIN(hipsparselt_, input, rest)

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are numbers
#define HSL_PRODUCT(form, skewed, warpgroups, blocks, columns)                                                    \
  extern "C" __global__ void __launch_bounds__((kTile<warpgroups, blocks, columns, skewed>.threads()),            \
                                               (kTile<warpgroups, blocks, columns, skewed>.residents()))          \
  HSL_NAME(HSL_INPUT, form##warpgroups##x##blocks##x##columns)(const __grid_constant__ SpmmArguments arguments) { \
    run_if_supported<kTile<warpgroups, blocks, columns, skewed>>(arguments);                                      \
  }
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
#define HSL_SPMM(warpgroups, blocks, columns) HSL_PRODUCT(_spmm_, false, warpgroups, blocks, columns)
#define HSL_SKEWED(warpgroups, blocks, columns) HSL_PRODUCT(_skewed_, true, warpgroups, blocks, columns)
HSL_HOPPER_TILES(HSL_SPMM)
HSL_HOPPER_SKEWED_TILES(HSL_SKEWED)

}  // namespace hipsparselt::hopper
