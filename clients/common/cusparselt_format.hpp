// cuSPARSELt 0.8's compressed bytes on Hopper, written from the bit order in docs/formats.md.
#pragma once

#include <cstdint>
#include <cstring>
#include <initializer_list>

#include "common/matrix.hpp"

namespace clients {

// For a row-major matrix with exactly two non-zeros in each group of four, and elements of 1 or 2 bytes.
inline Bytes compress_like_cusparselt(const void* matrix, int64_t row_count, int64_t k, int element_size) {
  const int64_t block_groups = 16 / element_size;
  const int64_t row_blocks = ceil_div(row_count, 64);
  const int64_t k_blocks = ceil_div(k / 4, block_groups);
  const int64_t value_pitch = round_up(k / 2 * element_size, 16);
  Bytes bytes(row_count * value_pitch);
  bytes.resize(bytes.size() + row_blocks * k_blocks * 32 * block_groups, 0xee);
  for (int64_t r = 0; r < row_count; ++r) {
    for (int64_t g = 0; g < k / 4; ++g) {
      int nibble = 0;
      for (int position = 0, kept = 0; position < 4; ++position) {
        uint16_t element = 0;
        std::memcpy(&element, static_cast<const uint8_t*>(matrix) + (r * k + 4 * g + position) * element_size,
                    element_size);
        if (element == 0) continue;
        std::memcpy(&bytes[r * value_pitch + (2 * g + kept) * element_size], &element, element_size);
        nibble |= position << 2 * kept++;
      }
      int64_t index = r / 64 * k_blocks + g / block_groups;
      const auto append_bits = [&](std::initializer_list<int64_t> high_to_low) {
        for (const int64_t bit : high_to_low) index = 2 * index + (bit & 1);
      };
      append_bits({r >> 5, r >> 4, r >> 2, r >> 1, r});
      element_size == 2 ? append_bits({g >> 1, g, g >> 2, r >> 3}) : append_bits({g >> 2, g >> 1, g >> 3, r >> 3, g});
      bytes[row_count * value_pitch + index / 2] ^= (nibble ^ 0xe) << index % 2 * 4;
    }
  }
  return bytes;
}

}  // namespace clients
