#include "backends/cpu/multiply.hpp"

#include <new>

#include "backends/cpu/threads.hpp"
#include "core/format.hpp"

namespace hipsparselt::cpu {
namespace {

// A task is a block of D. It walks the depth in parts whose packed dense operand stays in the L2 cache, and for each
// part its rows in bands. A band's sums are finished while they are still in the cache.
constexpr int kPackedBytes = 256 << 10;
constexpr int kBandRows = 256;
// Keeps the columns of sums out of each other's cache sets.
constexpr int kSumsPadding = kCacheLine / sizeof(uint32_t);

struct alignas(kCacheLine) Scratch {
  std::byte packed[kPackedBytes];
  uint32_t staged[larger(kBandRows * kStagedPitch, kCacheLine / 4 * kStagedMetadataPitch)];
  uint32_t sums[(kMaxBlockRows + kSumsPadding) * kMaxBlockColumns];
};
static_assert(sizeof(Scratch) <= kScratchBytes);

int step_depth(const Routines& routines) { return kStepDenseBytes / element_bytes(routines.arithmetic); }
int slice_depth(const Routines& routines) { return routines.lanes * step_depth(routines); }
int chunk_depth(const Routines& routines) { return kChunkSteps * step_depth(routines); }

// Part of one axis.
struct Span {
  int64_t start;
  int size;

  [[nodiscard]] int64_t end() const { return start + size; }
  // At most `most`, from `from` on. It is empty if that is the end, or beyond.
  [[nodiscard]] Span part(int64_t from, int most) const {
    return {from, static_cast<int>(larger<int64_t>(0, smaller<int64_t>(most, end() - from)))};
  }
};

// The size of the parts when `size` is cut into `parts`, at multiples of `unit`.
int part_size(int64_t size, int64_t parts, int unit) { return static_cast<int>(round_up(ceil_div(size, parts), unit)); }

// Rows are cut until every thread has as many tasks as any other, and columns further only when rows run out.
// No cut changes the order of the additions: a panel adds in one chain, and a stream's block is always one group wide.
Tile block_for(const Routines& routines, Method method, const Problem& problem, int threads) {
  const int64_t rows = problem.sparse.rows;
  const int64_t columns = problem.columns;
  const int group = tile_of(routines, method).columns;
  const int64_t column_parts = larger(ceil_div(columns, method == Method::stream ? group : kMaxBlockColumns),
                                      ceil_div<int64_t>(threads, ceil_div(rows, routines.lanes) * problem.batches));
  const int block_columns = part_size(columns, column_parts, group);
  const int64_t others = ceil_div(columns, block_columns) * problem.batches;
  const int64_t row_parts = ceil_div(round_up(ceil_div(rows, kMaxBlockRows) * others, threads), others);
  return {part_size(rows, row_parts, routines.lanes), block_columns,
          kPackedBytes / kChunkDenseBytes / smaller(block_columns, problem.columns) * chunk_depth(routines)};
}

Lookahead::Region region(const std::byte* start, int64_t run_bytes, int64_t pitch, int64_t runs) {
  if (run_bytes == pitch) return {start, run_bytes * runs + kCacheLine - 1, 0, 1};
  // A run that starts within a cache line may reach into one more.
  const bool aligned = (reinterpret_cast<uintptr_t>(start) | static_cast<uintptr_t>(pitch)) % kCacheLine == 0;
  return {start, run_bytes + (aligned ? 0 : kCacheLine - 1), pitch, runs};
}

int64_t cache_lines(const Lookahead::Region& region) { return region.runs * ceil_div(region.run_bytes, kCacheLine); }

// Computes one block of D.
class Task {
 public:
  Task(const Routines& routines, const Product& product, int32_t batch, Span rows, Span columns, Scratch& scratch)
      : routines_(routines),
        product_(product),
        layout_(Format::plain, product.problem.sparse),
        batch_(batch),
        rows_(rows),
        columns_(columns),
        scratch_(scratch) {}

  void run(Method method, int block_depth) const {
    const Span whole{0, product_.problem.sparse.depth};
    const bool crosswise = method == Method::stream && !product_.problem.sparse.depth_contiguous;
    const int band_rows = crosswise ? kMaxBlockRows : kBandRows;
    // With the depth in one part, each band's sums make room for the next.
    const bool one_part = whole.size <= block_depth;
    const int64_t pitch = round_up(one_part ? smaller(rows_.size, band_rows) : rows_.size, kRunLength) + kSumsPadding;
    for (Span depth = whole.part(0, block_depth); depth.size > 0; depth = whole.part(depth.end(), block_depth)) {
      routines_.pack_dense(dense_part(depth), scratch_.packed);
      for (Span band = rows_.part(rows_.start, band_rows); band.size > 0; band = rows_.part(band.end(), band_rows)) {
        const Sums sums{scratch_.sums + (one_part ? 0 : band.start - rows_.start), pitch, depth.start > 0};
        if (crosswise) {
          routines_.cross_stream(sparse_part(band, depth), scratch_.staged, scratch_.packed, columns_.size, sums);
        } else if (method == Method::stream) {
          routines_.stream(sparse_part(band, depth), scratch_.packed, columns_.size, sums);
        } else if (product_.problem.sparse.depth_contiguous) {
          multiply_in_place(band, depth, sums);
        } else {
          multiply_staged(band, depth, sums);
        }
        if (depth.end() < whole.end()) continue;
        routines_.finish(product_.epilogue, {batch_, band.start, columns_.start, band.size, columns_.size}, sums);
      }
    }
  }

 private:
  void multiply_in_place(Span band, Span depth, Sums sums) const {
    const int lanes = routines_.lanes;
    for (int64_t row = band.start; row < band.end(); row += lanes, sums.data += lanes) {
      Lookahead next = lookahead(rows_.part(row + lanes, lanes), depth);
      routines_.panel(sparse_part(band.part(row, lanes), depth), nullptr, scratch_.packed, columns_.size, sums, next);
    }
  }

  // Where the rows are contiguous a panel alone would take a few bytes from each of many pages, so the values of a
  // whole band are read together, a chunk at a time.
  void multiply_staged(Span band, Span depth, Sums sums) const {
    const int lanes = routines_.lanes;
    const int size = chunk_depth(routines_);
    const std::byte* packed = scratch_.packed;
    for (Span chunk = depth.part(depth.start, size); chunk.size > 0; chunk = depth.part(chunk.end(), size)) {
      routines_.stage(sparse_part(band, chunk).values, scratch_.staged);
      Lookahead next = chunk.end() < depth.end()
                           ? lookahead(band, depth.part(chunk.end(), size))
                           : lookahead(rows_.part(band.end(), kBandRows), depth.part(depth.start, size));
      for (int first = 0; first < band.size; first += lanes) {
        routines_.panel(sparse_part(band.part(band.start + first, lanes), chunk),
                        scratch_.staged + first * kStagedPitch, packed, columns_.size,
                        {sums.data + first, sums.pitch, sums.started}, next);
      }
      packed += columns_.size * kChunkDenseBytes;
      sums.started = true;
    }
  }

  // Fetches these weights in the order in which they lie, over the time that as many take to multiply.
  [[nodiscard]] Lookahead lookahead(Span rows, Span depth) const {
    if (rows.size == 0) return {};
    const auto [values, metadata, metadata_pitch] = sparse_part(rows, depth);
    Lookahead next{region(metadata, ceil_div(depth.size, 8), metadata_pitch, rows.size),
                   product_.problem.sparse.depth_contiguous
                       ? region(values.data, values.depth * values.depth_stride, values.line_stride, values.count)
                       : region(values.data, values.count * values.line_stride, values.depth_stride, values.depth)};
    const int calls = 2 * ceil_div(rows.size, routines_.lanes) * ceil_div(columns_.size, routines_.group_columns) *
                      ceil_div(depth.size, slice_depth(routines_));
    next.pace = static_cast<int>(ceil_div(cache_lines(next.region) + cache_lines(next.later), calls));
    return next;
  }

  [[nodiscard]] Lines dense_part(Span depth) const {
    const Strides& strides = product_.problem.dense;
    const int64_t bytes = layout_.element_bytes;
    return {static_cast<const std::byte*>(product_.dense) + strides.offset(batch_, depth.start, columns_.start) * bytes,
            strides.column * bytes, strides.row * bytes, columns_.size, depth.size};
  }

  [[nodiscard]] SparseBlock sparse_part(Span rows, Span depth) const {
    const auto* sparse = static_cast<const std::byte*>(product_.sparse);
    const int32_t batch = product_.problem.sparse.batches == 1 ? 0 : batch_;
    const Strides& strides = layout_.values;
    const int64_t bytes = layout_.element_bytes;
    return {{sparse + strides.offset(batch, rows.start, depth.start / 2) * bytes, strides.row * bytes,
             strides.column * bytes, rows.size, depth.size / 2},
            sparse + layout_.metadata_offset(batch, rows.start, depth.start / 8),
            layout_.metadata_pitch};
  }

  const Routines& routines_;
  const Product& product_;
  CompressedLayout layout_;
  int32_t batch_;
  Span rows_;
  Span columns_;
  Scratch& scratch_;
};

}  // namespace

Tile tile_of(const Routines& routines, Method method) {
  if (method == Method::stream) return {kStreamRows, routines.stream_columns, slice_depth(routines)};
  return {routines.lanes, routines.group_columns, chunk_depth(routines)};
}

double serial_seconds(const Routines& routines, Method method, const Problem& problem) {
  // One core of a recent server. Its shuffle and multiply units share three ports.
  constexpr double kOperationsPerSecond = 3 * 3.8e9;
  constexpr double kBytesPerSecond = 40e9;
  constexpr double kCallSeconds = 0.2e-6;
  const bool stream = method == Method::stream;
  const Tile tile = tile_of(routines, method);
  const SparseShape& sparse = problem.sparse;

  // Operations for a vector of kept values: to prepare it, and to multiply it by one column. A stream reads a whole
  // vector of the dense operand for that, where a panel reads a lane's worth.
  const bool widens = element_bytes(routines.arithmetic) > bytes_of(sparse.type) && bytes_of(sparse.type) == 1;
  const double indices = routines.arithmetic == Arithmetic::i16 ? 4 : 0;  // AVX2 cannot shift each byte
  const double prepare = (stream ? 5 + indices : (sparse.depth_contiguous ? 14 : 28)) + (widens ? 6 : 0);
  const double dot = routines.arithmetic == Arithmetic::i16 ? 2 : 1;
  const double multiply = (routines.lanes == kPortableLanes ? 10 : 1) + dot + (stream ? 0.7 : 0);
  // With fewer columns than this, a panel waits for each addition to finish.
  constexpr int kBusyColumns = 7;
  const double columns = stream ? problem.columns : larger(problem.columns, kBusyColumns);
  // For one sum: a stream along the depth has to add up its lanes before the epilogue.
  const double finish = 20.0 / routines.lanes + (stream && sparse.depth_contiguous ? 8 : 0);

  const auto passes = static_cast<double>(ceil_div<int64_t>(problem.columns, stream ? tile.columns : kMaxBlockColumns));
  const auto rows = static_cast<double>(round_up<int64_t>(sparse.rows, tile.rows));
  const auto slices = static_cast<double>(ceil_div<int64_t>(sparse.depth, slice_depth(routines)));
  const double packing = 16 * slices * static_cast<double>(ceil_div<int64_t>(sparse.rows, kMaxBlockRows));  // a column
  const double computing =
      (rows * slices * prepare * passes + (rows * (slices * multiply + finish) + packing) * columns) /
      kOperationsPerSecond;
  const double fetching = passes * sparse.rows * sparse.depth * (0.5 * bytes_of(sparse.type) + 0.125) / kBytesPerSecond;
  // The two overlap, but not perfectly.
  return kCallSeconds + problem.batches * (larger(computing, fetching) + 0.25 * smaller(computing, fetching));
}

void multiply(const Routines& routines, Method method, const Product& product) {
  const Problem& problem = product.problem;
  const int threads = threads_for(serial_seconds(routines, method, problem));
  const Tile block = block_for(routines, method, problem, threads);
  const int64_t column_blocks = ceil_div<int64_t>(problem.columns, block.columns);
  const int64_t blocks = column_blocks * ceil_div<int64_t>(problem.sparse.rows, block.rows);
  for_each_task(blocks * problem.batches, threads, [&](int64_t task, std::byte* scratch) {
    const Span rows = Span{0, problem.sparse.rows}.part(task % blocks / column_blocks * block.rows, block.rows);
    const Span columns = Span{0, problem.columns}.part(task % column_blocks * block.columns, block.columns);
    Task(routines, product, static_cast<int32_t>(task / blocks), rows, columns, *new (scratch) Scratch)
        .run(method, block.depth);
  });
}

}  // namespace hipsparselt::cpu
