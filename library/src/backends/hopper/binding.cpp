#include "backends/hopper/binding.hpp"

#include <limits>

#include "backends/hopper/routing.hpp"
#include "backends/hopper/scheduler.hpp"
#include "backends/hopper/tensor_map.hpp"

namespace hipsparselt::hopper {
namespace {

Lines dense_lines(const Problem& problem, bool transposing) {
  const int bytes = bytes_of(problem.sparse.type);
  const Strides& strides = problem.dense;
  return transposing
             ? Lines{bytes, problem.columns, problem.sparse.depth, strides.row, dense_batches(problem), strides.batch}
             : Lines{bytes,          problem.sparse.depth,   problem.columns,
                     strides.column, dense_batches(problem), strides.batch,
                     bytes == 4};
}

// The tiles along one side of D.
struct Side {
  int extent;
  int tile;
  int sharers;
  bool trims_edge;
};

// `describe(index, lines)` makes a tensor map for boxes of that many lines, and returns the bytes of a slot.
template <class Describe>
Boxes describe_boxes(const Side& side, Describe describe) {
  const int rest = side.extent % side.tile;
  // A multicast peer's rows start on a whole swizzle pattern.
  const int edge_lines = side.sharers == 1 ? rest : round_up(rest, 8 * side.sharers);
  const bool trims = side.trims_edge && rest != 0 && edge_lines < side.tile;
  Boxes boxes{.sizes = {}, .edge = trims ? side.extent - rest : std::numeric_limits<int32_t>::max()};
  if (boxes.edge > 0) boxes.sizes[0] = {side.tile / side.sharers, describe(0, side.tile / side.sharers)};
  if (trims) boxes.sizes[1] = {edge_lines / side.sharers, describe(1, edge_lines / side.sharers)};
  return boxes;
}

void describe_weights(SpmmArguments& arguments, const TileShape& tile, const CompressedLayout& layout,
                      const Product& product) {
  const SparseShape& sparse = product.problem.sparse;
  const int sharers = arguments.schedule.cluster_columns;
  const int line = kLineBytes / tile.element_bytes;
  arguments.skew = static_cast<int32_t>(reinterpret_cast<uintptr_t>(product.sparse) % kTmaAlignment);
  const char* start = static_cast<const char*>(product.sparse) - arguments.skew;
  const Lines values{tile.element_bytes,
                     arguments.skew / tile.element_bytes + sparse.depth / 2,
                     sparse.rows,
                     layout.values.row,
                     sparse.batches,
                     layout.values.batch,
                     sparse.type == Type::f32};
  // Where a box's lines straddle cache lines, fetching those whole would fetch them twice.
  const auto promotion =
      values.pitch % line == 0 ? CU_TENSOR_MAP_L2_PROMOTION_L2_128B : CU_TENSOR_MAP_L2_PROMOTION_NONE;
  const Side side{sparse.rows, tile.rows(), sharers, arguments.schedule.trims_edges && sharers == 1};
  arguments.value_boxes = describe_boxes(side, [&](int index, int lines) {
    arguments.values[index] =
        tensor_map(start, values, {tile.fetched(kLineBytes) / tile.element_bytes, lines, 1}, promotion);
    return tile.step_weight_bytes() - (tile.rows() - lines * sharers) * tile.fetched(kLineBytes);
  });
  // The 16-bit metadata of cuSPARSELt's format may end after half a block.
  const int block_bytes = kMetadataBlockBytes / (layout.metadata_pitch % kMetadataBlockBytes == 0 ? 1 : 2);
  arguments.step_metadata_blocks = tile.step_metadata_blocks() * kMetadataBlockBytes / block_bytes;
  arguments.has_cusparselt_format = layout.format == Format::cusparselt;
  const Lines words{4,
                    ceil_div(arguments.skew + block_bytes, 4),
                    layout.metadata_pitch / block_bytes,
                    block_bytes / 4,
                    int64_t{arguments.blocks_down} * sparse.batches,
                    layout.metadata_pitch / 4};
  arguments.metadata =
      tensor_map(start + layout.metadata_start, words,
                 {tile.fetched(block_bytes) / 4, arguments.step_metadata_blocks, tile.rows() / sharers / kBlockRows});
}

void describe_dense(SpmmArguments& arguments, const TileShape& tile, const Product& product) {
  const int sharers = arguments.schedule.cluster_rows;
  const int half_depth = tile.step_depth() / 2;
  const Lines dense = dense_lines(product.problem, tile.transposing);
  // A transposing tile's lines run across the columns, and its sharers divide the depth.
  const Side side = tile.transposing
                        ? Side{half_depth, half_depth, sharers, false}
                        : Side{product.problem.columns, tile.columns, sharers, arguments.schedule.trims_edges};
  arguments.dense_boxes = describe_boxes(side, [&](int index, int lines) {
    arguments.dense[index] =
        tensor_map(product.dense, dense, {tile.transposing ? tile.strip_columns() : half_depth, lines, 1});
    return tile.transposing ? tile.dense_slot_bytes() : tile.halves_per_slot() * lines * sharers * kLineBytes;
  });
}

}  // namespace

bool tma_reads_dense(const Problem& problem, bool transposing) {
  return (transposing ? problem.dense.column : problem.dense.row) == 1 && problem.dense_alignment >= kTmaAlignment &&
         dense_lines(problem, transposing).suit_tma();
}

SpmmArguments bind_spmm(const TileShape& tile, const Schedule& schedule, const CompressedLayout& layout,
                        const Product& product) {
  const Problem& problem = product.problem;
  const int steps = steps_of(tile, problem, 1);
  SpmmArguments arguments{};
  arguments.schedule = schedule;
  arguments.stacks_of_batch = Divisor(schedule.stacks_down * schedule.stacks_across);
  arguments.stacks_of_band = Divisor(schedule.band * schedule.stacks_across);
  arguments.band_heights[0] = Divisor(schedule.band);
  arguments.band_heights[1] = Divisor((schedule.stacks_down - 1) % schedule.band + 1);
  arguments.sparse_type = problem.sparse.type;
  arguments.dense_type = problem.dense_type;
  arguments.rows = problem.sparse.rows;
  arguments.columns = problem.columns;
  arguments.step_depth = tile.step_depth();
  arguments.steps_per_part = steps / schedule.split;
  arguments.longer_parts = steps % schedule.split;
  arguments.blocks_down = ceil_div(problem.sparse.rows, kBlockRows);
  arguments.sparse_is_batched = problem.sparse.batches > 1;
  arguments.dense_is_batched = dense_batches(problem) > 1;
  describe_weights(arguments, tile, layout, product);
  describe_dense(arguments, tile, product);
  route_output(arguments, tile, product);
  return arguments;
}

}  // namespace hipsparselt::hopper
