// Describes matrices to TMA.
#pragma once

#include <cuda.h>

#include <array>
#include <cstdint>

#include "backends/hopper/tiles.hpp"

namespace hipsparselt::hopper {

// Batches of lines, as TMA sees memory. All counts are in elements.
struct Lines {
  int element_bytes;
  int64_t length;
  int64_t count;
  int64_t pitch;
  int64_t batches;
  int64_t batch_stride;
  bool rounds_to_tf32 = false;  // on the way in; wgmma would truncate

  [[nodiscard]] bool suit_tma() const {
    const auto suits = [&](int64_t extent, int64_t stride) {
      return extent == 1 ||
             (stride > 0 && stride < (int64_t{1} << 40) / element_bytes && stride * element_bytes % kTmaAlignment == 0);
    };
    return suits(count, pitch) && suits(batches, batch_stride);
  }
};

// Boxes whose lines have 32 to 128 bytes are swizzled over their whole width.
CUtensorMap tensor_map(const void* data, const Lines& lines, std::array<int, 3> box,
                       CUtensorMapL2promotion promotion = CU_TENSOR_MAP_L2_PROMOTION_L2_128B);

}  // namespace hipsparselt::hopper
