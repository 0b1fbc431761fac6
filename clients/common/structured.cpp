#include "common/structured.hpp"

#include <cstring>

#include "common/plan.hpp"

namespace clients {
namespace {

Buffer buffer_of(const Bytes& bytes, Type type, const Placement& placement) {
  Buffer buffer(bytes.size(), type, placement);
  if (!bytes.empty()) buffer.write(bytes);
  return buffer;
}

Buffer buffer_of(const std::vector<int>& indices, const Placement& placement) {
  const auto* first = reinterpret_cast<const uint8_t*>(indices.data());
  return buffer_of(Bytes(first, first + indices.size() * sizeof(int)), Type::i32, placement);
}

std::vector<int> read_ints(const Buffer& buffer) {
  const Bytes bytes = buffer.read();
  std::vector<int> ints(bytes.size() / sizeof(int));
  std::ranges::copy(bytes, reinterpret_cast<uint8_t*>(ints.data()));
  return ints;
}

int* ints(const Buffer& buffer) { return reinterpret_cast<int*>(buffer.data()); }

}  // namespace

EntryBuffers::EntryBuffers(const Entries& entries, Type type, const Placement& placement)
    : count(static_cast<int>(entries.columns.size())),
      base(entries.base),
      offsets(buffer_of(entries.offsets, placement)),
      rows(buffer_of(entries.rows, placement)),
      columns(buffer_of(entries.columns, placement)),
      values(buffer_of(entries.values, type, placement)) {}

EntryBuffers::EntryBuffers(int64_t row_count, int of_count, int of_base, Type type, const Placement& placement)
    : count(of_count),
      base(of_base),
      offsets((row_count + 1) * sizeof(int), Type::i32, placement),
      columns(count * sizeof(int), Type::i32, placement),
      values(static_cast<size_t>(count) * info(type).bytes, type, placement) {}

Entries EntryBuffers::read() const { return {base, read_ints(offsets), {}, read_ints(columns), values.read()}; }

Structured::Structured(const Problem& problem, const hipsparseLtHandle_t* of_handle)
    : handle(of_handle),
      layout(problem.sparse_layout()),
      lines(problem.sparse_lines()),
      is_sparse_a(problem.sparse_b ? 0 : 1),
      operation(clients::operation(problem.sparse_b ? problem.transpose_b : problem.transpose_a)),
      descriptor() {
  describe_matrix(ours(), &descriptor, layout, true);
}

Structured Structured::transposed() const {
  Structured other = *this;
  other.lines = lines.transposed();
  other.operation = clients::operation(operation == HIPSPARSE_OPERATION_NON_TRANSPOSE);
  describe_matrix(ours(), &other.descriptor, layout, true);
  return other;
}

// Every call begins with the same four arguments.
#define CALL(function, ...) \
  require(hipsparseLt##function(handle, &descriptor, is_sparse_a, operation, __VA_ARGS__), #function)

size_t Structured::compressed_bytes() const {
  size_t bytes = 0;
  size_t scratch = 0;
  require(hipsparseLtSpMMACompressedSize2(handle, &descriptor, &bytes, &scratch), "SpMMACompressedSize2");
  return bytes;
}

size_t Structured::plain_bytes() const {
  size_t bytes = 0;
  CALL(ExtGetPlainSize, &bytes);
  return bytes;
}

size_t Structured::entries_scratch_bytes() const {
  size_t bytes = 0;
  CALL(ExtGetCompressEntriesBufferSize, &bytes);
  return bytes;
}

void Structured::prune(const void* in, void* out, hipsparseLtPruneAlg_t rule, Stream stream) const {
  CALL(SpMMAPrune2, in, out, rule, stream);
}

void Structured::check(const void* in, void* invalid, Stream stream) const {
  CALL(SpMMAPruneCheck2, in, static_cast<int*>(invalid), stream);
}

void Structured::compress(const void* dense, void* compressed, Stream stream) const {
  CALL(SpMMACompress2, dense, compressed, nullptr, stream);
}

void Structured::decompress(const void* compressed, const Layout& as, void* dense, Stream stream) const {
  hipsparseLtMatDescriptor_t target;
  describe_matrix(ours(), &target, as, false);
  CALL(ExtDecompress, compressed, &target, dense, stream);
}

void Structured::export_plain(const void* compressed, void* plain, Stream stream) const {
  CALL(ExtExport, compressed, plain, plain_bytes(), stream);
}

void Structured::import_plain(const void* plain, void* compressed, void* invalid, Stream stream) const {
  CALL(ExtImport, plain, plain_bytes(), compressed, static_cast<int*>(invalid), stream);
}

void Structured::prune_and_compress(const void* dense, void* compressed, void* other, void* pruned,
                                    Stream stream) const {
  CALL(ExtPruneAndCompress, dense, compressed, other, pruned, stream);
}

void Structured::compress_entries(const EntryBuffers& list, bool as_csr, void* compressed, void* scratch, void* faults,
                                  Stream stream) const {
  if (as_csr) {
    CALL(ExtCompressCsr, list.count, list.values.data(), ints(list.offsets), ints(list.columns), list.base, compressed,
         scratch, static_cast<int*>(faults), stream);
  } else {
    CALL(ExtCompressCoo, list.count, list.values.data(), ints(list.rows), ints(list.columns), list.base, compressed,
         scratch, static_cast<int*>(faults), stream);
  }
}

void Structured::count_entries(const void* compressed, float threshold, const EntryBuffers& list, void* count,
                               Stream stream) const {
  CALL(ExtDecompressCsrNnz, compressed, threshold, list.base, ints(list.offsets), static_cast<int*>(count), stream);
}

void Structured::list_entries(const void* compressed, float threshold, const EntryBuffers& list, Stream stream) const {
  CALL(ExtDecompressCsr, compressed, threshold, list.base, list.count, list.values.data(), ints(list.offsets),
       ints(list.columns), stream);
}

bool is_list_rejected(const Structured& matrix, const void* compressed, float threshold, const EntryBuffers& list) {
  try {
    matrix.list_entries(compressed, threshold, list);
  } catch (const Refusal& refusal) {
    if (refusal.status() != HIPSPARSE_STATUS_INVALID_VALUE || !device().is_cpu()) throw;
    return true;
  }
  return !device().is_cpu() && list.count > 0 && read_int(list.columns) == -1;
}

int read_int(const Buffer& buffer) { return read_ints(buffer).at(0); }

}  // namespace clients
