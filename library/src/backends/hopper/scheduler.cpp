#include "backends/hopper/scheduler.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/error.hpp"

namespace hipsparselt::hopper {
namespace {

// Coordinates are 32-bit, and those of a stack's last tile may lie this far beyond the matrix.
constexpr int32_t kLargestExtent = std::numeric_limits<int32_t>::max() - 2048;

// What a bf16 cannot hold stays in the instruction's accumulator. Beyond this K that outgrows the sums between two
// promotions, and costs them precision.
constexpr int32_t kMaxKForBf16Promotion = 1 << 17;

bool is_accurate_enough(const TileShape& tile, const Problem& problem) {
  return !tile.promotes ||
         (tile.can_promote() && (!tile.promotes_to_bf16() || problem.sparse.depth <= kMaxKForBf16Promotion));
}

int units_per_part(const TileShape& tile, int split) {
  return round_up(ceil_div(tile.units(), split), tile.staged_units());
}

int exchanged_bytes(const TileShape& tile, int split) {
  return units_per_part(tile, split) * (split - 1) * tile.warpgroups * kUnitSumBytes;
}

int borrowed_dense_bytes(const TileShape& tile) { return tile.borrows_dense_slot() ? tile.dense_slot_bytes() : 0; }

// Gives the two rings about the same number of steps to run ahead, and no more slots than there is work for.
void divide_shared_memory(Schedule& schedule, const TileShape& tile, int residents, int64_t steps) {
  const int weight_bytes = tile.weight_slot_bytes();
  const int dense_bytes = tile.dense_slot_bytes();
  const int halves = tile.halves_per_slot();
  const int step_bytes = weight_bytes + 2 * tile.dense_half_bytes();
  const int needed = static_cast<int>(std::clamp<int64_t>(steps, 2, kMostWeightSlots));
  const int exchanged = schedule.split == 1 ? 0 : exchanged_bytes(tile, schedule.split);
  int room = shared_bytes_for(residents) - kBarrierBytes;
  // Memory of their own spares the parts a barrier, but is not worth a shallow pipeline.
  schedule.sums_overlay_rings = exchanged > 0 && room - exchanged < std::min(needed, 4) * step_bytes;
  if (!schedule.sums_overlay_rings) room -= exchanged;

  const auto dense_slots = [&](int slots) {
    return std::min((room - slots * weight_bytes) / dense_bytes, kMostDenseSlots);
  };
  const auto lead = [&](int slots) { return std::min(2 * (slots - 1), halves * (dense_slots(slots) - 1)); };
  int slots = std::clamp((room + 2 * tile.dense_half_bytes() - dense_bytes) / step_bytes, 2, kMostWeightSlots);
  if (slots < kMostWeightSlots && lead(slots + 1) >= lead(slots)) ++slots;
  schedule.weight_slots = std::min(slots, needed);
  schedule.dense_slots = std::min(dense_slots(slots), 2 * needed / halves);

  const int rings_end = kBarrierBytes + schedule.weight_slots * weight_bytes + schedule.dense_slots * dense_bytes;
  schedule.units_per_part = units_per_part(tile, schedule.split);
  schedule.exchange_offset = schedule.sums_overlay_rings ? kBarrierBytes + weight_bytes : rings_end;
  const int exchange_end = schedule.exchange_offset + exchanged;
  schedule.split_staging_offset = schedule.sums_overlay_rings ? exchange_end : rings_end - dense_bytes;
  schedule.shared_bytes =
      std::max({rings_end, exchange_end, schedule.split_staging_offset + borrowed_dense_bytes(tile)});
}

}  // namespace

Footprint::Footprint(const Problem& problem) {
  const double element = bytes_of(problem.sparse.type);
  const double rows = problem.sparse.rows;
  const double depth = problem.sparse.depth;
  weights = rows * depth * (element / 2 + 0.125) * problem.sparse.batches;
  dense = depth * problem.columns * element * dense_batches(problem);
  output = rows * problem.columns * bytes_of(problem.output_type) * problem.batches;
}

bool dense_stays_in_l2(const Hardware& hardware, const Problem& problem) {
  return static_cast<double>(problem.sparse.depth) * problem.columns * bytes_of(problem.sparse.type) <
         0.35 * hardware.l2_bytes;
}

bool has_countable_tiles(const Variant& variant, const Problem& problem) {
  const TileShape tile = variant.tile(problem);
  const double down = std::ceil(static_cast<double>(problem.sparse.rows) / tile.rows()) + variant.cluster_rows - 1;
  const double across = std::ceil(static_cast<double>(problem.columns) / tile.columns);
  return down * across * problem.batches <= std::numeric_limits<int32_t>::max();
}

int max_split(const Hardware& hardware, const Variant& variant, const Problem& problem) {
  const TileShape tile = variant.tile(problem);
  const int sharers = variant.cluster_rows * variant.cluster_columns;
  if (!multiplies(variant, problem.sparse.type, problem.dense_type) || (tile.skewed && !has_skewed_form(variant)) ||
      !is_accurate_enough(tile, problem) || hardware.clusters_at_once[0][sharers] == 0 ||
      std::max({problem.sparse.rows, problem.sparse.depth, problem.columns}) > kLargestExtent) {
    return 0;
  }
  // Splitting only helps while there are SMs to fill, or a last round of tiles to even out, and not below two steps.
  const int64_t tiles =
      int64_t{ceil_div(problem.sparse.rows, tile.rows())} * ceil_div(problem.columns, tile.columns) * problem.batches;
  const int most_tiles = hardware.sms * (tile.columns <= 32 ? 4 : 2);
  const int steps = steps_of(tile, problem, 1);
  const int room =
      shared_bytes_for(variant.residents) - kBarrierBytes - tile.weight_slot_bytes() - borrowed_dense_bytes(tile);
  int split = 1;
  while (tile.can_split() && 2 * split < steps && tiles <= most_tiles / (split + 1) &&
         sharers * (split + 1) <= kLargestCluster && hardware.clusters_at_once[0][sharers * (split + 1)] > 0 &&
         exchanged_bytes(tile, split + 1) <= room) {
    ++split;
  }
  return split;
}

Schedule lay_out(const Hardware& hardware, const Variant& variant, const Problem& problem, int split) {
  const TileShape tile = variant.tile(problem);
  Schedule schedule{.cluster_rows = variant.cluster_rows, .cluster_columns = variant.cluster_columns, .split = split};
  schedule.stacks_down = ceil_div(problem.sparse.rows, tile.rows() * variant.cluster_rows);
  schedule.stacks_across = ceil_div(problem.columns, tile.columns * variant.cluster_columns);
  const int64_t stacks = int64_t{schedule.stacks_down} * schedule.stacks_across * problem.batches;
  require_countable(stacks);
  schedule.stacks = static_cast<uint32_t>(stacks);
  // A thread block that has its SM to itself stays for many tiles, so that its loads run ahead into the next.
  const bool persistent = variant.residents == 1 && split == 1;
  const int sharers = variant.cluster_rows * variant.cluster_columns;
  // Clusters of four leave 12 SMs idle, and gain only 1 to 2% per SM over clusters of two: too little to fill those.
  const uint32_t at_once = hardware.clusters_at_once[0][sharers];
  schedule.clusters = persistent ? std::min(schedule.stacks, at_once) : schedule.stacks;
  const int64_t steps = int64_t{steps_of(tile, problem, split)} * ceil_div(schedule.stacks, schedule.clusters);
  divide_shared_memory(schedule, tile, variant.residents, steps);

  // That leaves the matrix units idle for a moment, which only a shallow ring makes worth it. It gains 3 to 6%
  // with a narrow tile, and loses up to 11% with a wide one.
  schedule.releases_early = tile.halves_per_slot() == 2 && schedule.weight_slots <= 4;

  // DRAM is quicker on longer pieces of a row, but a ring that waits to be half empty must be deep.
  if (schedule.weight_slots >= 6 && steps > schedule.weight_slots + 1) {
    schedule.burst = schedule.weight_slots >= 8 && stacks * sharers * split > int64_t{2} * hardware.sms ? 4 : 2;
  }

  // If L2 holds the dense operand, the weights pass it once, a row of tiles at a time. Otherwise the tiles in progress
  // form a rectangle whose operands are about the same size. So do those that rely on L2 alone to share them.
  constexpr uint32_t kBandRows = 4096;
  const bool by_rows = dense_stays_in_l2(hardware, problem) && (sharers > 1 || schedule.stacks_across <= 2);
  schedule.band = std::min(by_rows ? 1 : kBandRows / (tile.rows() * variant.cluster_rows), schedule.stacks_down);
  return schedule;
}

Schedule schedule_for(const Hardware& hardware, const Variant& variant, const Problem& problem, int split) {
  Schedule schedule = lay_out(hardware, variant, problem, split);
  const TileShape tile = variant.tile(problem);
  const Footprint bytes(problem);
  const int cluster_size = variant.cluster_rows * variant.cluster_columns * split;
  const int64_t blocks = int64_t{schedule.stacks} * cluster_size;
  const double starting = std::min<double>(blocks, hardware.sms * variant.residents);
  // In a long, wide product the power limit binds, and TMA's zeros are cheaper to multiply than stale lines.
  const int steps = steps_of(tile, problem, split);
  schedule.trims_edges = tile.sums_per_thread() < 128 || (schedule.stacks <= schedule.clusters && steps <= 32);
  // FP8 sums are truncated, so their error would depend on which way a tile goes.
  schedule.alternates = !dense_stays_in_l2(hardware, problem) && !is_fp8(problem.sparse.type);

  // Reads with either hint, made by several SMs at about the same time, cost L2 only one access.
  const bool all_at_once = starting == static_cast<double>(blocks);
  // Weights that pass once must not push out the dense operand that they pass.
  const bool pass_once = schedule.stacks_across <= 2 || (schedule.band == 1 && dense_stays_in_l2(hardware, problem));
  if (bytes.weights < hardware.l2_bytes * kKeptShare && !all_at_once) {
    schedule.weight_eviction = Eviction::last;
  } else if (all_at_once || (pass_once && problem.sparse.batches >= problem.batches)) {
    schedule.weight_eviction = Eviction::first;
  }
  if (variant.cluster_rows == 1 || bytes.dense < hardware.l2_bytes * kKeptShare)
    schedule.dense_eviction = Eviction::last;
  if (bytes.output > hardware.l2_bytes / 2) schedule.output_eviction = Eviction::first;

  // The prefetch keeps DRAM busy from one kernel to the next. Too much of it delays the end of a short kernel.
  const double microsecond = hardware.bytes_per_second * 1e-6;
  const double prefetched = std::clamp(0.4 * bytes.weights, 1.45 * microsecond, 3.8 * microsecond);
  const double step_bytes =
      stacks_down_among(schedule, starting / cluster_size) * variant.cluster_rows * split * tile.weight_slot_bytes();
  schedule.prefetch_steps = static_cast<int>(std::min<double>(std::round(prefetched / step_bytes), steps));
  // The next kernel starts late because its prefetch delays this one's tail: starting at once costs 13% at 16 tokens.
  schedule.release_steps = schedule.burst == 1 ? 2 : 4;
  schedule.promotion_stagger = tile.columns > 64 ? 1 : 0;
  return schedule;
}

double stacks_down_among(const Schedule& schedule, double stacks) {
  return std::max(std::min<double>(schedule.band, stacks), stacks / schedule.stacks_across);
}

void require_countable(int64_t tiles) {
  if (tiles > std::numeric_limits<int32_t>::max()) fail(Status::not_supported, "D has 2^31 tiles or more");
}

}  // namespace hipsparselt::hopper
