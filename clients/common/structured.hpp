// The calls on one structured matrix that need no plan. A call that the library refuses throws Refusal.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/buffer.hpp"
#include "common/library.hpp"
#include "common/problem.hpp"
#include "common/runtime.hpp"
#include "common/sparsity.hpp"

namespace clients {

// A list of entries in the backend's memory. Of `offsets` and `rows`, CSR uses the first and COO the second.
struct EntryBuffers {
  explicit EntryBuffers(const Entries& entries, Type type, const Placement& placement = {});
  // All poison.
  EntryBuffers(int64_t row_count, int of_count, int of_base, Type type, const Placement& placement = {});

  // As CSR.
  [[nodiscard]] Entries read() const;

  int count;
  int base;
  Buffer offsets;
  Buffer rows;
  Buffer columns;
  Buffer values;
};

struct Structured {
  explicit Structured(const Problem& problem, const hipsparseLtHandle_t* of_handle = &ours().handle);

  // The same memory under the other operation.
  [[nodiscard]] Structured transposed() const;

  [[nodiscard]] size_t compressed_bytes() const;
  [[nodiscard]] size_t plain_bytes() const;
  [[nodiscard]] size_t entries_scratch_bytes() const;

  void prune(const void* in, void* out, hipsparseLtPruneAlg_t rule, Stream stream = nullptr) const;
  void check(const void* in, void* invalid, Stream stream = nullptr) const;
  void compress(const void* dense, void* compressed, Stream stream = nullptr) const;
  void decompress(const void* compressed, const Layout& as, void* dense, Stream stream = nullptr) const;
  void export_plain(const void* compressed, void* plain, Stream stream = nullptr) const;
  void import_plain(const void* plain, void* compressed, void* invalid, Stream stream = nullptr) const;
  void prune_and_compress(const void* dense, void* compressed, void* other, void* pruned,
                          Stream stream = nullptr) const;
  void compress_entries(const EntryBuffers& list, bool as_csr, void* compressed, void* scratch, void* faults,
                        Stream stream = nullptr) const;
  // Writes the list's offsets.
  void count_entries(const void* compressed, float threshold, const EntryBuffers& list, void* count,
                     Stream stream = nullptr) const;
  void list_entries(const void* compressed, float threshold, const EntryBuffers& list, Stream stream = nullptr) const;

  const hipsparseLtHandle_t* handle;
  Layout layout;
  Layout lines;
  int is_sparse_a;
  hipsparseOperation_t operation;
  hipsparseLtMatDescriptor_t descriptor;
};

// Lists the entries, and returns whether the library reports that the offsets or the count do not match them: by its
// status on the CPU, and by the first column index on a GPU.
bool is_list_rejected(const Structured& matrix, const void* compressed, float threshold, const EntryBuffers& list);

// The int that a call has written, once the default stream is idle.
int read_int(const Buffer& buffer);

}  // namespace clients
