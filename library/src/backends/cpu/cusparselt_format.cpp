#include "backends/cpu/cusparselt_format.hpp"

#include <cstring>

#include "core/cusparselt_format.hpp"

namespace hipsparselt::cpu {
namespace {

class Conversion {
 public:
  explicit Conversion(const SparseShape& shape) : shape_(shape) {}

  // Calls copy(offset in the plain format, offset in cuSPARSELt's, size) for each row's values.
  template <class Copy>
  void for_each_row(Copy copy) const {
    const int64_t size = plain.element_bytes;
    for (int64_t row = 0; row < shape_.rows; ++row) {
      copy(row * plain.values.row * size, row * cusparselt.values.row * size, plain.values.row * size);
    }
  }

  // Calls visit(an empty MetadataGroup, its offset, for_each_byte) for each group. for_each_byte(use) calls
  // use(index in the group before its transposition, offset in the plain format) for the bytes within the matrix.
  template <class Visit>
  void for_each_group(Visit visit) const {
    plain.element_bytes == 1 ? for_each_group_of<1>(visit) : for_each_group_of<2>(visit);
  }

 private:
  template <int ElementBytes, class Visit>
  void for_each_group_of(Visit visit) const {
    using Group = MetadataGroup<ElementBytes>;
    constexpr int kQuarterBytes = Group::kByteCount / 4;
    for (int64_t pair = 0; pair < cusparselt.described_rows(shape_.rows) / 2; ++pair) {
      const int64_t first_row = pair / 8 * 16 + pair % 8;
      for (int64_t k = 0; k < cusparselt.described_depth(); k += Group::kK) {
        visit(Group{}, get_group_offset<ElementBytes>(cusparselt, first_row, k), [&](auto use) {
          for (int index = 0; index < Group::kByteCount; ++index) {
            const int quarter = index / kQuarterBytes;
            const int64_t row = first_row + quarter % 2 * 8;
            const int64_t octet = k / 8 + quarter / 2 * kQuarterBytes + index % kQuarterBytes;
            if (row < shape_.rows && octet < plain.metadata_pitch) use(index, plain.metadata_offset(0, row, octet));
          }
        });
      }
    }
  }

  SparseShape shape_;

 public:
  CompressedLayout plain{Format::plain, shape_};
  CompressedLayout cusparselt = make_cusparselt_layout(shape_);
};

template <class Group>
void transpose_group(const uint8_t* from, uint8_t* to) {
  Group group;
  std::memcpy(group.words, from, sizeof group.words);
  for (int index = 0; index < Group::kWordCount; ++index) {
    const uint32_t word = group.get_transposed_word(index);
    std::memcpy(to + index * sizeof word, &word, sizeof word);
  }
}

}  // namespace

std::vector<uint8_t> convert_from_cusparselt(const SparseShape& shape, const void* compressed) {
  const Conversion conversion(shape);
  const auto* source = static_cast<const uint8_t*>(compressed);
  std::vector<uint8_t> plain(conversion.plain.bytes);
  conversion.for_each_row(
      [&](int64_t to, int64_t from, int64_t size) { std::memcpy(&plain[to], source + from, size); });
  conversion.for_each_group([&]<class Group>(Group, int64_t offset, auto for_each_byte) {
    uint8_t bytes[Group::kByteCount];
    transpose_group<Group>(source + offset, bytes);
    for_each_byte([&](int index, int64_t to) { plain[to] = bytes[index]; });
  });
  return plain;
}

void convert_to_cusparselt(const SparseShape& shape, const std::vector<uint8_t>& plain, void* compressed) {
  const Conversion conversion(shape);
  auto* target = static_cast<uint8_t*>(compressed);
  std::memset(target, 0, conversion.cusparselt.metadata_start);
  conversion.for_each_row(
      [&](int64_t from, int64_t to, int64_t size) { std::memcpy(target + to, &plain[from], size); });
  conversion.for_each_group([&]<class Group>(Group, int64_t offset, auto for_each_byte) {
    uint8_t bytes[Group::kByteCount];
    std::memset(bytes, static_cast<int>(0x11 * get_empty_group_nibble(shape.type)), sizeof bytes);
    for_each_byte([&](int index, int64_t from) { bytes[index] = plain[from]; });
    transpose_group<Group>(bytes, target + offset);
  });
}

}  // namespace hipsparselt::cpu
