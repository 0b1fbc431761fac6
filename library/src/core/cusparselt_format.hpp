// The compressed format of cuSPARSELt 0.8 on Hopper, for one 8-bit or 16-bit matrix with K contiguous. Its values are
// the Hopper format's, and its metadata has the same nibbles in another order. docs/formats.md describes it.
#pragma once

#include <cstdint>

#include "core/format.hpp"
#include "core/portable.hpp"
#include "core/problem.hpp"

namespace hipsparselt {

HSL_INLINE bool has_known_cusparselt_layout(const SparseShape& shape) {
  return shape.depth_contiguous && shape.batches == 1 && bytes_of(shape.type) <= 2;
}

// cuSPARSELt cannot multiply any other matrix, so no program has stored one in its format.
HSL_INLINE bool is_accepted_by_cusparselt(const SparseShape& shape) {
  const int multiple = 32 / bytes_of(shape.type);
  return shape.rows % multiple == 0 && shape.depth % multiple == 0 &&
         (shape.depth_contiguous || bytes_of(shape.type) > 1);
}

// The metadata of rows r and r + 8 for the K of one wgmma.sp: four 16-bit or 32-bit quarters, one for each of those
// rows and each half of that K. cuSPARSELt stores the transpose of their 4 x 4 nibbles or bytes.
template <int ElementBytes>
struct MetadataGroup {
  static constexpr int kWordCount = 4 / ElementBytes;
  static constexpr int kByteCount = 4 * kWordCount;
  static constexpr int kK = 64 / ElementBytes;
  static constexpr int kBlockBytes = kMetadataBlockEdge / 2 * kByteCount;

  uint32_t words[kWordCount] = {};

  // The offset of the group that a warpgroup's thread reads, within the metadata of 64 rows by 64 of K.
  HSL_INLINE static int get_offset(int thread) {
    return thread / 4 * kByteCount + thread % 4 / kWordCount * kBlockBytes;
  }

  // Quarters are numbered with the row, r or r + 8, in bit 0 and the half of K in bit 1.
  HSL_INLINE void insert_quarter(int quarter, uint32_t bits) {
    words[quarter / ElementBytes] |= bits << quarter % ElementBytes * 16;
  }

  // The transposition is its own inverse, so this converts in both directions.
  [[nodiscard]] HSL_INLINE uint32_t get_transposed_word(int index) const {
    if constexpr (ElementBytes == 1) {
      const uint32_t selector = 0x40 + 0x11 * index;
      return permute_bytes(permute_bytes(words[0], words[1], selector), permute_bytes(words[2], words[3], selector),
                           0x5410);
    } else {
      const uint32_t bytes = permute_bytes(words[0], words[1], 0x6240 + 0x1111 * index);
      return (bytes & 0xf0f00f0fU) | (bytes >> 12 & 0x0000f0f0U) | (bytes << 12 & 0x0f0f0000U);
    }
  }

 private:
  // Nibble i of `selector` chooses byte i of the result among the eight bytes of `low` and `high`.
  HSL_INLINE static uint32_t permute_bytes(uint32_t low, uint32_t high, uint32_t selector) {
    uint32_t result = 0;
#ifdef __CUDA_ARCH__
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(selector));
#else
    const uint64_t bytes = uint64_t{high} << 32 | low;
    for (int i = 0; i < 4; ++i) result |= uint32_t{static_cast<uint8_t>(bytes >> (selector >> 4 * i & 7) * 8)} << 8 * i;
#endif
    return result;
  }
};

// Its metadata_offset() holds for the first byte of 64 rows only. get_group_offset() locates the rest.
HSL_INLINE CompressedLayout make_cusparselt_layout(const SparseShape& shape) {
  CompressedLayout layout(Format::hopper, shape);
  layout.format = Format::cusparselt;
  if (layout.element_bytes == 2) {
    layout.metadata_pitch = ceil_div(int64_t{shape.depth}, MetadataGroup<2>::kK) * MetadataGroup<2>::kBlockBytes;
  }
  layout.metadata_batch_bytes = ceil_div(int64_t{shape.rows}, kMetadataBlockEdge) * layout.metadata_pitch;
  layout.bytes = layout.metadata_start + layout.metadata_batch_bytes;
  return layout;
}

// The offset in the buffer of the metadata group that describes element (row, k).
template <int ElementBytes>
HSL_INLINE int64_t get_group_offset(const CompressedLayout& layout, int64_t row, int64_t k) {
  using Group = MetadataGroup<ElementBytes>;
  return layout.metadata_start + row / kMetadataBlockEdge * layout.metadata_pitch + k / Group::kK * Group::kBlockBytes +
         (row % kMetadataBlockEdge / 16 * 8 + row % 8) * Group::kByteCount;
}

}  // namespace hipsparselt
