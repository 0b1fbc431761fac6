// Any CSR list (or with AS_CSR false, COO) is either compressed as what it says, or has exactly its faults reported.
#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <set>

#include "fuzz/weights.hpp"

using namespace clients;

namespace {

// Mostly in range, since one that is not spoils the list.
int consume_index(FuzzedDataProvider& input, int64_t count, int base) {
  const int byte = input.ConsumeIntegral<uint8_t>();
  if (byte == 255) return input.ConsumeIntegral<int>();
  return base + static_cast<int>(byte == 254 ? count : byte == 253 ? -1 : byte % count);
}

Entries consume_entries(FuzzedDataProvider& input, const Layout& layout) {
  Entries entries;
  entries.base = input.ConsumeBool() ? 1 : 0;
  const int spoiled_offsets = input.ConsumeIntegral<uint8_t>() / 100;
  std::vector<std::pair<int, int>> spoils(spoiled_offsets);
  for (auto& [row, offset] : spoils) {
    row = input.ConsumeIntegralInRange<int>(0, layout.rows);
    offset = consume_index(input, 64, entries.base);
  }
  std::vector<int> lengths(layout.rows);
  for (int row = 0; input.remaining_bytes() > 0;) {
    // In CSR each entry steps on by a few rows at most.
    if (AS_CSR) ++lengths[row = std::min<int>(row + input.ConsumeIntegral<uint8_t>() / 64, layout.rows - 1)];
    entries.rows.push_back(AS_CSR ? row + entries.base : consume_index(input, layout.rows, entries.base));
    entries.columns.push_back(consume_index(input, layout.columns, entries.base));
    for (int i = 0; i < info(layout.type).bytes; ++i) entries.values.push_back(input.ConsumeIntegral<uint8_t>());
  }
  entries.offsets = {entries.base};
  for (const int length : lengths) entries.offsets.push_back(entries.offsets.back() + length);
  for (const auto& [row, offset] : spoils) entries.offsets[row] = offset;
  return entries;
}

bool has_sound_offsets(const Entries& entries) {
  return std::ranges::is_sorted(entries.offsets) && entries.offsets.front() == entries.base &&
         entries.offsets.back() == entries.base + std::ssize(entries.columns);
}

// Enters the list in `dense`, and returns its faults.
int enter(const Entries& entries, bool rows_are_lines, Matrix& dense) {
  const Layout& layout = dense.layout();
  const auto count = std::ssize(entries.columns);
  const Matrix values({layout.type, count, 1, false, count}, entries.values);
  const int64_t group = keeps_one_of_two(layout.type) ? 2 : 4;
  std::set<int64_t> listed;
  std::map<std::pair<int64_t, int64_t>, std::set<int64_t>> non_zeros;
  int faults = 0;
  for (int i = 0; i < count; ++i) {
    const int64_t row = AS_CSR
                            ? std::ranges::upper_bound(entries.offsets, i + entries.base) - entries.offsets.begin() - 1
                            : int64_t{entries.rows[i]} - entries.base;
    const int64_t column = int64_t{entries.columns[i]} - entries.base;
    if (row < 0 || row >= layout.rows || column < 0 || column >= layout.columns) {
      faults |= HIPSPARSELT_EXT_FAULT_INDEX_OUT_OF_RANGE;
      continue;
    }
    const int64_t place = layout.offset(0, row, column);
    if (!listed.insert(place).second) faults |= HIPSPARSELT_EXT_FAULT_DUPLICATE;
    if (values.value(i) == 0) continue;
    dense.set_bits(place, values.bits(i));
    auto& neighbours = non_zeros[rows_are_lines ? std::pair(row, column / group) : std::pair(column, row / group)];
    neighbours.insert(place);
    if (std::ssize(neighbours) > group / 2) faults |= HIPSPARSELT_EXT_FAULT_TOO_MANY_IN_GROUP;
  }
  return faults;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzedDataProvider input(data, size);
  const Problem problem = consume_problem(input, 1);
  const Structured matrix(problem);
  const float threshold = std::abs(std::bit_cast<float>(input.ConsumeIntegral<uint32_t>()));
  const Entries entries = consume_entries(input, matrix.layout);

  const EntryBuffers list(entries, problem.input, kBare);
  const Buffer compressed(matrix.compressed_bytes(), problem.input, kBare);
  const Buffer scratch(matrix.entries_scratch_bytes(), Type::i32, kBare);
  const Buffer answer(sizeof(int), Type::i32, kBare);
  matrix.compress_entries(list, AS_CSR, compressed.data(), scratch.data(), answer.data());
  const int faults = read_int(answer);
  if (AS_CSR && !has_sound_offsets(entries)) {
    expect((faults & HIPSPARSELT_EXT_FAULT_ROW_OFFSETS) != 0, "bad offsets are reported");
    is_list_rejected(matrix, compressed.data(), 0, list);  // must stay within the list, even under these
    return 0;
  }
  Matrix expected = zeros(matrix.layout);
  expect(faults == enter(entries, matrix.lines.row_order == matrix.layout.row_order, expected),
         "the faults are the list's");
  if (faults != 0) return 0;
  expect(compare_compressed(expected, matrix.lines, device().compressed_format(), compressed.read()).equal,
         "the bytes are those of the dense matrix, compressed");
  if (std::isnan(threshold)) return 0;

  const Entries kept = entries_of(expected, threshold, entries.base);
  const EntryBuffers out(matrix.layout.rows, static_cast<int>(kept.columns.size()), entries.base, problem.input, kBare);
  matrix.count_entries(compressed.data(), threshold, out, answer.data());
  matrix.list_entries(compressed.data(), threshold, out);
  expect(read_int(answer) == out.count && out.read().is_same_csr(kept), "it comes back as sorted CSR");
  return 0;
}
