// Makes the Schedule for a variant and a problem.
#pragma once

#include <cstdint>

#include "backends/hopper/schedule.hpp"
#include "backends/hopper/variants.hpp"
#include "core/problem.hpp"

namespace hipsparselt::hopper {

inline constexpr int kLargestCluster = 8;
inline constexpr int kSharedBytesOfSm = 228 * 1024;
inline constexpr int kReservedSharedBytes = 1024;  // by the system, for each thread block

// An operand up to this share of L2 is marked to stay there.
inline constexpr double kKeptShare = 0.09;

constexpr int shared_bytes_for(int residents) { return kSharedBytesOfSm / residents - kReservedSharedBytes; }

// What the schedule and the model need to know of a GPU.
struct Hardware {
  int sms = 0;
  double bytes_per_second = 0;
  double l2_bytes = 0;
  // By thread blocks to an SM, less one, and by cluster size. A cluster lies within one group of SMs, and the groups
  // are of uneven size, so clusters of more than two leave SMs unused.
  int clusters_at_once[2][kLargestCluster + 1] = {};

  bool operator==(const Hardware&) const = default;
};

inline int32_t dense_batches(const Problem& problem) { return problem.dense.batch == 0 ? 1 : problem.batches; }

// A problem's traffic if nothing is read twice, in bytes.
struct Footprint {
  double weights;
  double dense;
  double output;

  explicit Footprint(const Problem& problem);
};

bool dense_stays_in_l2(const Hardware& hardware, const Problem& problem);

// Whether a grid can hold them.
bool has_countable_tiles(const Variant& variant, const Problem& problem);

// 0 if the variant cannot take the problem.
int max_split(const Hardware& hardware, const Variant& variant, const Problem& problem);

// The steps of the longest part.
inline int steps_of(const TileShape& tile, const Problem& problem, int split) {
  return ceil_div(static_cast<int>(ceil_div<int64_t>(problem.sparse.depth, tile.step_depth())), split);
}

inline TileShape gather_tile(const Problem& problem) {
  return {bytes_of(problem.sparse.type), 1, 1, kGatherColumns, false};
}
inline int max_gather_split(const Problem& problem) {
  return smaller(steps_of(gather_tile(problem), problem, 1), kMostGatherParts);
}

// Fills in the tiles, their order and the rings, which is all that the model needs.
Schedule lay_out(const Hardware& hardware, const Variant& variant, const Problem& problem, int split);

// That, and the use of L2 and of overlapped launches.
Schedule schedule_for(const Hardware& hardware, const Variant& variant, const Problem& problem, int split);

// How many different rows of stacks there are among that many in a row of the walk.
double stacks_down_among(const Schedule& schedule, double stacks);

void require_countable(int64_t tiles);

}  // namespace hipsparselt::hopper
