// The ways in which the product kernel is launched. Each is one row of the device's table.
#pragma once

#include <span>
#include <string>

#include "backends/hopper/tiles.hpp"
#include "core/problem.hpp"
#include "core/types.hpp"

namespace hipsparselt::hopper {

#define HSL_TILE_SHAPE(warpgroups, blocks, columns) {0, warpgroups, blocks, columns, false},
inline constexpr TileShape kTileShapes[] = {HSL_HOPPER_TILES(HSL_TILE_SHAPE)};
inline constexpr TileShape kSkewedTileShapes[] = {HSL_HOPPER_SKEWED_TILES(HSL_TILE_SHAPE)};
inline constexpr int kTileCount = std::size(kTileShapes);

struct Variant {
  int tile_index;
  int cluster_rows;     // tiles, one below the other, that share their dense loads
  int cluster_columns;  // tiles, side by side, that share their weight loads
  // With 2, a thread block takes half an SM's shared memory, so that the next kernel can start beside it.
  int residents;

  [[nodiscard]] TileShape tile(Type input) const {
    TileShape shape = kTileShapes[tile_index];
    shape.element_bytes = bytes_of(input);
    return shape;
  }
  [[nodiscard]] TileShape tile(const Problem& problem, bool transposing = false) const {
    TileShape shape = tile(problem.sparse.type);
    shape.transposing = transposing;
    shape.skewed = problem.sparse_alignment < kTmaAlignment;
    shape.promotes = is_fp8(problem.sparse.type) && !problem.fast_accumulation;
    return shape;
  }
};

std::span<const Variant> variants();

bool multiplies(const Variant& variant, Type sparse, Type dense);
bool has_skewed_form(const Variant& variant);

// Such as sm90_bf16_256x192_c2x1.
std::string name_of(const Variant& variant, Type input);

}  // namespace hipsparselt::hopper
