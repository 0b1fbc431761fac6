// Where the kept values and their positions lie in a compressed buffer. docs/formats.md draws both formats.
#pragma once

#include <cstdint>

#include "core/portable.hpp"
#include "core/problem.hpp"
#include "core/types.hpp"

namespace hipsparselt {

enum class Format : uint8_t { plain, hopper, cusparselt };  // the last is private to NVIDIA, and has no layout here

// The Hopper format's metadata comes in square blocks, each one 32-bit word for each thread of a warpgroup.
inline constexpr int kMetadataBlockEdge = 64;
inline constexpr int kMetadataBlockBytes = 512;

// The metadata nibble of a group of four zeros. It also pads a row's last byte when K is not a multiple of 8.
HSL_INLINE constexpr uint32_t get_empty_group_nibble(Type type) { return type == Type::f32 ? 0xd : 0xe; }

// The same memory, taken as 2:4 along its other axis.
HSL_INLINE constexpr SparseShape transposed(const SparseShape& shape) {
  return {shape.depth, shape.rows, shape.batches, shape.type, !shape.depth_contiguous};
}

// The Hopper format of an f32 matrix is that of this one, whose elements are its 16-bit halves: the TF32 instruction
// reads it so. The depth of an f32 matrix is below 2^30.
HSL_INLINE constexpr SparseShape as_halves(const SparseShape& f32) {
  return {f32.rows, 2 * f32.depth, f32.batches, Type::f16, f32.depth_contiguous};
}

struct CompressedLayout {
  Format format = Format::plain;
  uint8_t element_bytes = 0;
  Strides values;  // from byte 0, in elements; `column` counts kept values
  int64_t metadata_start = 0;
  int64_t metadata_pitch = 0;  // bytes for one row (plain), or for 64 rows (Hopper)
  int64_t metadata_batch_bytes = 0;
  int64_t bytes = 0;

  CompressedLayout() = default;
  HSL_INLINE CompressedLayout(Format of_format, const SparseShape& shape)
      : format(of_format), element_bytes(static_cast<uint8_t>(bytes_of(shape.type))) {
    const int64_t rows = shape.rows;
    const int64_t depth = shape.depth;
    if (format == Format::plain) {
      values = {shape.depth_contiguous ? depth / 2 : 1, shape.depth_contiguous ? 1 : rows, rows * depth / 2};
      metadata_pitch = ceil_div(depth, 8);
      metadata_batch_bytes = rows * metadata_pitch;
    } else {
      const int64_t pitch = round_up(depth / 2, 16 / element_bytes);
      values = {pitch, 1, rows * pitch};
      metadata_pitch = ceil_div(depth, 8 * depth_per_byte()) * kMetadataBlockBytes;
      metadata_batch_bytes = ceil_div(rows, kMetadataBlockEdge) * metadata_pitch;
    }
    metadata_start = shape.batches * values.batch * element_bytes;
    bytes = metadata_start + shape.batches * metadata_batch_bytes;
  }

  // How much depth one byte of metadata describes.
  [[nodiscard]] HSL_INLINE int depth_per_byte() const { return format == Format::hopper && element_bytes == 4 ? 4 : 8; }

  // How many rows, and how much depth, the metadata covers with its padding.
  [[nodiscard]] HSL_INLINE int64_t described_rows(int64_t rows) const {
    return format == Format::plain ? rows : round_up(rows, kMetadataBlockEdge);
  }
  [[nodiscard]] HSL_INLINE int64_t described_depth() const {
    return (format == Format::plain ? metadata_pitch : metadata_pitch / kMetadataBlockEdge) * depth_per_byte();
  }

  // How many values each row has, with their padding.
  [[nodiscard]] HSL_INLINE int64_t stored_values(int64_t depth) const {
    return format == Format::plain ? depth / 2 : values.row;
  }

  // The place, within its block, of a row's metadata byte number `octet`.
  HSL_INLINE static constexpr int offset_in_block(int element_bytes, int row, int octet) {
    const int first_thread = row / 16 * 32 + row % 8 * 4;
    const int lower_half = row / 8 % 2;
    return element_bytes != 1 ? (first_thread + octet / 2) * 4 + lower_half * 2 + octet % 2
                              : (first_thread + octet / 4 * 2 + lower_half) * 4 + octet % 4;
  }

  // The same within the buffer. The byte's low nibble describes the first group of four, its high nibble the second.
  [[nodiscard]] HSL_INLINE int64_t metadata_offset(int64_t batch, int64_t row, int64_t octet) const {
    const int64_t start = metadata_start + batch * metadata_batch_bytes;
    if (format == Format::plain) return start + row * metadata_pitch + octet;
    return start + (row >> 6) * metadata_pitch + (octet >> 3) * kMetadataBlockBytes +
           offset_in_block(element_bytes, static_cast<int>(row & 63), static_cast<int>(octet & 7));
  }
};

}  // namespace hipsparselt
