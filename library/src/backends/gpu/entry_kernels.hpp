// The kernels for CSR and COO lists, for both vendors.
#pragma once

#include <cstdint>

#include "backends/gpu/intrinsics.hpp"
#include "backends/gpu/preparation.hpp"
#include "core/entries.hpp"

namespace hipsparselt::gpu {

// Sums a number from each of a block's threads. All of them call it.
struct BlockSum {
  static constexpr int kRadix = 16;
  static_assert(kRadix * kRadix == kPreparationThreads);

  int32_t before = 0;  // of the threads with a lower index
  int32_t total = 0;

  // Each thread sums the 16 numbers up to its own, then every 16th of those sums. Zeros lie ahead of both.
  HSL_DEVICE explicit BlockSum(int32_t number) : before(-number) {
    auto* shared = reinterpret_cast<int32_t*>(shared_memory<4 * kPreparationThreads * sizeof(int32_t)>());
    int32_t* numbers = shared + kPreparationThreads;
    int32_t* windows = shared + 3 * kPreparationThreads;
    const int own = thread_index();
    numbers[own - kPreparationThreads] = 0;
    numbers[own] = number;
    barrier();
    int32_t window = 0;
    HSL_UNROLL
    for (int i = 0; i < kRadix; ++i) window += numbers[own - i];
    windows[own - kPreparationThreads] = 0;
    windows[own] = window;
    barrier();
    HSL_UNROLL
    for (int i = 0; i < kRadix; ++i) {
      before += windows[own - i * kRadix];
      total += windows[kPreparationThreads - 1 - i * kRadix];
    }
  }
};

// One of the places in a row of the list that may hold an entry. They are numbered in the order of their columns.
struct Candidate {
  int32_t column;
  uint32_t value;
  bool listed;

  HSL_DEVICE static int32_t count(const ListedMatrix& matrix) {
    return matrix.rows_are_lines ? matrix.shape.depth / 2 : matrix.shape.rows;
  }

  HSL_DEVICE static Candidate at(const Gather& gather, int32_t row, int32_t number) {
    const CompressedLayout& layout = gather.matrix.layout;
    const bool along = gather.matrix.rows_are_lines;
    const int32_t line = along ? row : number;
    const int32_t group = along ? number >> 1 : row >> 2;
    const bool halves = layout.depth_per_byte() != 8;
    const uint32_t byte =
        static_cast<const uint8_t*>(gather.compressed)[layout.metadata_offset(0, line, halves ? group : group >> 1)];
    const uint32_t positions = halves ? positions_of_pairs(byte) : byte >> (group & 1) * 4;
    const int slot = along ? number & 1 : ((row & 3) == static_cast<int>(positions & 3) ? 0 : 1);
    const int32_t k = 4 * group + static_cast<int>(positions >> 2 * slot & 3);
    const uint32_t value = gather.matrix.load(gather.compressed, layout.values.offset(0, line, 2 * group + slot));
    return {along ? k : line, value, (along || k == row) && gather.is_listed(value)};
  }
};

// NOLINTBEGIN(misc-definitions-in-headers): each backend includes this once

HSL_KERNEL(kPreparationThreads) void hipsparselt_scatter(const ScatterArguments arguments) {
  take_turn();
  Scatter::with(arguments.pass, [&](Scatter::Pass pass) HSL_INLINE_LAMBDA {
    const int64_t items = arguments.scatter.items(pass);
    const int64_t step = int64_t{arguments.blocks} * kItemsPerBlock;
    for (int64_t first = int64_t{block_index()} * kItemsPerBlock; first < items; first += step) {
      arguments.scatter.run(pass, first + thread_index(), smaller(first + kItemsPerBlock, items), kPreparationThreads);
    }
  });
}

// A block takes a row at a time, and leaves its count where the offset of the next will be.
HSL_KERNEL(kPreparationThreads) void hipsparselt_count_entries(const GatherArguments arguments) {
  take_turn();
  const Gather& gather = arguments.gather;
  for (int64_t row = block_index(); row < gather.matrix.rows(); row += arguments.blocks) {
    int32_t count = 0;
    for (int32_t candidate = thread_index(); candidate < Candidate::count(gather.matrix);
         candidate += kPreparationThreads) {
      count += Candidate::at(gather, static_cast<int32_t>(row), candidate).listed ? 1 : 0;
    }
    const BlockSum sum(count);
    if (thread_index() == 0) gather.row_offsets[row + 1] = sum.total;
  }
}

// One block turns the counts into offsets.
HSL_KERNEL(kPreparationThreads) void hipsparselt_sum_counts(const GatherArguments arguments) {
  take_turn();
  const Gather& gather = arguments.gather;
  int32_t offset = gather.matrix.base;
  for (int64_t start = 0; start < gather.matrix.rows(); start += kItemsPerBlock) {
    const int64_t first = start + thread_index() * kItemsPerThread;
    int32_t ends[kItemsPerThread];
    int32_t count = 0;
    HSL_UNROLL
    for (int i = 0; i < kItemsPerThread; ++i) {
      ends[i] = count += first + i < gather.matrix.rows() ? gather.row_offsets[first + i + 1] : 0;
    }
    const BlockSum sum(count);
    HSL_UNROLL
    for (int i = 0; i < kItemsPerThread; ++i) {
      if (first + i < gather.matrix.rows()) gather.row_offsets[first + i + 1] = offset + sum.before + ends[i];
    }
    offset += sum.total;
  }
  if (thread_index() == 0) {
    gather.row_offsets[0] = gather.matrix.base;
    *gather.total = offset - gather.matrix.base;
  }
}

// The first column index doubles as the error marker, which any block may set. So the launch before this one clears it,
// and it is written only by atomic OR: the marker survives in any order.
HSL_KERNEL(kPreparationThreads) void hipsparselt_list_entries(const GatherArguments arguments) {
  take_turn();
  const Gather& gather = arguments.gather;
  const auto write_column = [&](int64_t index, int32_t column) HSL_INLINE_LAMBDA {
    if (index == 0) {
      set_bits(reinterpret_cast<uint32_t*>(gather.columns), static_cast<uint32_t>(column));
    } else {
      gather.columns[index] = column;
    }
  };
  for (int64_t index = block_index(); index < gather.matrix.rows(); index += arguments.blocks) {
    const auto row = static_cast<int32_t>(index);
    const int64_t begin = gather.begin(row);
    const int64_t end = gather.end(row);
    int32_t entry_count = 0;
    for (int32_t start = 0; start < Candidate::count(gather.matrix); start += kPreparationThreads) {
      const int32_t candidate = start + thread_index();
      const Candidate entry = Candidate::at(gather, row, smaller(candidate, Candidate::count(gather.matrix) - 1));
      const bool listed = entry.listed && candidate < Candidate::count(gather.matrix);
      const BlockSum sum(listed ? 1 : 0);
      const int64_t entry_index = begin + entry_count + sum.before;
      if (listed && entry_index < end) {
        write_column(entry_index, entry.column + gather.matrix.base);
        gather.matrix.store(gather.values, entry_index, entry.value);
      }
      entry_count += sum.total;
    }
    if (thread_index() == 0 && !gather.matches_offsets(row, entry_count)) write_column(0, Gather::kMismatchColumn);
  }
}

// NOLINTEND(misc-definitions-in-headers)

}  // namespace hipsparselt::gpu
