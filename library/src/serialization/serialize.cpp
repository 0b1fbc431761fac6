// The entry points of hipsparselt-serialize.h.
#include <sys/mman.h>

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <new>
#include <span>

#include "api/data_type.hpp"
#include "api/entry.hpp"
#include "api/regions.hpp"
#include "api/weights_job.hpp"
#include "hipsparselt/hipsparselt-serialize.h"
#include "serialization/container.hpp"
#include "serialization/fp8_conversion.hpp"
#include "serialization/transfer.hpp"
#include "serialization/transpose.hpp"

using namespace hipsparselt;
using namespace hipsparselt::api;
using namespace hipsparselt::serialization;

namespace {

using HostBuffer = std::unique_ptr<uint8_t, decltype([](uint8_t* memory) { std::free(memory); })>;

// With 4 KiB pages, the page faults of a large buffer take longer than the conversion that fills it.
HostBuffer allocate_host_buffer(size_t bytes) {
  constexpr size_t kHugePageBytes = 2 << 20;
  const bool is_large = bytes >= kHugePageBytes;
  void* memory = nullptr;
  if (posix_memalign(&memory, is_large ? kHugePageBytes : alignof(std::max_align_t), bytes) != 0)
    throw std::bad_alloc();
  if (is_large) madvise(memory, bytes, MADV_HUGEPAGE);  // only a hint
  return HostBuffer(static_cast<uint8_t*>(memory));
}

std::span<const uint8_t> view_container(const void* serialized, size_t size) {
  require_pointer(serialized, "serialized");
  return {static_cast<const uint8_t*>(serialized), size};
}

Region get_container_region(const void* serialized, const SparseShape& shape) {
  return array_region(serialized, static_cast<int64_t>(get_container_bytes(shape)), Type::i8, "serialized");
}

void require_transfer_support(const Job& job, Stream stream) {
  static_cast<void>(job.interchange());
  if (job.device.is_capturing(stream)) {
    fail(Status::not_supported,
         "stream is capturing a graph; expected one that is not, because this call waits for it");
  }
}

template <class Value>
void require_match(const char* name, Value stored, Value expected) {
  if (stored != expected) {
    fail(Status::invalid_value, "serialized does not match sparseMatDescr, isSparseA and op: ", name, "=", stored,
         "; expected ", expected);
  }
}

void require_convertible(const SparseShape& stored, const SparseShape& target, const float* scale_factor) {
  if (!is_fp8_conversion(stored.type, target.type)) require_match("type", stored.type, target.type);
  require_match("rows", stored.rows, target.rows);
  require_match("K", stored.depth, target.depth);
  require_match("batch count", stored.batches, target.batches);
  if (stored.type != target.type && scale_factor == nullptr) {
    fail(Status::invalid_value, "scaleFactor is NULL; expected a float for the factor of the conversion from ",
         stored.type, " to ", target.type);
  }
}

// Converts in host memory first, so that a rejected value leaves `compressed` unchanged.
Fp8Conversion convert_and_upload(const Job& job, const SparseShape& stored, PlainMatrix matrix, bool allow_rounding,
                                 void* compressed, Stream stream) {
  const SparseShape& target = job.weights.shape;
  const HostBuffer converted = stored == target ? HostBuffer() : allocate_host_buffer(matrix.values.size());
  if (stored.depth_contiguous != target.depth_contiguous) {
    transpose_values(stored, matrix.values.data(), converted.get());
    matrix.values = {converted.get(), matrix.values.size()};
  }
  Fp8Conversion conversion;
  if (stored.type != target.type) {
    conversion = convert_fp8(stored.type, matrix.values, converted.get(), allow_rounding);
    matrix.values = {converted.get(), matrix.values.size()};
  }
  if (job.has_elements()) upload_matrix(job.device, target, matrix, compressed, stream);
  return conversion;
}

}  // namespace

hipsparseStatus_t hipsparseLtExtGetSerializedSize(const hipsparseLtHandle_t* handle,
                                                  const hipsparseLtMatDescriptor_t* sparseMatDescr, int isSparseA,
                                                  hipsparseOperation_t op, size_t* serializedSize) {
  return entry(__func__, [&] {
    const Job job = job_of(load<Handle>(handle), sparseMatDescr, isSparseA, op);
    require_pointer(serializedSize, "serializedSize");
    *serializedSize = get_container_bytes(job.weights.shape);
  });
}

hipsparseStatus_t hipsparseLtExtSerialize(const hipsparseLtHandle_t* handle,
                                          const hipsparseLtMatDescriptor_t* sparseMatDescr, int isSparseA,
                                          hipsparseOperation_t op, const void* d_compressed, void* serialized,
                                          size_t serializedSize, hipStream_t stream) {
  const char* function = __func__;
  return entry(function, [&] {
    const Job job = job_of(load<Handle>(handle), sparseMatDescr, isSparseA, op);
    const SparseShape& shape = job.weights.shape;
    require_transfer_support(job, stream);
    if (serializedSize < get_container_bytes(shape)) {
      fail(Status::invalid_value, "serializedSize=", serializedSize, "; expected at least ",
           get_container_bytes(shape));
    }
    require_regions({job.get_compressed_region(d_compressed, "d_compressed")},
                    {get_container_region(serialized, shape)});
    trace(function, job);
    auto* container = static_cast<uint8_t*>(serialized);
    if (job.has_elements()) download_matrix(job.device, shape, d_compressed, container + kHeaderBytes, stream);
    write_header(shape, container);
  });
}

hipsparseStatus_t hipsparseLtExtGetSerializedInfo(const void* serialized, size_t serializedSize,
                                                  hipsparseLtExtSerializedInfo_t* info) {
  return entry(__func__, [&] {
    require_pointer(info, "info");
    const SparseShape shape = parse_header(view_container(serialized, serializedSize)).shape;
    *info = {.version = kVersion,
             .valueType = number_of(shape.type),
             .rows = shape.rows,
             .cols = shape.depth,
             .batchCount = shape.batches,
             .order = shape.depth_contiguous ? HIPSPARSE_ORDER_ROW : HIPSPARSE_ORDER_COL,
             .serializedSize = get_container_bytes(shape),
             .reserved = {}};
  });
}

hipsparseStatus_t hipsparseLtExtDeserialize(const hipsparseLtHandle_t* handle,
                                            const hipsparseLtMatDescriptor_t* sparseMatDescr, int isSparseA,
                                            hipsparseOperation_t op, const void* serialized, size_t serializedSize,
                                            void* d_compressed, float* scaleFactor, int64_t* roundedCount,
                                            hipStream_t stream) {
  const char* function = __func__;
  return entry(function, [&] {
    const Job job = job_of(load<Handle>(handle), sparseMatDescr, isSparseA, op);
    require_transfer_support(job, stream);
    const auto container = view_container(serialized, serializedSize);
    const Header header = parse_header(container);
    require_convertible(header.shape, job.weights.shape, scaleFactor);
    const PlainMatrix matrix = parse_payload(header, container);
    require_regions({get_container_region(serialized, header.shape)},
                    {job.get_compressed_region(d_compressed, "d_compressed")});
    trace(function, job);
    const Fp8Conversion conversion =
        convert_and_upload(job, header.shape, matrix, roundedCount != nullptr, d_compressed, stream);
    if (scaleFactor != nullptr) *scaleFactor = conversion.scale_factor;
    if (roundedCount != nullptr) *roundedCount = conversion.rounded_count;
  });
}
