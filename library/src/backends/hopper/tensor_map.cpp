#include "backends/hopper/tensor_map.hpp"

#include "backends/hopper/driver.hpp"

namespace hipsparselt::hopper {

CUtensorMap tensor_map(const void* data, const Lines& lines, std::array<int, 3> box, CUtensorMapL2promotion promotion) {
  const auto stride = [&](int64_t extent, int64_t elements) {
    return static_cast<cuuint64_t>(extent == 1 ? round_up(lines.length * lines.element_bytes, kTmaAlignment)
                                               : elements * lines.element_bytes);
  };
  const cuuint64_t extents[] = {static_cast<cuuint64_t>(lines.length), static_cast<cuuint64_t>(lines.count),
                                static_cast<cuuint64_t>(lines.batches)};
  const cuuint64_t strides[] = {stride(lines.count, lines.pitch), stride(lines.batches, lines.batch_stride)};
  const cuuint32_t box_extents[] = {static_cast<cuuint32_t>(box[0]), static_cast<cuuint32_t>(box[1]),
                                    static_cast<cuuint32_t>(box[2])};
  const cuuint32_t every_element[] = {1, 1, 1};
  constexpr CUtensorMapDataType kTypes[] = {CU_TENSOR_MAP_DATA_TYPE_UINT8, CU_TENSOR_MAP_DATA_TYPE_UINT16,
                                            CU_TENSOR_MAP_DATA_TYPE_UINT32};
  constexpr CUtensorMapSwizzle kSwizzles[] = {CU_TENSOR_MAP_SWIZZLE_32B, CU_TENSOR_MAP_SWIZZLE_64B,
                                              CU_TENSOR_MAP_SWIZZLE_128B};
  const int box_bytes = box[0] * lines.element_bytes;
  const CUtensorMapDataType type =
      lines.rounds_to_tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 : kTypes[lines.element_bytes / 2];
  CUtensorMap map;
  expect_success(driver().cuTensorMapEncodeTiled(
                     &map, type, 3, const_cast<void*>(data), extents, strides, box_extents, every_element,
                     CU_TENSOR_MAP_INTERLEAVE_NONE,
                     box_bytes < 32 || box_bytes > kLineBytes ? CU_TENSOR_MAP_SWIZZLE_NONE : kSwizzles[box_bytes / 64],
                     promotion, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
                 "describe a matrix to TMA");
  return map;
}

}  // namespace hipsparselt::hopper
