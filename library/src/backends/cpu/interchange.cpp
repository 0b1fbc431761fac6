#include "backends/cpu/interchange.hpp"

#include <array>
#include <atomic>
#include <cstring>
#include <numeric>

#include "backends/cpu/weight_blocks.hpp"
#include "backends/cpu/weights.hpp"
#include "core/error.hpp"

namespace hipsparselt::cpu {
namespace {

constexpr double kSecondsPerCopiedByte = 5e-11;
constexpr double kSecondsPerEntry = 3e-9;

// A dense block that is used twice waits in the scratch, behind the metadata. Its lines avoid each other's cache sets.
constexpr BlockSize kStagedBlock{kMetadataLineDepth, kMetadataLineDepth};
static_assert(kMetadataScratchBytes + size_t{kMetadataLineDepth} * (4 * kMetadataLineDepth + kCacheLine) <=
              kScratchBytes);

Target staging(std::byte* scratch, int length) {
  return {scratch + kMetadataScratchBytes, round_up(length, 2 * kCacheLine) + kCacheLine};
}

// The source's runs are long, because prefetching gets no further ahead than the next one. Each of the target's costs
// a page walk, so they take what that leaves of the L2 cache.
BlockSize turning_block(const SparseShape& shape) {
  constexpr int kSourceRun = 2048;
  constexpr int kTargetRunBytes = 512;
  static_assert(kSourceRun <= kMostBlockRows &&
                kMetadataScratchBytes + size_t{kTargetRunBytes} * (kSourceRun + kCacheLine) <= kScratchBytes);
  const int run = kTargetRunBytes / bytes_of(shape.type);
  return shape.depth_contiguous ? BlockSize{run, kSourceRun} : BlockSize{kSourceRun, run};
}

// Calls run(first, end) on parts of the items below `count`.
template <class Run>
void for_each_part(int64_t count, int64_t part, double seconds_each, const Run& run) {
  for_each_task(ceil_div(count, part), threads_for(static_cast<double>(count) * seconds_each),
                [&](int64_t task, std::byte* /*scratch*/) { run(task * part, smaller(count, (task + 1) * part)); });
}

constexpr int64_t kCopiedPart = 1 << 20;

void copy_bytes(const void* from, void* to, int64_t bytes) {
  for_each_part(bytes, kCopiedPart, kSecondsPerCopiedByte, [&](int64_t first, int64_t end) {
    std::memcpy(static_cast<std::byte*>(to) + first, static_cast<const std::byte*>(from) + first, end - first);
  });
}

// Calls use(local) with a copy whose type and format the compiler knows, and which no store can alias.
template <class List, class Use>
void specialise(const List& list, const Use& use) {
  using enum Type;
  TypeList<f16, i8, e4m3, e4m3_fnuz, f32>::with(ordered_like(list.matrix.shape.type), [&]<Type T>(TypeTag<T>) {
    List local = list;
    local.matrix.shape.type = T;
    local.matrix.layout.element_bytes = bytes_of(T);
    local.matrix.layout.format = Format::plain;
    use(local);
  });
}

// A part of one of a list's rows, dense.
struct Piece {
  int32_t row;
  int32_t first_column;
  int count;
  const std::byte* elements;
};

constexpr int kBandRows = 128;
constexpr int kPieceColumns = 2048;

// Decompresses a band of the list's rows at a time. Calls take(gather, piece, entries that the row has so far), which
// adds to those, and then finish(row, entries).
template <class Take, class Finish>
void for_each_piece(const Gather& gather, const Take& take, const Finish& finish) {
  constexpr size_t kStagingBytes = size_t{kPieceColumns} * (4 * kBandRows + kCacheLine);
  static_assert(kMetadataScratchBytes + 2 * kStagingBytes <= kScratchBytes);
  const ListedMatrix& matrix = gather.matrix;
  const WeightRoutines& routines = weight_routines(matrix.shape.type);
  const int threads = threads_for(0.5 * matrix.rows() * matrix.columns() * kSecondsPerEntry);
  for_each_task(ceil_div<int64_t>(matrix.rows(), kBandRows), threads, [&](int64_t band, std::byte* scratch) {
    const int64_t row = band * kBandRows;
    const auto rows = static_cast<int>(smaller<int64_t>(kBandRows, matrix.rows() - row));
    std::array<int32_t, kBandRows> counts{};
    for (int64_t column = 0; column < matrix.columns(); column += kPieceColumns) {
      const auto columns = static_cast<int>(smaller<int64_t>(kPieceColumns, matrix.columns() - column));
      const WeightBlock block(matrix.shape, matrix.rows_are_lines ? Block{0, row, column, rows, columns}
                                                                  : Block{0, column, row, columns, rows});
      Target dense = staging(scratch, block.extent().length);
      routines.decompress(block.extent(), block.in_plain(gather.compressed), dense, scratch);
      if (matrix.rows_are_lines != matrix.shape.depth_contiguous) {
        const Source first{dense.start, dense.pitch};
        dense = staging(scratch + kStagingBytes, columns * matrix.layout.element_bytes);
        routines.transpose(block.extent(), first, dense);
      }
      specialise(gather, [&](const Gather& local) HSL_INLINE_LAMBDA {
        for (int i = 0; i < rows; ++i) {
          take(local, Piece{static_cast<int32_t>(row + i), static_cast<int32_t>(column), columns, dense.at(i, 0)},
               counts[i]);
        }
      });
    }
    for (int i = 0; i < rows; ++i) finish(row + i, counts[i]);
  });
}

}  // namespace

void CpuInterchange::decompress(const SparseShape& shape, const void* compressed, const Weights& dense, void* out,
                                Stream /*stream*/) const {
  const WeightRoutines& routines = weight_routines(shape.type);
  const bool turns = dense.shape.depth_contiguous != shape.depth_contiguous;
  for_each_block(routines, shape, turns ? turning_block(shape) : streaming_block(shape), turns ? 2 : 1,
                 [&](const WeightBlock& block, std::byte* scratch) {
                   const Extent extent = block.extent();
                   const Target first = turns ? staging(scratch, extent.length) : block.in(out, dense);
                   routines.decompress(extent, block.in_plain(compressed), first, scratch);
                   if (turns) routines.transpose(extent, {first.start, first.pitch}, block.in(out, dense));
                 });
}

void CpuInterchange::export_plain(const SparseShape& shape, const void* compressed, void* plain,
                                  Stream /*stream*/) const {
  copy_bytes(compressed, plain, CompressedLayout(Format::plain, shape).bytes);
}

void CpuInterchange::import_plain(const SparseShape& shape, const void* plain, void* compressed, int* invalid,
                                  Stream /*stream*/) const {
  const CompressedLayout layout(Format::plain, shape);
  copy_bytes(plain, compressed, layout.metadata_start);
  const auto copy_metadata = weight_routines(shape.type).copy_metadata;
  std::atomic<bool> valid = true;
  for_each_part(layout.bytes - layout.metadata_start, kCopiedPart, kSecondsPerCopiedByte,
                [&](int64_t first, int64_t end) {
                  const int64_t at = layout.metadata_start + first;
                  if (!copy_metadata(static_cast<const std::byte*>(plain) + at,
                                     static_cast<std::byte*>(compressed) + at, end - first)) {
                    valid = false;
                  }
                });
  *invalid = valid ? 0 : 1;
}

void CpuInterchange::prune_and_compress(const Weights& weights, const void* in, const BothWays& out,
                                        Stream /*stream*/) const {
  const WeightRoutines& routines = weight_routines(weights.shape.type);
  for_each_block(
      routines, weights.shape, kStagedBlock, kTileCost + 2, [&](const WeightBlock& block, std::byte* scratch) {
        const Extent extent = block.extent();
        const Target pruned = out.pruned != nullptr ? block.in(out.pruned, weights) : staging(scratch, extent.length);
        routines.tile(extent, block.in(in, weights), pruned);
        routines.compress(extent, {pruned.start, pruned.pitch}, block.in_plain(out.compressed), scratch);
        const WeightBlock turned = block.transposed();
        routines.compress(turned.extent(), {pruned.start, pruned.pitch}, turned.in_plain(out.transposed), scratch);
      });
}

void CpuInterchange::compress_entries(const Scatter& scatter, Stream /*stream*/) const {
  constexpr int64_t kPart = 1 << 16;
  for (const Scatter::Pass pass : Scatter::kPasses) {
    for_each_part(scatter.items(pass), kPart, kSecondsPerEntry, [&](int64_t first, int64_t end) {
      specialise(scatter, [&](const Scatter& local) HSL_INLINE_LAMBDA {
        Scatter::with(pass, [&](Scatter::Pass known) HSL_INLINE_LAMBDA { local.run(known, first, end, 1); });
      });
    });
  }
}

void CpuInterchange::count_entries(const Gather& gather, Stream /*stream*/) const {
  int32_t* offsets = gather.row_offsets;
  const int64_t rows = gather.matrix.rows();
  offsets[0] = gather.matrix.base;
  const auto count = [](const Gather& local, const Piece& piece, int32_t& total) HSL_INLINE_LAMBDA {
    int32_t found = 0;
    for (int i = 0; i < piece.count; ++i) found += local.is_listed(local.matrix.load(piece.elements, i)) ? 1 : 0;
    total += found;
  };
  for_each_piece(gather, count, [&](int64_t row, int32_t total) { offsets[row + 1] = total; });
  std::partial_sum(offsets, offsets + rows + 1, offsets);
  *gather.total = offsets[rows] - gather.matrix.base;
}

void CpuInterchange::list_entries(const Gather& gather, Stream /*stream*/) const {
  if (const int64_t total = gather.get_offset(gather.matrix.rows()); total > gather.capacity) {
    fail(Status::invalid_value, "nnz is ", gather.capacity, ", but d_csrRowPtr describes ", total, " entries");
  }
  const auto write = [](const Gather& local, const Piece& piece, int32_t& total) HSL_INLINE_LAMBDA {
    // Every column is written here, and overwritten unless it is listed: a branch could not be predicted.
    int32_t columns[kPieceColumns];
    int32_t found = 0;
    for (int i = 0; i < piece.count; ++i) {
      columns[found] = i;
      found += local.is_listed(local.matrix.load(piece.elements, i)) ? 1 : 0;
    }
    const int64_t place = local.begin(piece.row) + total;
    const int64_t room = smaller<int64_t>(found, local.end(piece.row) - place);
    for (int64_t i = 0; i < room; ++i) {
      local.columns[place + i] = piece.first_column + columns[i] + local.matrix.base;
      local.matrix.store(local.values, place + i, local.matrix.load(piece.elements, columns[i]));
    }
    total += found;
  };
  std::atomic<bool> matches = true;
  for_each_piece(gather, write, [&](int64_t row, int32_t entry_count) {
    if (!gather.matches_offsets(static_cast<int32_t>(row), entry_count)) matches = false;
  });
  if (!matches) {
    fail(Status::invalid_value,
         "d_csrRowPtr does not match the entries above the threshold; expected the d_compressed, threshold and "
         "indexBase of the hipsparseLtExtDecompressCsrNnz call that wrote it");
  }
}

}  // namespace hipsparselt::cpu
