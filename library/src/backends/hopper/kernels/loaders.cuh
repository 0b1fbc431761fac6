// The warps that fill the rings. Each ring has its own, so that weights, which come from DRAM, can run further ahead
// than the dense operand, which comes from L2.
#pragma once

#include <cstdint>

#include "backends/hopper/arguments.hpp"
#include "backends/hopper/kernels/ptx.cuh"
#include "backends/hopper/kernels/rings.cuh"
#include "backends/hopper/kernels/work.cuh"
#include "backends/hopper/tiles.hpp"

namespace hipsparselt::hopper {

// Where this block's share of a tile's weights lies.
template <TileShape Tile>
struct WeightBoxes {
  int row;
  int batch;
  int block;
  int box;
  int step_values;
  int step_metadata_blocks;

  HSL_DEVICE static int blocks_before(const Work& work) { return work.across * (Tile.rows() / kBlockRows / 2); }

  HSL_DEVICE WeightBoxes(const Work& work, uint32_t stack) {
    const TilePlace place = work.place(stack, Tile);
    row = place.row + blocks_before(work) * kBlockRows;
    batch = work.arguments.sparse_is_batched ? place.batch : 0;
    step_values = work.arguments.step_depth / 2;
    step_metadata_blocks = Tile.element_bytes == 1 ? Tile.step_metadata_blocks() : work.arguments.step_metadata_blocks;
    box = work.arguments.value_boxes.index_at(place.row);
    block = batch * work.arguments.blocks_down + row / kBlockRows;
  }

  [[nodiscard]] HSL_DEVICE Corner values(int step) const { return {step * step_values, row, batch}; }
  [[nodiscard]] HSL_DEVICE Corner metadata(int step) const { return {0, step * step_metadata_blocks, block}; }

  HSL_DEVICE void prefetch(const SpmmArguments& arguments, int step, Eviction policy) const {
    prefetch_box(arguments.values[box], values(step), policy);
    prefetch_box(arguments.metadata, metadata(step), policy);
  }
};

// TMA issues the prefetch: plain prefetch instructions, or pacing them, measured no faster on an H100.
// Prefetching to L2 is right even if the previous kernel is still writing the weights; loading them would not be.
template <TileShape Tile>
HSL_DEVICE void prefetch_weights(const Work& work) {
  const SpmmArguments& arguments = work.arguments;
  const Schedule& schedule = arguments.schedule;
  const WeightBoxes<Tile> boxes(work, work.first_stack);
  const Eviction policy = Eviction::normal;
  HSL_ROLLED
  for (int i = 0; i < smaller(schedule.prefetch_steps, work.steps) && !has_passed(shared_memory() + kStartedBarrier, 0);
       ++i) {
    boxes.prefetch(arguments, work.first_step + i, policy);
  }
}

template <TileShape Tile, class WeightRing>
HSL_DEVICE void load_weights(const Work& work, WeightRing ring) {
  const SpmmArguments& arguments = work.arguments;
  const Schedule& schedule = arguments.schedule;
  const Eviction policy = schedule.weight_eviction;
  const uint16_t sharers = ring.sharer_mask();
  const int skipped = WeightBoxes<Tile>::blocks_before(work);
  uint32_t stack = work.first_stack;
  WeightBoxes<Tile> boxes(work, stack);

  wait_for_previous_kernel();

  for (int round = 0;; ++round) {
    // No L2 prefetch runs ahead of the pipeline here: that is 8 to 13% slower up to 256 tokens.
    const int releasing_step = work.is_last(stack) ? larger(work.steps - schedule.release_steps, 0) : -1;
    const int direction = work.direction(round);
    const int bytes = arguments.value_boxes.sizes[boxes.box].slot_bytes;
    HSL_ROLLED
    for (int i = 0, step = work.starting_step(round); i < work.steps; ++i, step += direction, ring.advance()) {
      if (i == releasing_step) let_next_kernel_start();
      if ((i & (schedule.burst - 1)) == 0) ring.wait_until_free(smaller(schedule.burst, work.steps - i));
      ring.expect(bytes);
      load_box(ring.address() + skipped * Tile.block_value_bytes(), arguments.values[boxes.box], boxes.values(step),
               ring.full(), sharers, policy);
      load_box(ring.address() + Tile.metadata_offset(skipped), arguments.metadata, boxes.metadata(step), ring.full(),
               sharers, policy);
    }
    if (work.is_last(stack)) break;
    stack += schedule.clusters;
    boxes = WeightBoxes<Tile>(work, stack);
  }
  let_next_kernel_start();
  ring.wait_for_sharers();
}

// Brings a step's share of the staged input to L2. If every SM fetched it at the end of its tile, all would wait.
template <TileShape Tile>
HSL_DEVICE void prefetch_input(const Work& work, TilePlace place, int step) {
  HSL_ROLLED
  for (int box = step; box < kBoxesOfTile<Tile>; box += work.steps) {
    const TilePlace corner{place.batch, place.row + box % Tile.warpgroups * Tile.blocks * kBlockRows, place.column};
    prefetch_box(work.arguments.input,
                 output_corner<Tile>(work.arguments, corner, box / Tile.warpgroups * Tile.staged_units()),
                 Eviction::normal);
  }
}

template <TileShape Tile, class DenseRing>
HSL_DEVICE void load_dense(const Work& work, DenseRing ring) {
  const SpmmArguments& arguments = work.arguments;
  const Eviction policy = arguments.schedule.dense_eviction;
  const uint16_t sharers = ring.sharer_mask();
  const int half_depth = arguments.step_depth / 2;
  const bool prefetches_input = arguments.staged_input != StagedInput::none && work.part == 0;
  constexpr int kStrip = Tile.strip_columns();
  uint32_t stack = work.first_stack;
  TilePlace place = work.place(stack, Tile);
  wait_for_previous_kernel();
  arrive(shared_memory() + kStartedBarrier);

  for (int round = 0;; ++round) {
    const int index = arguments.dense_boxes.index_at(place.column);
    const CUtensorMap& map = arguments.dense[index];
    const Box box = arguments.dense_boxes.sizes[index];
    const int first_line = work.down * box.lines;  // sharers divide the lines among them
    const int batch = arguments.dense_is_batched ? place.batch : 0;
    const int direction = work.direction(round);
    HSL_ROLLED
    for (int i = 0, step = work.starting_step(round); i < work.steps; ++i, step += direction) {
      HSL_UNROLL
      for (int half = 0; half < 2; ++half) {
        const int in_slot = half % Tile.halves_per_slot();
        const int depth = (2 * step + half) * half_depth;
        if (in_slot == 0) {
          ring.wait_until_free(1);
          ring.expect(box.slot_bytes);
        }
        const uint32_t to = ring.address() + in_slot * Tile.dense_half_bytes();
        if constexpr (Tile.transposing) {
          HSL_UNROLL
          for (int column = 0; column < Tile.columns; column += kStrip) {
            load_box(to + column * kLineBytes + first_line * 2 * kStrip, map,
                     {place.column + column, depth + first_line, batch}, ring.full(), sharers, policy);
          }
        } else {
          load_box(to + first_line * kLineBytes, map, {depth, place.column + first_line, batch}, ring.full(), sharers,
                   policy);
        }
        if (in_slot == Tile.halves_per_slot() - 1) ring.advance();
      }
      if (prefetches_input) prefetch_input<Tile>(work, place, work.steps - 1 - i);
    }
    if (work.is_last(stack)) break;
    stack += arguments.schedule.clusters;
    place = work.place(stack, Tile);
  }
  ring.wait_for_sharers();
}

}  // namespace hipsparselt::hopper
