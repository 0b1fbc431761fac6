// What the calls that prepare weights make of their first arguments.
#pragma once

#include "api/handle.hpp"
#include "api/matrix.hpp"
#include "api/regions.hpp"
#include "core/backend.hpp"
#include "core/empty.hpp"

namespace hipsparselt::api {

// A structured matrix, and the device that is to work on it.
struct Job {
  const Device& device;
  Weights weights;

  // Throws not_supported if the device has none.
  [[nodiscard]] const Interchange& interchange() const {
    if (device.interchange() == nullptr) fail(Status::not_supported, "this backend's compressed format is private");
    return *device.interchange();
  }
  [[nodiscard]] bool has_elements() const { return !is_empty(weights.shape); }
  // The bytes that the device reads and writes, which the size queries may exceed.
  [[nodiscard]] Region get_compressed_region(const void* data, const char* name) const {
    return get_byte_region(data, has_elements() ? device.compressed_bytes(weights.shape) : 0, name);
  }
  // Bytes whose address is aligned to the matrix's elements.
  [[nodiscard]] Region get_byte_region(const void* data, int64_t bytes, const char* name) const;
  // Queues a write of 0 to a device int: the status of an empty matrix.
  void clear_flag(int* flag, Stream stream) const;
};

// Whether a call has a compressed operand, and so depends on the handle's format.
enum class Operands : uint8_t { uncompressed, compressed };

// The lines are the rows of op(A), or the columns of op(B).
bool lines_are_columns(int is_sparse_a, hipsparseOperation_t operation);
Matrix load_structured(const hipsparseLtMatDescriptor_t* descriptor);

Job job_of(const Handle& handle, const hipsparseLtMatDescriptor_t* descriptor, int is_sparse_a,
           hipsparseOperation_t operation, Operands operands = Operands::compressed);
// For prune and prune check, whose operands are uncompressed.
Job job_of(const Handle& handle, const hipsparseLtMatmulDescriptor_t* descriptor);
Job job_of(const Handle& handle, const hipsparseLtMatmulPlan_t* opaque);

void trace(const char* function, const Job& job);

}  // namespace hipsparselt::api
