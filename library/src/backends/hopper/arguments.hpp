// What the host hands to the product kernels.
#pragma once

#include <cuda.h>

#include <cstdint>

#include "backends/hopper/divisor.hpp"
#include "backends/hopper/schedule.hpp"
#include "core/epilogue.hpp"
#include "core/format.hpp"
#include "core/problem.hpp"

namespace hipsparselt::hopper {

// The epilogue's routes. All but the last need a D that TMA can write and terms that TermSources can describe, and all
// but the last two are straight code. One route with branches for them all ran 30% slower: it missed the instruction
// cache.
enum class Route : uint8_t {
  plain,  // 16-bit outputs, as are the next three
  relu,
  swish,   // GELU or SiLU
  input,   // with C or a gate that TMA can read, and ReLU at most
  bytes,   // 8-bit outputs, with ReLU at most
  words,   // 32-bit outputs and no activation
  rolled,  // 8- or 16-bit outputs, with any activation and D's scale
  general,
};

struct TermVector {
  const void* data;  // or null
  int64_t batch_stride;
};

// The scales and the bias, sorted by the axis along which they run.
struct TermSources {
  float alpha;
  bool reads_memory;
  bool has_columns;
  Type bias_type;
  TermVector row_scale;
  TermVector row_bias;
  TermVector column_scale;
  TermVector column_bias;
  const float* scalars[2];  // for all sums; null stands for 1
};

// What comes in through the buffers in which outputs are staged.
enum class StagedInput : uint8_t { none, c, gate };

// How a thread block asks for its share of a tile's operand.
struct Box {
  int32_t lines;
  int32_t slot_bytes;  // that all sharers' requests bring
};

// TMA is slower over a line outside the matrix than over one inside, and one slow tile holds up a whole launch. So the
// tiles from `edge` on have a smaller box. The lines that it leaves stale reach only outputs that are dropped.
struct Boxes {
  Box sizes[2];
  int32_t edge;

  [[nodiscard]] HSL_INLINE int index_at(int tile_start) const { return tile_start >= edge ? 1 : 0; }
};

struct SpmmArguments {
  CUtensorMap values[2];
  CUtensorMap dense[2];
  CUtensorMap metadata;
  CUtensorMap output;
  CUtensorMap input;
  Boxes value_boxes;
  Boxes dense_boxes;
  Schedule schedule;
  Divisor stacks_of_batch;
  Divisor stacks_of_band;
  Divisor band_heights[2];  // of a whole band, and of the last
  int32_t rows;
  int32_t columns;
  int32_t step_depth;
  int32_t steps_per_part;
  int32_t longer_parts;  // the first few parts take one step more
  int32_t blocks_down;
  int32_t skew;                  // the bytes from the last of TMA's boundaries to the weights
  int32_t step_metadata_blocks;  // cuSPARSELt's 16-bit blocks are half as long as ours
  bool has_cusparselt_format;
  bool sparse_is_batched;
  bool dense_is_batched;
  Type sparse_type;
  Type dense_type;
  Type output_type;
  Route route;
  StagedInput staged_input;
  bool reads_operands;  // the route is the general one, and has some
  bool output_rows_are_contiguous;
  TermSources terms;
  Swish swish;
  Epilogue epilogue;
};

struct GatherArguments {
  Problem problem;
  CompressedLayout layout;
  const void* sparse;
  const void* dense;
  uint32_t tiles_down;
  uint32_t tiles_across;
  Epilogue epilogue;
};

}  // namespace hipsparselt::hopper
