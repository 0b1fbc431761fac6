// What kernels/ offers for preparing weights, one block at a time. It is compiled once for each instruction set.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/portable.hpp"
#include "core/types.hpp"

namespace hipsparselt::cpu {

// A dense block as it lies in memory: `lines` runs of `length` bytes. It starts at a multiple of 8 along both axes.
struct Extent {
  int lines;
  int length;
  bool along_depth;  // the runs are rows
};

template <class Byte>
struct Runs {
  Byte* start;
  int64_t pitch;

  [[nodiscard]] HSL_INLINE Byte* at(int line, int place) const { return start + line * pitch + place; }
};
using Source = Runs<const std::byte>;
using Target = Runs<std::byte>;

// The same block in the plain format.
template <class Byte>
struct PackedRuns {
  Runs<Byte> values;
  Runs<Byte> metadata;
};

// For one type. None of them throws, and none reads outside what it is given.
struct WeightRoutines {
  int vector_bytes;

  // The target may be the source.
  void (*strip)(Extent extent, Source in, Target out);
  void (*tile)(Extent extent, Source in, Target out);
  bool (*is_pruned)(Extent extent, Source in);
  bool (*has_no_shared_pair)(Extent extent, Source in);  // for f32 only: see Groups::find_shared_pairs
  // Where the rows are contiguous, these two need scratch for the block's metadata and as much again.
  void (*compress)(Extent extent, Source in, PackedRuns<std::byte> out, std::byte* scratch);
  void (*decompress)(Extent extent, PackedRuns<const std::byte> in, Target out, std::byte* scratch);
  void (*transpose)(Extent extent, Source in, Target out);
  // Returns whether all was valid. What it writes is.
  bool (*copy_metadata)(const std::byte* from, std::byte* to, int64_t bytes);
};

// Call one only on a processor that has its instructions.
namespace portable {
WeightRoutines weight_routines_for(Type type);
}
namespace avx2 {
WeightRoutines weight_routines_for(Type type);
}
namespace avx512 {
WeightRoutines weight_routines_for(Type type);
}

}  // namespace hipsparselt::cpu
