// Which tiles, and which part of their depth, a thread block takes.
#pragma once

#include <cstdint>

#include "backends/gpu/intrinsics.hpp"
#include "backends/hopper/arguments.hpp"
#include "backends/hopper/tiles.hpp"

namespace hipsparselt::hopper {

struct TilePlace {
  int batch;
  int row;
  int column;
};

// The grid is (clusters * cluster_rows, cluster_columns, split), so y and z are also places in the cluster.
struct Work {
  const SpmmArguments& arguments;
  int down = static_cast<int>(__clusterRelativeBlockIdx().x);
  int across = static_cast<int>(blockIdx.y);
  int part = static_cast<int>(blockIdx.z);
  uint32_t first_stack = __clusterIdx().x;
  int first_step = steps_before(part);
  int steps = steps_before(part + 1) - first_step;

  [[nodiscard]] HSL_DEVICE int steps_before(int a_part) const {
    return a_part * arguments.steps_per_part + smaller(a_part, arguments.longer_parts);
  }

  [[nodiscard]] HSL_DEVICE int rank(int at_down, int at_across, int at_part) const {
    return at_down + arguments.schedule.cluster_rows * (at_across + arguments.schedule.cluster_columns * at_part);
  }

  [[nodiscard]] HSL_DEVICE bool is_last(uint32_t stack) const {
    return stack + arguments.schedule.clusters >= arguments.schedule.stacks;
  }

  // The order ignores the SM id, which is unsafe to schedule by, and gains nothing on average.
  // A tile that pads its stack may lie outside the matrix: it loads zeros and stores nothing.
  [[nodiscard]] HSL_DEVICE TilePlace place(uint32_t stack, const TileShape& tile, int warpgroup = 0) const {
    const Schedule& schedule = arguments.schedule;
    const uint32_t batch = arguments.stacks_of_batch.quotient(stack);
    const uint32_t in_batch = stack - batch * arguments.stacks_of_batch.value;
    const uint32_t band = arguments.stacks_of_band.quotient(in_batch);
    const uint32_t in_band = in_batch - band * arguments.stacks_of_band.value;
    const uint32_t top = band * schedule.band;
    const Divisor height =
        top + schedule.band <= schedule.stacks_down ? arguments.band_heights[0] : arguments.band_heights[1];
    const uint32_t stacks_before = height.quotient(in_band);
    return {static_cast<int>(batch),
            static_cast<int>(((top + in_band - stacks_before * height.value) * schedule.cluster_rows + down) *
                             tile.rows()) +
                warpgroup * tile.blocks * kBlockRows,
            static_cast<int>((stacks_before * schedule.cluster_columns + across) * tile.columns)};
  }

  [[nodiscard]] HSL_DEVICE int direction(int round) const {
    return arguments.schedule.alternates && (round & 1) != 0 ? -1 : 1;
  }
  [[nodiscard]] HSL_DEVICE int starting_step(int round) const {
    return first_step + (direction(round) < 0 ? steps - 1 : 0);
  }
};

}  // namespace hipsparselt::hopper
