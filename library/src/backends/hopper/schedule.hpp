// How one launch spreads a problem over the GPU.
#pragma once

#include <cstdint>

namespace hipsparselt::hopper {

// L2 cache policies, as createpolicy encodes them on sm_90. Making them in the kernel would put a branch at each store.
enum class Eviction : uint64_t { normal = 0x1000ULL << 48, first = 0x12f0ULL << 48, last = 0x14f0ULL << 48 };

// A cluster's shape is (cluster_rows, cluster_columns, split), and the tiles that it works on at once are a stack.
struct Schedule {
  int cluster_rows = 1;
  int cluster_columns = 1;
  int split = 1;          // thread blocks that each take a part of one tile's depth
  uint32_t clusters = 1;  // launched; each takes every clusters-th stack
  uint32_t stacks_down = 1;
  uint32_t stacks_across = 1;
  uint32_t stacks = 1;  // in all batches
  uint32_t band = 1;    // stacks are walked down this many, then across, so that their operands stay in L2

  int weight_slots = 2;
  int dense_slots = 2;
  int units_per_part = 0;  // of a split tile's outputs, that each thread block finishes
  int exchange_offset = 0;
  int split_staging_offset = 0;  // of what stands in for the borrowed dense slot
  int shared_bytes = 0;
  int promotion_interval = 3;  // in half steps, of 128 of K each
  int promotion_stagger = 0;   // odd warpgroups promote so many half steps early, while the others use the tensor cores
  bool releases_early = false;      // a step's slots are given back before the next step is waited for
  bool sums_overlay_rings = false;  // the parts of a split meet in the rings' memory, not in their own

  Eviction weight_eviction = Eviction::normal;
  Eviction dense_eviction = Eviction::normal;
  Eviction output_eviction = Eviction::normal;
  bool trims_edges = false;  // see Boxes
  bool alternates = false;   // every other tile walks the depth backwards, starting with what L2 saw last
  int burst = 1;             // steps of weights requested together, a power of two
  int prefetch_steps = 0;    // of weights, brought to L2 while the previous kernel still runs
  int release_steps = 0;     // the next kernel may start when this many steps remain to be requested
};

}  // namespace hipsparselt::hopper
