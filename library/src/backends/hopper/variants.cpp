#include "backends/hopper/variants.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/error.hpp"

namespace hipsparselt::hopper {
namespace {

// Sharing an operand pays where it is a large part of what a tile loads.
bool is_worth_sharing(const TileShape& tile, int cluster_rows, int cluster_columns) {
  if (cluster_columns > 1) return tile.warpgroups == 2 && tile.columns >= 96 && (cluster_rows > 1 || tile.blocks > 1);
  if (cluster_rows == 4) return tile.blocks == 1 && tile.columns >= 64 && tile.columns <= 160;
  return cluster_rows == 1 || tile.columns > 16;
}

std::vector<Variant> list_variants() {
  std::vector<Variant> list;
  for (int index = 0; index < kTileCount; ++index) {
    const TileShape& tile = kTileShapes[index];
    for (const auto& [rows, columns] : {std::pair{1, 1}, {2, 1}, {4, 1}, {1, 2}, {2, 2}}) {
      if (!is_worth_sharing(tile, rows, columns)) continue;
      list.push_back({index, rows, columns, 1});
      if (tile.residents() > 1 && rows * columns <= 2) list.push_back({index, rows, columns, 2});
    }
  }
  return list;
}

}  // namespace

std::span<const Variant> variants() {
  // Never destroyed: other threads and exit handlers may still multiply.
  static const auto& list = *new std::vector<Variant>(list_variants());
  return list;
}

bool multiplies(const Variant& variant, Type sparse, Type dense) {
  return !variant.tile(sparse).is_cramped() || (sparse != Type::e5m2 && dense != Type::e5m2);
}

bool has_skewed_form(const Variant& variant) {
  const TileShape& tile = kTileShapes[variant.tile_index];
  // A sharer's part of the metadata would not start where TMA can write.
  return variant.cluster_columns == 1 && std::ranges::any_of(kSkewedTileShapes, [&](const TileShape& skewed) {
           return skewed.warpgroups == tile.warpgroups && skewed.blocks == tile.blocks &&
                  skewed.columns == tile.columns;
         });
}

std::string name_of(const Variant& variant, Type input) {
  const TileShape tile = variant.tile(input);
  return concat("sm90_", input, "_", tile.rows(), "x", tile.columns, "_c", variant.cluster_rows, "x",
                variant.cluster_columns, variant.residents > 1 ? "_half" : "");
}

}  // namespace hipsparselt::hopper
