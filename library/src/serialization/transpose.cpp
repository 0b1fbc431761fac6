#include "serialization/transpose.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

namespace hipsparselt::serialization {
namespace {

constexpr size_t kTileSize = 64;
// A panel's source rows stay within the TLB's reach while its tiles are visited.
constexpr size_t kPanelRows = 1024;

template <class Element>
using Tile = std::array<Element, kTileSize * kTileSize>;

// An 8-way perfect shuffle rotates each element's index by three bits, so two of them transpose the tile. Compilers
// turn this loop into the vector interleave instructions of any architecture.
template <class Element>
void shuffle_tile(const Tile<Element>& source, Tile<Element>& target) {
  constexpr size_t kWayCount = 8;
  static_assert(kWayCount * kWayCount == kTileSize);
  constexpr size_t kWaySize = kTileSize * kTileSize / kWayCount;
  for (size_t i = 0; i < kWaySize; ++i) {
    for (size_t way = 0; way < kWayCount; ++way) target[i * kWayCount + way] = source[way * kWaySize + i];
  }
}

// A full row has a constant size, which the compiler copies inline.
template <class Element>
void copy_tile_row(void* target, const void* source, size_t count) {
  if (count == kTileSize) {
    std::memcpy(target, source, kTileSize * sizeof(Element));
  } else {
    std::memcpy(target, source, count * sizeof(Element));
  }
}

template <class Element>
void transpose_matrix(size_t row_count, size_t column_count, const uint8_t* source, uint8_t* target) {
  alignas(64) Tile<Element> tile{};
  alignas(64) Tile<Element> shuffled;
  const auto transpose_tile = [&](size_t row, size_t column) {
    const size_t height = std::min(kTileSize, row_count - row);
    const size_t width = std::min(kTileSize, column_count - column);
    for (size_t i = 0; i < height; ++i) {
      copy_tile_row<Element>(&tile[i * kTileSize], source + ((row + i) * column_count + column) * sizeof(Element),
                             width);
    }
    shuffle_tile(tile, shuffled);
    shuffle_tile(shuffled, tile);
    for (size_t i = 0; i < width; ++i) {
      copy_tile_row<Element>(target + ((column + i) * row_count + row) * sizeof(Element), &tile[i * kTileSize], height);
    }
  };
  for (size_t first_row = 0; first_row < row_count; first_row += kPanelRows) {
    const size_t end_row = std::min(first_row + kPanelRows, row_count);
    for (size_t column = 0; column < column_count; column += kTileSize) {
      for (size_t row = first_row; row < end_row; row += kTileSize) transpose_tile(row, column);
    }
  }
}

}  // namespace

void transpose_values(const SparseShape& shape, const uint8_t* source, uint8_t* target) {
  const size_t row_count = shape.depth_contiguous ? shape.rows : shape.depth / 2;
  const size_t column_count = shape.depth_contiguous ? shape.depth / 2 : shape.rows;
  InputTypes::with(shape.type, [&]<Type T>(TypeTag<T>) {
    const size_t matrix_bytes = row_count * column_count * sizeof(Bits<T>);
    for (size_t offset = 0; offset < shape.batches * matrix_bytes; offset += matrix_bytes) {
      transpose_matrix<Bits<T>>(row_count, column_count, source + offset, target + offset);
    }
  });
}

}  // namespace hipsparselt::serialization
