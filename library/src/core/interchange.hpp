// The ways into and out of a device's compressed format, beyond compress itself. Pointers are the device's.
#pragma once

#include <cstdint>

#include "core/backend.hpp"
#include "core/entries.hpp"
#include "core/problem.hpp"

namespace hipsparselt {

// What the training pass writes.
struct BothWays {
  void* compressed = nullptr;
  void* transposed = nullptr;  // compressed, with the depth and the rows exchanged
  void* pruned = nullptr;      // dense, if it is wanted; it may be the source
};

class Interchange {
 public:
  Interchange() = default;
  Interchange(const Interchange&) = delete;
  Interchange& operator=(const Interchange&) = delete;
  virtual ~Interchange() = default;

  // `shape` is that of the matrix that was compressed. `dense` differs from it in orientation at most.
  virtual void decompress(const SparseShape& shape, const void* compressed, const Weights& dense, void* out,
                          Stream stream) const = 0;
  virtual void export_plain(const SparseShape& shape, const void* compressed, void* plain, Stream stream) const = 0;
  // Writes 1 to `invalid` if any metadata is not valid, and 0 otherwise. What it writes to `compressed` always is.
  virtual void import_plain(const SparseShape& shape, const void* plain, void* compressed, int* invalid,
                            Stream stream) const = 0;
  // TILE-prunes a matrix whose rows are a multiple of 4 too.
  virtual void prune_and_compress(const Weights& weights, const void* in, const BothWays& out, Stream stream) const = 0;

  virtual void compress_entries(const Scatter& scatter, Stream stream) const = 0;
  // Writes the row offsets and the total.
  virtual void count_entries(const Gather& gather, Stream stream) const = 0;
  // Writes the columns and values, within those offsets. If a row fails Gather::matches_offsets, the CPU throws
  // invalid_value, and a GPU writes Gather::kMismatchColumn.
  virtual void list_entries(const Gather& gather, Stream stream) const = 0;
};

}  // namespace hipsparselt
