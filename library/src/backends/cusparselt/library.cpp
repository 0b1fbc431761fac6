#include "backends/cusparselt/library.hpp"

#include "api/data_type.hpp"
#include "backends/gpu/vendor_library.hpp"

namespace hipsparselt::cusparselt {
namespace {

constexpr int64_t kMostBytes = int64_t{1} << 32;

void* open_library() {
  const auto library = gpu::VendorLibrary::open({kSoname});
  if (!library) {
    fail(Status::arch_mismatch, "this GPU is served by NVIDIA's cuSPARSELt, but ", kSoname,
         " is not on the library path; install release 0.6 or later");
  }
  return library.handle();
}

}  // namespace

Library::Library() : Calls(open_library()) {
  if (version() < kOldestVersion) {
    fail(Status::arch_mismatch, "this GPU needs cuSPARSELt 0.6 or later, but ", kSoname, " is release 0.",
         version() / 100);
  }
  if (const hipsparseStatus_t status = Init(handle_.data()); status != HIPSPARSE_STATUS_SUCCESS) {
    fail(Status::arch_mismatch, "cuSPARSELt does not start on this GPU (", hipsparseLtGetErrorName(status), ")");
  }
}

int64_t span_of(const MatrixShape& shape) {
  return (shape.strides.offset(shape.batches - 1, shape.rows - 1, shape.columns - 1) + 1) * bytes_of(shape.type);
}

void describe(const Library& library, const MatrixShape& shape, Object<hipsparseLtMatDescriptor_t>& matrix) {
  // cuSPARSELt checks neither of these limits of its kernels.
  if (span_of(shape) >= kMostBytes) fail(Status::not_supported, "cuSPARSELt takes less than 4 GiB for ", shape.name);
  if (shape.strides.batch * bytes_of(shape.type) % kPlannedAlignment != 0) {
    fail(Status::not_supported, "cuSPARSELt needs the batches of ", shape.name, " a multiple of 16 bytes apart");
  }

  const bool row_order = shape.strides.column == 1;
  const hipsparseOrder_t order = row_order ? HIPSPARSE_ORDER_ROW : HIPSPARSE_ORDER_COL;
  const int64_t ld = row_order ? shape.strides.row : shape.strides.column;
  if (shape.strides.batch != 0 && shape.strides.batch < ld * (row_order ? shape.rows : shape.columns)) {
    fail(Status::not_supported, "cuSPARSELt cannot take interleaved batches in ", shape.name);
  }
  const hipDataType type = api::number_of(shape.type);
  expect_support(shape.structured
                     ? library.StructuredDescriptorInit(library.handle(), matrix.get(), shape.rows, shape.columns, ld,
                                                        kPlannedAlignment, type, order, HIPSPARSELT_SPARSITY_50_PERCENT)
                     : library.DenseDescriptorInit(library.handle(), matrix.get(), shape.rows, shape.columns, ld,
                                                   kPlannedAlignment, type, order),
                 shape.name, ", ", shape.rows, " x ", shape.columns, " ", shape.type, " with ld ", ld,
                 "; it takes multiples of ", (shape.structured ? 32 : 16) / bytes_of(shape.type));
  matrix.destroy_with(library.MatDescriptorDestroy);
  if (shape.batches == 1) return;
  const auto set = [&](hipsparseLtMatDescAttribute_t attribute, const auto& value) {
    expect_support(library.MatDescSetAttribute(library.handle(), matrix.get(), attribute, &value, sizeof value),
                   "the batches of ", shape.name);
  };
  set(HIPSPARSELT_MAT_NUM_BATCHES, shape.batches);
  set(HIPSPARSELT_MAT_BATCH_STRIDE, shape.strides.batch);
}

}  // namespace hipsparselt::cusparselt
