#include "backends/gpu/gpu_device.hpp"

#include <algorithm>
#include <bit>

namespace hipsparselt::gpu {
namespace {

// AMD's grids hold fewer than 2^32 threads.
constexpr int64_t kMostBlocks = (int64_t{1} << 32) / kPreparationThreads - 1;

uint32_t blocks_for(int64_t tasks) { return static_cast<uint32_t>(std::min(tasks, kMostBlocks)); }

bool runs_along_depth(const CompressedLayout& layout) { return layout.values.column == 1; }

// A warp reads and writes the most contiguous bytes if it goes straight along its lines.
constexpr Arrangement straight(bool along_depth) {
  return {along_depth, Arrangement::kWarpBits, Arrangement::kWarpBits};
}

Arrangement arrange_packing(const CompressedLayout& target, bool from_depth, bool from_dense) {
  if (target.format == Format::plain && from_depth == runs_along_depth(target)) return straight(from_depth);
  // A sector of Hopper's metadata describes several rows, so a warp takes 16.
  if (from_depth == runs_along_depth(target)) return {true, 3, 5};
  // Where the matrix is turned, a warp takes a rectangle that has whole sectors on both sides.
  const bool wide = target.element_bytes > 1;
  if (from_depth) return wide ? Arrangement{false, 2, 4} : Arrangement{false, 3, 5};
  return from_dense ? Arrangement{true, static_cast<uint8_t>(wide ? 2 : 3), 3} : Arrangement{true, 3, 4};
}

// Blocks follow the target's lines: DRAM suffers more from scattered writes than from scattered reads.
Coverage cover(Arrangement threads, bool to_depth, int64_t rows, int64_t depth, int columns) {
  Coverage coverage{.threads = threads, .inner_is_depth = to_depth};
  const int64_t down = ceil_div(rows, threads.size().row * kPatchRows);
  const int64_t across = ceil_div(depth, threads.size().depth * columns);
  coverage.inner_blocks = static_cast<uint32_t>(coverage.inner_is_depth ? across : down);
  coverage.outer_blocks = static_cast<uint32_t>(coverage.inner_is_depth ? down : across);
  return coverage;
}

int patch_columns(Preparation kernel, Type type) { return run_bytes(kernel, type) / bytes_of(type); }

Coverage cover_dense(Preparation kernel, const SparseShape& shape, bool relays) {
  const bool along = shape.depth_contiguous;
  return cover(straight(along).relaying(relays), along, shape.rows, shape.depth, patch_columns(kernel, shape.type));
}

Coverage cover_compressed(Preparation kernel, const SparseShape& shape, const CompressedLayout& target,
                          Arrangement threads) {
  return cover(threads, runs_along_depth(target), target.described_rows(shape.rows), target.described_depth(),
               patch_columns(kernel, shape.type));
}

// For a rectangle whose shape is fixed.
Arrangement arrange_within(int row_bits, bool along_depth) {
  const int bits = along_depth ? kThreadBits - row_bits : row_bits;
  return {along_depth, static_cast<uint8_t>(std::min(bits, Arrangement::kWarpBits)), static_cast<uint8_t>(bits)};
}

int relay_bytes(const PreparationArguments& arguments) {
  const bool relays = arguments.coverage.threads.relays || arguments.storing_threads.relays ||
                      arguments.packing_threads[0].relays || arguments.packing_threads[1].relays;
  return relays ? kPreparationThreads * kRelayedPatchBytes : 0;
}

// A relay turns the matrix itself, so warps follow the source's lines. The rectangle has whole cache lines either way,
// and whole blocks of Hopper's metadata.
Arrangement arrange_relay(bool from_depth) { return arrange_within(kTurnedRowBits, from_depth).relaying(true); }

}  // namespace

bool GpuDevice::relays(const void* matrix, const Strides& strides, Type type) const {
  const bool along_depth = strides.column == 1;
  const int bytes = bytes_of(type);
  const auto starts = reinterpret_cast<uintptr_t>(matrix) |
                      static_cast<uintptr_t>((along_depth ? strides.row : strides.column) | strides.batch) * bytes;
  return aligns_stores() && starts % (along_depth ? kRunBytes : kPatchRows * bytes) != 0;
}

Arrangement GpuDevice::arrange_compressed(const void* source, const Strides& strides, bool from_dense,
                                          const void* buffer, const CompressedLayout& target, Type type) const {
  const bool from_depth = strides.column == 1;
  // Ragged columns take several loads each, which are cheap only if a warp's lie together.
  if (relays(buffer, target.values, type) || (!from_depth && relays(source, strides, type)))
    return arrange_relay(from_depth);
  return arrange_packing(target, from_depth, from_dense);
}

Coverage cover_for_packing(const SparseShape& shape) {
  const Arrangement threads = shape.depth_contiguous ? straight(true) : Arrangement{true, 2, 3};
  return cover(threads, true, shape.rows, shape.depth, kRunBytes / bytes_of(shape.type));
}

void GpuDevice::prune(const Weights& weights, PruneRule rule, const void* in, void* out, Stream stream) const {
  const Preparation kernel = rule == PruneRule::strip ? Preparation::strip : Preparation::tile;
  launch_pruning(kernel, {.weights = weights, .in = in, .out = out}, stream);
}

void GpuDevice::prune_for_compression(const Weights& weights, const void* in, void* out, Stream stream) const {
  launch_pruning(Preparation::strip, {.weights = weights, .in = in, .out = out, .for_compression = true}, stream);
}

void GpuDevice::launch_pruning(Preparation kernel, PreparationArguments arguments, Stream stream) const {
  const Weights& weights = arguments.weights;
  arguments.coverage = cover_dense(kernel, weights.shape, relays(arguments.out, weights.strides, weights.shape.type));
  launch_over_matrix(kernel, arguments, stream);
}

void GpuDevice::check(const Weights& weights, const void* in, int* invalid, Stream stream) const {
  PreparationArguments arguments{.weights = weights, .in = in};
  arguments.flag = invalid;
  arguments.coverage = cover_dense(Preparation::check, weights.shape, false);
  launch_over_matrix(Preparation::check, arguments, stream);
}

void GpuDevice::compress(const Weights& weights, const void* in, void* compressed, Stream stream) const {
  const SparseShape& shape = weights.shape;
  PreparationArguments arguments{.weights = weights, .layout = {info().format, shape}, .in = in, .out = compressed};
  arguments.coverage =
      cover_compressed(Preparation::compress, shape, arguments.layout,
                       arrange_compressed(in, weights.strides, true, compressed, arguments.layout, shape.type));
  launch_over_matrix(Preparation::compress, arguments, stream);
}

void GpuDevice::decompress(const SparseShape& shape, const void* compressed, const Weights& dense, void* out,
                           Stream stream) const {
  PreparationArguments arguments{.weights = dense, .layout = {info().format, shape}, .in = compressed, .out = out};
  if (shape.type == Type::f32 && info().format == Format::hopper && dense.shape.depth_contiguous) {
    // The kernel for halves has shorter runs, whose stores fill whole sectors.
    arguments.weights = {as_halves(dense.shape), {2 * dense.strides.row, 1, 2 * dense.strides.batch}};
    arguments.layout = {Format::hopper, as_halves(shape)};
  }
  const SparseShape& target = arguments.weights.shape;
  const bool along = target.depth_contiguous;
  // A warp that turns the matrix takes two runs of each row, so that it reads whole sectors.
  Arrangement threads = along == runs_along_depth(arguments.layout) ? straight(along) : Arrangement{along, 4, 4};
  if (run_bytes(Preparation::decompress, target.type) == kRunBytes &&
      relays(out, arguments.weights.strides, target.type))
    threads = arrange_relay(runs_along_depth(arguments.layout));
  arguments.coverage =
      cover(threads, along, target.rows, target.depth, patch_columns(Preparation::decompress, target.type));
  launch_over_matrix(Preparation::decompress, arguments, stream);
}

void GpuDevice::export_plain(const SparseShape& shape, const void* compressed, void* plain, Stream stream) const {
  convert(shape, info().format, Format::plain, {.in = compressed, .out = plain}, stream);
}

void GpuDevice::import_plain(const SparseShape& shape, const void* plain, void* compressed, int* invalid,
                             Stream stream) const {
  convert(shape, Format::plain, info().format, {.in = plain, .out = compressed, .flag = invalid}, stream);
}

void GpuDevice::convert(SparseShape shape, Format from, Format to, PreparationArguments arguments,
                        Stream stream) const {
  if (from == to) shape.depth_contiguous = true;  // a copy may take the values in any order
  arguments.weights.shape = shape;
  arguments.layout = {from, shape};
  arguments.second_layout = {to, shape};
  arguments.coverage = cover_compressed(Preparation::convert, shape, arguments.second_layout,
                                        arrange_compressed(arguments.in, arguments.layout.values, false, arguments.out,
                                                           arguments.second_layout, shape.type));
  launch_over_matrix(Preparation::convert, arguments, stream);
}

void GpuDevice::prune_and_compress(const Weights& weights, const void* in, const BothWays& out, Stream stream) const {
  const SparseShape& shape = weights.shape;
  PreparationArguments arguments{.weights = weights,
                                 .layout = {info().format, shape},
                                 .in = in,
                                 .out = out.compressed,
                                 .second_layout = {info().format, transposed(shape)},
                                 .transposed = out.transposed,
                                 .pruned = out.pruned};
  const bool along = shape.depth_contiguous;
  const int columns = patch_columns(Preparation::prune_and_compress, shape.type);
  // The Hopper format pads the rows at least as far as the depth, and the plain format's padding lies within a patch.
  arguments.coverage = cover(arrange_within(kTurnedRowBits, along), along, arguments.layout.described_rows(shape.rows),
                             arguments.second_layout.described_rows(shape.depth), columns);
  arguments.storing_threads = arrange_within(along ? kTurnedRowBits - 1 : kTurnedRowBits, along)
                                  .relaying(out.pruned != nullptr && relays(out.pruned, weights.strides, shape.type));
  const int turned_row_bits = kTurnedDepthBits + std::countr_zero(static_cast<unsigned>(columns / kPatchRows));
  arguments.packing_threads[0] = arrange_within(kTurnedRowBits, runs_along_depth(arguments.layout))
                                     .relaying(relays(out.compressed, arguments.layout.values, shape.type));
  arguments.packing_threads[1] = arrange_within(turned_row_bits, runs_along_depth(arguments.second_layout))
                                     .relaying(relays(out.transposed, arguments.second_layout.values, shape.type));
  launch_over_matrix(Preparation::prune_and_compress, arguments, stream);
}

void GpuDevice::compress_entries(const Scatter& scatter, Stream stream) const {
  for (const Scatter::Pass pass : Scatter::kPasses) {
    const ScatterArguments arguments{scatter, pass, blocks_for(ceil_div(scatter.items(pass), kItemsPerBlock))};
    if (arguments.blocks != 0) launch(Preparation::scatter, arguments.blocks, 0, &arguments, stream);
  }
}

void GpuDevice::count_entries(const Gather& gather, Stream stream) const {
  const GatherArguments arguments{gather, blocks_for(gather.matrix.rows())};
  if (arguments.blocks != 0) launch(Preparation::count_entries, arguments.blocks, 0, &arguments, stream);
  launch(Preparation::sum_counts, 1, 0, &arguments, stream);
}

void GpuDevice::list_entries(const Gather& gather, Stream stream) const {
  if (gather.capacity == 0) return;  // there is no room for an entry, or for the error marker
  const PreparationArguments first_column{.flag = gather.columns};
  launch(Preparation::clear_flag, 1, 0, &first_column, stream);
  const GatherArguments arguments{gather, blocks_for(gather.matrix.rows())};
  launch(Preparation::list_entries, arguments.blocks, 0, &arguments, stream);
}

void GpuDevice::launch_over_matrix(Preparation kernel, PreparationArguments& arguments, Stream stream) const {
  if (arguments.flag != nullptr) launch(Preparation::clear_flag, 1, 0, &arguments, stream);
  Coverage& coverage = arguments.coverage;
  const int64_t batches = arguments.weights.shape.batches;
  const int64_t inner = coverage.inner_blocks;
  const int64_t outer = coverage.outer_blocks;
  const int64_t outer_at_once = std::clamp<int64_t>(kMostBlocks / inner, 1, outer);
  const int64_t batches_at_once = std::max<int64_t>(kMostBlocks / (inner * outer), 1);

  for (int64_t batch = 0; batch < batches; batch += batches_at_once) {
    for (int64_t first = 0; first < outer; first += outer_at_once) {
      coverage.first_batch = static_cast<uint32_t>(batch);
      coverage.first_outer_block = static_cast<uint32_t>(first);
      coverage.outer_blocks = static_cast<uint32_t>(std::min(outer_at_once, outer - first));
      const int64_t blocks = inner * coverage.outer_blocks * std::min(batches_at_once, batches - batch);
      launch(kernel, static_cast<uint32_t>(blocks), relay_bytes(arguments), &arguments, stream);
    }
  }
}

}  // namespace hipsparselt::gpu
